"""Compares Trivet with semantic-router on CLINC150, with the same model and the same 150 routes of
100 utterances: in accuracy, and in the time from one request's text to its route.

The peer's settings are chosen on the validation split. It is timed with each of its local encoders,
on one thread and on all, and its fastest counts. The sides take turns.

  pip install . semantic-router fastembed sentence-transformers onnx threadpoolctl
"""

import argparse
import os
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import trivet
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from numpy.typing import NDArray
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import FastEmbedEncoder, HuggingFaceEncoder, LocalEncoder
from semantic_router.index import LocalIndex

from .clinc150 import SPLITS, Texts, by_intent, intents_of, read_texts
from .text_to_agent import Side

ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"  # the default encoder's weights, in float32
TOP_KS = (1, 3, 5, 7, 10, 15, 20, 30, 50)
AGGREGATIONS = ("mean", "max", "sum")
REQUESTS, TURN = 300, 50

Verdicts = tuple[NDArray[np.bool_], NDArray[np.float64]]  # whether each pick is right; its score


class Memo:
    """Stands in for a router's encoder and index, and asks the real ones once for each text."""

    def __init__(self, router: Any, texts: list[str]) -> None:
        self.get_routes = router.index.get_routes
        self.numbers = {text: at for at, text in enumerate(texts)}
        self.hits = [
            router.index.query(np.array(vector), top_k=max(TOP_KS))
            for vector in router.encoder(texts)
        ]

    def __call__(self, texts: list[str]) -> list[list[int]]:
        return [[self.numbers[text]] for text in texts]

    def query(self, vector: NDArray[np.int64], top_k: int, sparse_vector: None) -> tuple[Any, Any]:
        scores, names = self.hits[vector[0]]  # the best is last
        return scores[-top_k:], names[-top_k:]


def verdicts(router: Any, texts: Texts, split: str) -> Verdicts:
    """Of the split's in-scope requests, and then its out-of-scope ones."""
    choices = [router(text) for text in texts[split] + texts[f"oos_{split}"]]
    labels = intents_of(texts[split]) + [-1] * len(texts[f"oos_{split}"])
    right = np.array([int(choice.name) for choice in choices]) == labels
    return right, np.array([choice.confidence for choice in choices])


def best_threshold(validation: Verdicts, in_scope: int) -> float:
    """The most accurate, which is also how `trivet evaluate` chooses a least score."""
    right, scores = validation

    def correct(least: float) -> int:
        return int((right & (scores >= least)).sum() + (scores[in_scope:] < least).sum())

    return float(max(np.sort(scores), key=correct))


def print_row(name: str, test: Verdicts, total: int, least: float = -np.inf) -> None:
    away = test[1] < least
    right = (test[0] & ~away).sum()
    shares = f"{right / total:8.2%}{away[:total].mean():15.1%}{away[total:].mean():19.1%}"
    print(f"{name:52}{right:6}{shares}", flush=True)


def print_accuracy(router: Any, texts: Texts) -> None:
    """Prints rows like those of clinc150.py, which has Trivet's."""
    memo = Memo(router, [text for split in SPLITS for text in texts[split]])
    sample = texts["val"][::30]
    default = IndexedRouter(memo, index=memo)
    if [default(text).name for text in sample] != [router(text).name for text in sample]:
        raise SystemExit("the memo changed the peer's picks")
    routers = {
        f"{how} of the top {top_k}": IndexedRouter(memo, index=memo, top_k=top_k, aggregation=how)
        for top_k, how in product(TOP_KS, AGGREGATIONS)
    }
    validation = {name: verdicts(each, texts, "val") for name, each in routers.items()}
    for name, (right, _) in validation.items():
        print(f"{right.sum() / len(texts['val']):.2%} on validation: {name}")
    best = max(validation, key=lambda name: validation[name][0].sum())
    least = best_threshold(validation[best], len(texts["val"]))

    total, tuned = len(texts["test"]), verdicts(routers[best], texts, "test")
    print(f"{'in scope right':>66}  in scope away  out of scope away")
    print_row("default", verdicts(default, texts, "test"), total)
    print_row(best, tuned, total)
    print_row(f"{best}, at least {least:.3f}", tuned, total, least)


def peer_encoders(threads: int) -> Iterator[tuple[str, Any]]:
    for count in sorted({1, threads}):
        yield f"FastEmbedEncoder(threads={count})", FastEmbedEncoder(name=ONNX_MODEL, threads=count)
    for kind in (HuggingFaceEncoder, LocalEncoder):
        yield kind.__name__, kind(name=trivet.DEFAULT_ENCODER, device="cpu")


def print_times(index: Any, texts: Texts) -> None:
    threads = len(os.sched_getaffinity(0))
    agents = [{"id": at, "text": each} for at, each in enumerate(by_intent(texts["train"]))]
    roster = trivet.Runtime(backend="cpu", threads=threads).roster(agents)
    ours = Side("trivet", lambda request: roster.score(request).best[0])

    def alone(encoder: Any) -> Callable[[str], object]:
        return lambda request: encoder([request])

    peers, encoders = [], []
    for (name, encoder), count in product(peer_encoders(threads), sorted({1, threads})):
        title = f"{name}, BLAS and OpenMP on {count}"
        peers.append(Side(title, IndexedRouter(encoder, index=index), count))
        encoders.append(Side(f"{title}, only encoding", alone(encoder), count))

    sides = ours, *peers, *encoders
    requests = texts["test"][:: len(texts["test"]) // REQUESTS]
    for side in sides:
        side.route(texts["val"][0])
    for first in range(0, len(requests), TURN):
        for side in sides:
            side.take_turn(requests[first : first + TURN])
    for side in sides:
        print(side.summary())
    for name, group in (("router", peers), ("encoder alone", encoders)):
        ratio = min(np.median(side.seconds) for side in group) / np.median(ours.seconds)
        print(f"{ratio:.2f}x the peer's fastest {name}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=("accuracy", "time"))
    parser.add_argument("--data", type=Path, required=True, help="CLINC150's data_full.json")
    arguments = parser.parse_args()
    texts = read_texts(arguments.data)
    packages = "semantic-router", "fastembed", "onnxruntime", "sentence-transformers", "torch"
    print(", ".join(f"{name} {version(name)}" for name in packages), flush=True)

    TextEmbedding.add_custom_model(
        ONNX_MODEL, PoolingType.MEAN, True, ModelSource(hf=ONNX_MODEL), dim=384
    )
    skills = enumerate(by_intent(texts["train"]))
    routes = [Route(name=str(at), utterances=each) for at, each in skills]
    router = IndexedRouter(FastEmbedEncoder(name=ONNX_MODEL), routes, LocalIndex())
    if arguments.measure == "accuracy":
        print_accuracy(router, texts)
    else:
        print_times(router.index, texts)


if __name__ == "__main__":
    main()

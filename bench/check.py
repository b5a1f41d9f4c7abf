"""Checks answers against plain float64 NumPy."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import bert, data
from .work import Encode, Floats, Predict, Route, Run, Search, Vectors

Doubles = NDArray[np.float64]
TIE = 2e-6  # float32 may rank scores this close either way
SCORE_ERROR = 1e-5
# The most 1 - cosine for an encoder's vector. A peer is held only to having computed the model.
OUR_DISTANCES = {"int16": 1e-5, "int8": 3e-3}
PEERS_DISTANCES = {"float32": 1e-3, "float16": 1e-3, "int8": 0.2}


@dataclass(frozen=True)
class Sample:
    """What a side answered to `samples(run)`, and each input's position in its batch."""

    positions: NDArray[np.intp]
    answer: tuple[NDArray[Any], ...]


def samples(run: Run) -> Floats:
    """The inputs whose answers are checked. An assignment is checked for the whole batch."""
    whole = isinstance(run.work, Route) and run.work.capacity
    return data.inputs(run.work, run.batch if whole else data.SAMPLE_COUNT, data.SAMPLES)


def _products(queries: Floats, rows: Floats, threads: int) -> Doubles:
    products = np.empty((len(queries), len(rows)))
    wide = queries.astype(np.float64)

    def fill(first: int) -> None:
        products[:, first : first + 512] = wide @ rows[first : first + 512].astype(np.float64).T

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(0, len(rows), 512)))
    return products


@lru_cache(maxsize=1)
def _cosines(vectors: Vectors, threads: int) -> Doubles:
    queries = data.inputs(Search(vectors), data.SAMPLE_COUNT, data.SAMPLES)
    return _products(queries, data.table(vectors), threads)


def _is_top(true: Doubles, scores: Floats, ids: NDArray[Any], score_error: float) -> bool:
    k = min(len(ids), len(true))
    best = -np.sort(np.partition(-true, k - 1)[:k])
    count = np.count_nonzero(best > -np.inf)
    best, scores, ids = best[:count], scores[:count], ids[:count].astype(np.int64)
    if len(set(ids.tolist())) < count or np.any((ids < 0) | (ids >= len(true))):
        return False
    return bool(np.all((abs(true[ids] - best) <= TIE) & (abs(scores - best) <= score_error)))


def _search_scores(work: Search, sample: Sample, threads: int) -> Doubles:
    true = _cosines(work.table, threads)
    if not work.tags:
        return true
    passes = np.array([data.rows_with(tag, true.shape[1]) for tag in work.tags])
    return np.where(passes[sample.positions % len(work.tags)], true, -np.inf)


def _route_scores(work: Route, run: Run, sample: Sample, threads: int) -> Doubles:
    agents = data.roster(work)
    true = _products(samples(run), agents.vectors, threads)
    true += agents.attributes.astype(np.float64) @ agents.weights.astype(np.float64)
    true[~agents.has_tag[data.required_tags(work, run.batch)[sample.positions]]] = -np.inf
    return true


def _assigned(true: Doubles, sample: Sample, capacity: int) -> list[bool]:
    """Each pick must be the best agent that still had capacity after the earlier picks."""
    held = np.zeros(true.shape[1], np.intp)
    right = []
    for row, score, agent in zip(true, *sample.answer, strict=True):
        row[held >= capacity] = -np.inf
        if agent[0] < 0:
            right.append(bool(row.max() == -np.inf))
        else:
            right.append(
                bool(row[agent[0]] >= row.max() - TIE and abs(score[0] - row.max()) <= SCORE_ERROR)
            )
            held[agent[0]] += 1
    return right


def _predicted(work: Predict, inputs: Floats, outputs: Floats) -> list[bool]:
    logits = values = inputs.astype(np.float64)
    for weights, bias in data.layers(work):
        logits = values @ weights.T + bias
        values = np.maximum(logits, 0)
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    true = powers / powers.sum(axis=1, keepdims=True)
    return list(np.isclose(outputs, true, rtol=1e-4, atol=1e-7).all(axis=1))


@lru_cache
def _true_vectors(folder: Path, tokens: int, threads: int) -> Doubles:
    texts = data.inputs(Encode(folder, tokens), data.SAMPLE_COUNT, data.SAMPLES)
    with ThreadPoolExecutor(threads) as pool:
        return np.array(list(pool.map(partial(bert.vector, bert.model(folder)), texts)))


def _distances(true: Doubles, vectors: Floats) -> Doubles:
    lengths = np.linalg.norm(true, axis=1) * np.linalg.norm(vectors.astype(np.float64), axis=1)
    return np.asarray(1 - (true * vectors).sum(axis=1) / lengths)


def share_right(run: Run, sample: Sample, threads: int) -> float:
    """The share of the sample's answers that are right. For float16, only ids are checked."""
    work = run.work
    if isinstance(work, Encode):
        most = OUR_DISTANCES if run.side.library == "trivet" else PEERS_DISTANCES
        true = _true_vectors(work.folder, work.tokens, threads)
        return float(np.mean(_distances(true, sample.answer[0]) <= most[run.side.precision]))
    if isinstance(work, Predict):
        return float(np.mean(_predicted(work, samples(run), sample.answer[0])))
    if isinstance(work, Search):
        true = _search_scores(work, sample, threads)
    else:
        true = _route_scores(work, run, sample, threads)
        if work.capacity:
            return float(np.mean(_assigned(true, sample, work.capacity)))
    if sample.answer[1].shape != (len(true), work.k):
        return 0.0
    error = np.inf if run.side.half else SCORE_ERROR
    rows = zip(true, *sample.answer, strict=True)
    return float(np.mean([_is_top(row, scores, ids, error) for row, scores, ids in rows]))

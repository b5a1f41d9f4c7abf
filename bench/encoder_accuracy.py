"""Compares Trivet's vectors with those of sentence-transformers in float32, by 1 - cosine.

The short texts are requests from CLINC150 (see clinc150.py), single words, and some in other
scripts. The long ones are requests joined together, up to past the model's length.
"""

import argparse
import json
import random
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import trivet
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

BOUNDS: dict[Literal["int16", "int8"], float] = {"int16": 1e-5, "int8": 3e-3}
MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
]
UNUSUAL = [
    "Où est ma commande ? Je l'attends depuis déjà trois semaines.",
    "Ich möchte meine Bestellung stornieren",
    "Я забыл пароль и не могу войти",
    "我想退款",
    "パスワードを忘れました",
    "ขอคืนเงิน",
    "أريد استرداد أموالي",
    "thanks 🎉🎉",
    "for (size_t i = 0; i < n; i++) sum += a[i] * b[i];",
    "[CLS] a [PAD] <pad> b </s> [SEP] <mask>",
    "3.14159 2,718 0x1F 2024-02-29",
    "?",
    "no " * 60,
]


def texts_of(data: Path, count: int) -> dict[str, list[str]]:
    requests = [text for text, _ in json.loads(data.read_bytes())["test"]]
    words = sorted({word for request in requests for word in request.split()})
    draw = random.Random(1).sample
    lengths = np.linspace(6, 70, max(count // 20, 2)).astype(int)
    return {
        "short": draw(requests, count) + draw(words, count // 2) + UNUSUAL,
        "long": [". ".join(draw(requests, length)) for length in lengths],
    }


def distances(ours: NDArray[np.float32], theirs: NDArray[np.float32]) -> NDArray[np.float64]:
    """1 - cosine. Stops if the lengths differ, which a cosine would hide."""
    pair = np.array([ours, theirs], np.float64)
    lengths = np.linalg.norm(pair, axis=2)
    if not np.allclose(lengths[0], lengths[1], rtol=0.03):
        sys.exit("the vectors' lengths differ from those of sentence-transformers")
    return np.asarray(1 - pair.prod(axis=0).sum(axis=1) / lengths.prod(axis=0))


def compare(runtime: trivet.Runtime, model: str, texts: dict[str, list[str]]) -> bool:
    peer = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": "float32"})
    theirs = {kind: peer.encode(texts[kind], batch_size=4) for kind in texts}
    cells, is_within = [Path(model).name], True
    for precision, bound in BOUNDS.items():
        with runtime.encoder(model, precision=precision) as encoder:
            for kind in texts:
                ours = encoder.encode(texts[kind], report=trivet.TextReport())
                apart = distances(ours, theirs[kind])
                is_within &= bool(apart.max() <= bound)
                cells.append(f"{apart.mean():.1e} ({apart.max():.1e})")
    print("|", " | ".join(cells), "|" if is_within else "| PAST THE BOUND", flush=True)
    return is_within


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.encoder_accuracy", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="folders, or names on the hub")
    parser.add_argument("--data", type=Path, required=True, help="CLINC150's data_full.json")
    parser.add_argument("--count", type=int, default=200, help="of requests (default: %(default)s)")
    parser.add_argument("--backend", default="cpu")
    arguments = parser.parse_args()
    texts = texts_of(arguments.data, arguments.count)
    print(f"Mean (worst) over {len(texts['short'])} short and {len(texts['long'])} long texts\n")
    headings = [f"{precision}, {kind}" for precision in BOUNDS for kind in texts]
    print("|", " | ".join(["Model", *headings]), "|\n" + "|---" * (len(headings) + 1) + "|")
    with trivet.Runtime(arguments.backend) as runtime:
        within = [compare(runtime, model, texts) for model in arguments.models]
    return int(not all(within))


if __name__ == "__main__":
    sys.exit(main())

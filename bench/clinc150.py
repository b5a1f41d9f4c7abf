#!/usr/bin/env python3
"""Route the CLINC150 requests with `trivet route`, check every pick, and print the accuracy.

Each of the 150 intents is an agent whose skill vectors are its 100 training requests. The data is
data_full.json from https://github.com/clinc/oos-eval (Larson et al., EMNLP 2019; CC BY 3.0).

example:
  bench/clinc150.py --data data_full.json --trivet build/trivet --backend cpu
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

INTENTS = 150
SPLITS = ("train", "val", "oos_val", "test", "oos_test")
CLOSE = 1e-6
LEAST_SCORES = (0.4, 0.5, 0.6, 0.7)
EMBED = Path(__file__).resolve().parent.parent / "scripts" / "embed"

Vectors = NDArray[np.float32]


@dataclass
class Picks:
    agents: NDArray[np.int64]  # -1 for a request that was turned away
    scores: NDArray[np.float64]
    checksum: str
    seconds: float


def embed_missing(data: Path | None, folder: Path, threads: int) -> None:
    """Leave SPLIT.npy in the folder for each split, with its rows in order of intent."""
    for split in SPLITS:
        target = folder / f"{split}.npy"
        if target.exists():
            continue
        if data is None:
            sys.exit(f"{target} is missing: give --data to have it made")
        requests = sorted(json.loads(data.read_bytes())[split], key=lambda request: request[1])
        print(f"embedding {len(requests)} requests into {target}", file=sys.stderr)
        lines = subprocess.check_output(
            [sys.executable, str(EMBED), f"--threads={threads}"],
            input="".join(json.dumps({"text": text}) + "\n" for text, _ in requests).encode(),
        ).splitlines()
        folder.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(".partial.npy")
        np.save(partial, np.array([json.loads(line)["embedding"] for line in lines], np.float32))
        partial.replace(target)


def write_records(path: Path, embeddings: Iterable[Vectors]) -> None:
    with path.open("w") as file:
        for number, embedding in enumerate(embeddings):
            print(json.dumps({"id": number, "embedding": embedding.tolist()}), file=file)


def route(command: list[str]) -> Picks:
    start = time.perf_counter()
    output = subprocess.check_output(command)
    seconds = time.perf_counter() - start
    answers = [json.loads(line) for line in output.splitlines()]
    return Picks(
        np.array([(answer["agents"] or [-1])[0] for answer in answers]),
        np.array([(answer["scores"] or [-np.inf])[0] for answer in answers]),
        hashlib.sha256(output).hexdigest(),
        seconds,
    )


def unit_rows(vectors: Vectors) -> NDArray[np.float64]:
    wide = vectors.astype(np.float64)
    return np.asarray(wide / np.linalg.norm(wide, axis=1, keepdims=True))


def check(split: str, picks: Picks, requests: Vectors, skills: Vectors) -> None:
    """Stop unless each pick is float64's, or scores within CLOSE of it."""
    if len(picks.agents) != len(requests) or (picks.agents < 0).any():
        sys.exit(f"{split}: some requests got no agent")
    columns = unit_rows(skills).T
    exact = np.concatenate(
        [
            (part @ columns).reshape(len(part), INTENTS, -1).max(axis=2)
            for part in np.array_split(unit_rows(requests), 10)
        ]
    )
    picked = exact[np.arange(len(exact)), picks.agents]
    wrong = np.flatnonzero(exact.max(axis=1) - picked >= CLOSE)
    score_error = np.abs(picks.scores - picked).max()
    print(
        f"{split:9}{len(exact):5} requests in {picks.seconds:.2f} s; "
        f"{(picks.agents != exact.argmax(axis=1)).sum()} picks differ from float64; "
        f"scores within {score_error:.1e}; output {picks.checksum[:16]}"
    )
    if wrong.size or score_error >= CLOSE:
        sys.exit(f"{split}: not what float64 gives; wrong picks for requests {wrong.tolist()}")


def right_picks(picks: Picks) -> NDArray[np.bool_]:
    """All intents have equally many requests, so a row's position gives its intent."""
    return np.asarray(picks.agents == np.arange(INTENTS).repeat(len(picks.agents) // INTENTS))


def best_least_score(in_scope: Picks, out_of_scope: Picks) -> float:
    """Maximise the mean of in-scope accuracy and the out-of-scope share turned away."""
    right = right_picks(in_scope)
    return max(
        (hundredths / 100 for hundredths in range(100)),
        key=lambda least: (
            float((right & (in_scope.scores >= least)).mean())
            + float((out_of_scope.scores < least).mean())
        ),
    )


def print_accuracy(picks: dict[str, Picks], chosen: float) -> None:
    right = right_picks(picks["test"])
    print(f"\naccuracy with no least score: {right.mean():.2%} ({right.sum()} of {right.size})\n")
    print("least score  out of scope turned away  in scope turned away  in scope right")
    for least in sorted({*LEAST_SCORES, chosen}):
        kept = picks["test"].scores >= least
        print(
            f"{least:11.2f}{(picks['oos_test'].scores < least).mean():26.1%}"
            f"{1 - kept.mean():22.1%}{(right & kept).mean():16.1%}"
            + ("  chosen on the validation split" if least == chosen else "")
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser.add_argument("--data", type=Path, help="needed until the embeddings are made")
    parser.add_argument(
        "--embeddings",
        type=Path,
        default=cache / "trivet-clinc150",
        help="the folder that keeps them (default: %(default)s)",
    )
    parser.add_argument("--trivet", default="trivet", help="the program (default: %(default)s)")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--threads", type=int, default=0, help="default: every core")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    embed_missing(arguments.data, arguments.embeddings, arguments.threads)
    vectors = {split: np.load(arguments.embeddings / f"{split}.npy") for split in SPLITS}
    skills = vectors.pop("train")
    picks = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_records(folder / "train", np.split(skills, INTENTS))
        command = [arguments.trivet, "route", "--json", f"--agents={folder / 'train'}"]
        command += [f"--backend={arguments.backend}", f"--threads={arguments.threads}"]
        for split, requests in vectors.items():
            write_records(folder / split, requests)
            picks[split] = route([*command, f"--tasks={folder / split}"])
            check(split, picks[split], requests, skills)
        chosen = best_least_score(picks["val"], picks["oos_val"])
        limited = route([*command, f"--tasks={folder / 'oos_test'}", f"--min-score={chosen}"])
    unlimited = picks["oos_test"]
    if not np.array_equal(
        limited.agents, np.where(unlimited.scores < chosen, -1, unlimited.agents)
    ):
        sys.exit(f"--min-score {chosen} did not turn away just the requests that score less")
    print_accuracy(picks, chosen)
    whole = hashlib.sha256("".join(each.checksum for each in [*picks.values(), limited]).encode())
    print(f"\nchecksum of all output: {whole.hexdigest()}")


if __name__ == "__main__":
    main()

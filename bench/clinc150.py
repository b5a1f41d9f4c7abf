#!/usr/bin/env python3
"""Route the CLINC150 requests from text with `trivet route`, check every pick, and print the
accuracy at each of the encoder's precisions.

Each of the 150 intents is an agent whose skills are its 100 training requests. The data is
data_full.json from https://github.com/clinc/oos-eval (Larson et al., EMNLP 2019; CC BY 3.0).
Any other option, such as --backend or --cpu-kernel, is passed on to trivet.

example:
  bench/clinc150.py --data data_full.json --trivet build/trivet --backend cpu
"""

from __future__ import annotations

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

INTENTS = 150
SPLITS = ("val", "oos_val", "test", "oos_test")
PRECISIONS = ("int16", "int8")
CLOSE = 1e-6
LEAST_SCORES = (0.4, 0.5, 0.6, 0.7)
MOST_CHANGE = 0.003  # of the accuracy, between the precisions

Vectors = NDArray[np.float32]


@dataclass
class Picks:
    agents: NDArray[np.int64]  # -1 for a request that was turned away
    scores: NDArray[np.float64]

    @classmethod
    def of(cls, output: bytes) -> Picks:
        answers = [json.loads(line) for line in output.splitlines()]
        return cls(
            np.array([(answer["agents"] or [-1])[0] for answer in answers]),
            np.array([(answer["scores"] or [-np.inf])[0] for answer in answers]),
        )


@dataclass
class Trivet:
    """The program, with the options that every command gets and a folder for its files."""

    program: str
    options: list[str]
    folder: Path

    def run(self, command: str, *arguments: str) -> bytes:
        return subprocess.check_output([self.program, command, *self.options, *arguments])

    def records(self, name: str, key: str, values: Iterable[object]) -> str:
        lines = (json.dumps({"id": at, key: value}) + "\n" for at, value in enumerate(values))
        (self.folder / name).write_text("".join(lines))
        return str(self.folder / name)

    def embed(self, texts: list[str], role: str) -> Vectors:
        output = self.folder / "vectors.npy"
        self.run(
            "embed", f"--as={role}", f"--output={output}", self.records("texts", "text", texts)
        )
        return np.asarray(np.load(output))

    def route(self, key: str, skills: list[Any], requests: list[Any], *more: str) -> bytes:
        each = len(skills) // INTENTS
        agents = (skills[first : first + each] for first in range(0, len(skills), each))
        files = self.records("agents", key, agents), self.records("tasks", key, requests)
        return self.run("route", "--json", f"--agents={files[0]}", f"--tasks={files[1]}", *more)


def read_texts(data: Path, every: int) -> dict[str, list[str]]:
    """Each split's texts, in order of intent."""
    splits = json.loads(data.read_bytes())
    return {
        split: [text for text, _ in sorted(splits[split], key=lambda pair: pair[1])][::every]
        for split in ("train", *SPLITS)
    }


def unit_rows(vectors: Vectors) -> NDArray[np.float64]:
    wide = vectors.astype(np.float64)
    return np.asarray(wide / np.linalg.norm(wide, axis=1, keepdims=True))


def check(picks: Picks, requests: Vectors, skills: Vectors) -> None:
    """Stop unless each pick is float64's, or scores within CLOSE of it."""
    if len(picks.agents) != len(requests) or (picks.agents < 0).any():
        sys.exit("some requests got no agent")
    columns = unit_rows(skills).T
    exact = np.concatenate(
        [
            (part @ columns).reshape(len(part), INTENTS, -1).max(axis=2)
            for part in np.array_split(unit_rows(requests), 20)
        ]
    )
    picked = exact[np.arange(len(exact)), picks.agents]
    wrong = np.flatnonzero(exact.max(axis=1) - picked >= CLOSE)
    score_error = np.abs(picks.scores - picked).max()
    print(
        f"{(picks.agents != exact.argmax(axis=1)).sum()} of {len(exact)} picks differ from "
        f"float64; scores within {score_error:.1e}"
    )
    if wrong.size or score_error >= CLOSE:
        sys.exit(f"not what float64 gives; wrong picks for requests {wrong.tolist()}")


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


def evaluate(
    trivet: Trivet, texts: dict[str, list[str]], whole: Picks, requests: Vectors, skills: Vectors
) -> float:
    """Check the picks of all the splits together, and print and return the accuracy."""
    check(whole, requests, skills)
    ends = accumulate(len(texts[split]) for split in SPLITS)
    rows = {
        split: slice(end - len(texts[split]), end) for split, end in zip(SPLITS, ends, strict=True)
    }
    picks = {split: Picks(whole.agents[at], whole.scores[at]) for split, at in rows.items()}
    chosen = best_least_score(picks["val"], picks["oos_val"])
    strays, unlimited = requests[rows["oos_test"]], picks["oos_test"]
    limited = trivet.route("embedding", skills.tolist(), strays.tolist(), f"--min-score={chosen}")
    due = np.where(unlimited.scores < chosen, -1, unlimited.agents)
    if not np.array_equal(Picks.of(limited).agents, due):
        sys.exit(f"--min-score {chosen} did not turn away just the requests that score less")
    print_accuracy(picks, chosen)
    return float(right_picks(picks["test"]).mean())


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--data", type=Path, required=True)
    add("--trivet", default="trivet", help="the program (default: %(default)s)")
    add("--precision", choices=PRECISIONS, help="default: each in turn")
    add("--embeddings", type=Path, metavar="FOLDER", help="write train.npy and test.npy here")
    add(
        "--checksum",
        type=int,
        nargs="?",
        const=1,
        choices=(1, 2, 5, 10, 20, 50, 100),
        metavar="N",
        help="print only the checksums of the vectors and the picks, of one text in N",
    )
    return parser.parse_known_args()


def main() -> None:
    arguments, options = parse_arguments()
    texts = read_texts(arguments.data, arguments.checksum or 1)
    asked = [text for split in SPLITS for text in texts[split]]
    accuracies = []
    for precision in [arguments.precision] if arguments.precision else PRECISIONS:
        with tempfile.TemporaryDirectory() as folder:
            trivet = Trivet(arguments.trivet, [f"--precision={precision}", *options], Path(folder))
            requests = trivet.embed(asked, "query")
            output = trivet.route("text", texts["train"], asked)
            sums = [hashlib.sha256(each).hexdigest()[:16] for each in (requests.tobytes(), output)]
            print(f"{precision}: vectors {sums[0]}, picks {sums[1]}", flush=True)
            if arguments.checksum:
                continue
            skills = trivet.embed(texts["train"], "document")
            accuracies.append(evaluate(trivet, texts, Picks.of(output), requests, skills))
        if arguments.embeddings and len(accuracies) == 1:
            arguments.embeddings.mkdir(parents=True, exist_ok=True)
            first = len(texts["val"]) + len(texts["oos_val"])
            np.save(arguments.embeddings / "train", skills)
            np.save(arguments.embeddings / "test", requests[first : first + len(texts["test"])])
        print()
    if len(accuracies) == len(PRECISIONS):
        change = accuracies[1] - accuracies[0]
        print(f"int8 changes the accuracy by {100 * change:+.2f} points")
        sys.exit(abs(change) >= MOST_CHANGE)


if __name__ == "__main__":
    main()

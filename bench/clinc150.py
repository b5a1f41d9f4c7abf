#!/usr/bin/env python3
"""Route the CLINC150 requests from text with the trivet program, and print the accuracy: by
default, at blend 0 and fitted. Every pick under a blend is checked against float64.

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
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

INTENTS = 150
SPLITS = ("val", "oos_val", "test", "oos_test")
PRECISIONS = ("int16", "int8")
TEXT_BLEND = 0.5
CLOSE = 1e-6
LEAST_SCORES = (0.5, 0.6, 0.7)
LEAST_ACCURACY = {"default": 0.92, "fitted": 0.95}
MOST_CHANGE = 0.003  # of the default's accuracy, between the precisions

Vectors = NDArray[np.float32]
Texts = dict[str, list[str]]


@dataclass
class Trivet:
    """The program, with the options that every command gets and a folder for its files."""

    program: str
    options: list[str]
    folder: Path

    def run(self, command: str, *arguments: str) -> bytes:
        return subprocess.check_output([self.program, command, *self.options, *arguments])

    def file(self, name: str, records: Iterable[Mapping[str, object]]) -> str:
        """Writes the records, with their positions as ids."""
        lines = (json.dumps({"id": at, **each}) + "\n" for at, each in enumerate(records))
        (self.folder / name).write_text("".join(lines))
        return str(self.folder / name)

    def embed(self, texts: list[str], role: str) -> Vectors:
        output = self.folder / "vectors.npy"
        source = self.file("texts", ({"text": text} for text in texts))
        self.run("embed", f"--as={role}", f"--output={output}", source)
        return np.asarray(np.load(output))

    def roster(self, command: str, name: str, *arguments: str) -> str:
        """Runs `save` or `fit`, and returns the file that it wrote."""
        self.run(command, f"--output={self.folder / name}", *arguments)
        return str(self.folder / name)

    def ask(self, command: str, agents: str, tasks: str, *more: str) -> bytes:
        return self.run(command, "--json", f"--agents={agents}", f"--tasks={tasks}", *more)


def read_texts(data: Path, every: int = 1) -> Texts:
    """Each split's texts, in order of intent."""
    splits = json.loads(data.read_bytes())
    return {
        split: [text for text, _ in sorted(splits[split], key=lambda pair: pair[1])][::every]
        for split in ("train", *SPLITS)
    }


def intents_of(texts: list[str]) -> list[int]:
    """All intents have equally many texts in a split, so a position gives its intent."""
    return [at * INTENTS // len(texts) for at in range(len(texts))]


def by_intent(texts: list[str]) -> list[list[str]]:
    each = len(texts) // INTENTS
    return [texts[first : first + each] for first in range(0, len(texts), each)]


def labelled(in_scope: list[str], out_of_scope: list[str]) -> list[dict[str, object]]:
    labels = [*intents_of(in_scope), *[None] * len(out_of_scope)]
    pairs = zip(in_scope + out_of_scope, labels, strict=True)
    return [{"text": text, "label": label} for text, label in pairs]


def picks_of(output: bytes) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The agents and scores that `route` printed. A task that got no agent has -1."""
    answers = [json.loads(line) for line in output.splitlines()]
    return (
        np.array([(answer["agents"] or [-1])[0] for answer in answers]),
        np.array([(answer["scores"] or [-np.inf])[0] for answer in answers]),
    )


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def unit(vectors: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    wide = vectors.astype(np.float64)
    return np.asarray(wide / np.linalg.norm(wide, axis=-1, keepdims=True))


def blended(skills: Vectors, blend: float) -> NDArray[np.float64]:
    """Draws each skill towards the mean of its intent's."""
    groups = unit(skills).reshape(INTENTS, -1, skills.shape[1])
    return unit(groups + blend * unit(groups.mean(axis=1, keepdims=True))).reshape(skills.shape)


def check(output: bytes, requests: Vectors, skills: Vectors, blend: float) -> None:
    """Stop unless each pick is float64's, or scores within CLOSE of it."""
    agents, scores = picks_of(output)
    if len(agents) != len(requests) or (agents < 0).any():
        sys.exit("some requests got no agent")
    columns = blended(skills, blend).T
    exact = np.concatenate(
        [
            (part @ columns).reshape(len(part), INTENTS, -1).max(axis=2)
            for part in np.array_split(unit(requests), 20)
        ]
    )
    picked = exact[np.arange(len(exact)), agents]
    wrong = np.flatnonzero(exact.max(axis=1) - picked >= CLOSE)
    score_error = np.abs(scores - picked).max()
    print(
        f"blend {blend}: {(agents != exact.argmax(axis=1)).sum()} of {len(exact)} picks differ "
        f"from float64; scores within {score_error:.1e}"
    )
    if wrong.size or score_error >= CLOSE:
        sys.exit(f"not what float64 gives; wrong picks for requests {wrong.tolist()}")


def measure(trivet: Trivet, roster: str, texts: Texts, picked: bytes) -> dict[str, float]:
    """Prints and returns each rule's accuracy. `picked` is the default's, for all the splits."""
    tests = trivet.file("tests", labelled(texts["test"], texts["oos_test"]))
    total = len(texts["test"])

    def row(name: str, agents: str, *options: str) -> float:
        counts = json.loads(trivet.ask("evaluate", agents, tests, *options))
        right = int(counts["right_picks"])
        print(
            f"{name:52}{right:6}{right / total:8.2%}{counts['wrongly_away'] / total:15.1%}"
            f"{counts['rightly_away'] / len(texts['oos_test']):19.1%}",
            flush=True,
        )
        return right / total

    # Every choice is made here, from the training and validation splits.
    validation = trivet.file("validation", labelled(texts["val"], texts["oos_val"]))
    least = json.loads(trivet.ask("evaluate", roster, validation))["most_accurate"]["min_score"]
    strays = trivet.file("strays", labelled([], texts["oos_val"]))
    fitted = trivet.roster("fit", "fitted", f"--agents={roster}")
    guarded = trivet.roster("fit", "guarded", f"--agents={roster}", f"--tasks={strays}")

    print(f"{'in scope right':>66}  in scope away  out of scope away")
    row("blend 0", roster, "--blend=0")
    accuracies = {"default": row("default", roster), "fitted": row("fitted", fitted)}
    if least is not None:
        row(
            f"default, at least {least:.3f}, the best on validation", roster, f"--min-score={least}"
        )
    for each in LEAST_SCORES:
        row(f"default, at least {each}", roster, f"--min-score={each}")
    row("fitted, with validation's out-of-scope requests", guarded)

    routed = picks_of(picked)[0][len(texts["val"]) + len(texts["oos_val"]) :][:total]
    if (routed == intents_of(texts["test"])).sum() / total != accuracies["default"]:
        sys.exit("evaluate's accuracy is not that of route's picks")
    return accuracies


def run_precision(trivet: Trivet, name: str, arguments: argparse.Namespace) -> dict[str, float]:
    texts = read_texts(arguments.data, arguments.checksum or 1)
    asked = [text for split in SPLITS for text in texts[split]]
    agents = trivet.file("agents", ({"text": each} for each in by_intent(texts["train"])))
    tasks = trivet.file("tasks", ({"text": text} for text in asked))
    requests, picked = trivet.embed(asked, "query"), trivet.ask("route", agents, tasks)
    print(f"{name}: vectors {checksum(requests.tobytes())}, picks {checksum(picked)}", flush=True)
    if arguments.checksum:
        return {}
    skills = trivet.embed(texts["train"], "document")
    if arguments.embeddings and name == (arguments.precision or PRECISIONS[0]):
        arguments.embeddings.mkdir(parents=True, exist_ok=True)
        first = len(texts["val"]) + len(texts["oos_val"])
        np.save(arguments.embeddings / "train", skills)
        np.save(arguments.embeddings / "test", requests[first : first + len(texts["test"])])
    roster = trivet.roster("save", "roster", f"--agents={agents}")
    check(picked, requests, skills, TEXT_BLEND)
    check(trivet.ask("route", roster, tasks, "--blend=0"), requests, skills, 0)
    return measure(trivet, roster, texts, picked)


def shortfalls(results: dict[str, dict[str, float]]) -> list[str]:
    """What is amiss in the accuracies, which are by precision and then by rule."""
    found = [
        f"{precision}: the {rule} roster's {accuracies[rule]:.2%} is under {least:.1%}"
        for precision, accuracies in results.items()
        for rule, least in LEAST_ACCURACY.items()
        if accuracies[rule] < least
    ]
    change = np.ptp([accuracies["default"] for accuracies in results.values()])
    if change >= MOST_CHANGE:
        found.append(f"the precisions' accuracies are {100 * change:.2f} points apart")
    return found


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
    results = {}
    for precision in [arguments.precision] if arguments.precision else PRECISIONS:
        with tempfile.TemporaryDirectory() as folder:
            trivet = Trivet(arguments.trivet, [f"--precision={precision}", *options], Path(folder))
            results[precision] = run_precision(trivet, precision, arguments)
    if not arguments.checksum:
        sys.exit("\n".join(shortfalls(results)) or None)


if __name__ == "__main__":
    main()

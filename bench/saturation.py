"""Assigns CLINC150's test requests to agents that are nearly full, and counts where they go:
in order and optimally, with and without a margin.

Any other option, such as --backend, is passed on to trivet.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from .clinc150 import INTENTS, Trivet, by_intent, intents_of, picks_of, read_texts

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CAPACITY = 3
LOADS = (0.5, 0.9, 1.0)  # tasks for each place
RULES = (
    (),
    ("--margin=0.1",),
    ("--margin=0.05",),
    ("--margin=0",),
    ("--optimal",),
    ("--optimal", "--margin=0.05"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--data", type=Path, required=True, help="CLINC150's data_full.json")
    parser.add_argument("--trivet", default="trivet", help="the program (default: %(default)s)")
    parser.add_argument("--encoder", default=ENCODER, help="default: %(default)s")
    parser.add_argument("--draws", type=int, default=10, help="of tasks (default: %(default)s)")
    arguments, options = parser.parse_known_args()
    texts = read_texts(arguments.data)
    labels = np.array(intents_of(texts["test"]))
    random = np.random.default_rng(0)

    with tempfile.TemporaryDirectory() as folder:
        # A roster of texts takes tasks as vectors only if their encoder is named.
        trivet = Trivet(
            arguments.trivet, [f"--encoder={arguments.encoder}", *options], Path(folder)
        )
        agents = ({"text": each, "capacity": CAPACITY} for each in by_intent(texts["train"]))
        roster = trivet.roster("save", "roster", f"--agents={trivet.file('agents', agents)}")
        requests = trivet.embed(texts["test"], "query")
        for load in LOADS:
            size = round(load * CAPACITY * INTENTS)
            counts = {rule: np.zeros(3) for rule in RULES}
            for _ in range(arguments.draws):
                drawn = random.choice(len(labels), size, replace=False)
                tasks = trivet.file("tasks", ({"embedding": v} for v in requests[drawn].tolist()))
                for rule in RULES:
                    picks = picks_of(trivet.ask("route", roster, tasks, "--assign", *rule))[0]
                    right, unplaced = (picks == labels[drawn]).sum(), (picks < 0).sum()
                    counts[rule] += right, size - right - unplaced, unplaced
            title = f"{size} tasks for {CAPACITY * INTENTS} places"
            print(f"{title:28}{'right':>10}{'wrong':>10}{'no agent':>10}")
            for rule, each in counts.items():
                shares = "".join(f"{share:10.1%}" for share in each / (size * arguments.draws))
                print(f"  {' '.join(rule) or 'in order':26}{shares}", flush=True)


if __name__ == "__main__":
    main()

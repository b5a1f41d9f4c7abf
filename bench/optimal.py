"""Times the optimal assignment of 3,000 tasks among 4,462 agents, beside SciPy's
linear_sum_assignment, and checks that both place as many tasks for the same total.

SciPy gets a column for each unit of capacity. Its time includes making that matrix, which is one
float32 product of unit vectors. The sides take turns, and each time is the median of the rounds.
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import trivet
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from .work import Floats

TASKS, AGENTS, DIMENSION = 3000, 4462, 384
PAUSE = 0.2  # seconds for the last side's threads to stop spinning
ENOUGH = 3  # seconds, after which a case starts no more rounds
CLOSE = 1e-6  # for each task, as a share of the largest score

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Case:
    name: str
    tasks: Floats
    agents: Floats
    capacities: Integers
    quality: Floats  # an attribute of each agent
    weight: float = 0
    penalty: float = 0


def unit(vectors: NDArray[np.float64] | Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def cases(embeddings: Path | None, shrink: int = 1) -> Iterator[Case]:
    random = np.random.default_rng(0)
    tasks, agents = TASKS // shrink, AGENTS // shrink

    def gaussian(count: int) -> Floats:
        return unit(random.standard_normal((count, DIMENSION)))

    def places(count: int) -> Integers:
        return (random.permutation(agents) < count).astype(np.int64)

    def loads(case: Case) -> Iterator[Case]:
        yield case
        yield replace(case, name=f"{case.name}, a place for each task", capacities=places(tasks))
        yield replace(case, name=f"{case.name}, places for half", capacities=places(tasks // 2))
        yield replace(
            case,
            name=f"{case.name}, capacity 3 and a penalty",
            capacities=np.full(agents, 3),
            penalty=0.05,
        )

    quality = random.random(agents, np.float32)
    base = Case("Gaussian", gaussian(tasks), gaussian(agents), places(agents), quality)
    yield from loads(base)
    if embeddings:
        test, train = (unit(np.load(embeddings / name)) for name in ("test.npy", "train.npy"))
        drawn = random.permutation(test)[:tasks], random.permutation(train)[:agents]
        yield from loads(Case("Embeddings", *drawn, base.capacities, quality))
    for weight in (1, 100):
        yield replace(base, name=f"An attribute of weight {weight}", weight=weight)
    topics = gaussian(10)[random.integers(10, size=tasks)]
    yield replace(base, name="Tasks in 10 tight clusters", tasks=unit(topics + 0.1 * base.tasks))
    equal = np.tile(base.tasks[0], (tasks, 1))
    yield replace(base, name="Equal tasks", tasks=equal)
    yield replace(base, name="All tied", tasks=equal, agents=np.tile(base.agents[0], (agents, 1)))


def with_scipy(case: Case) -> Integers:
    """Each task's agent, or -1."""
    owners = np.arange(len(case.agents)).repeat(case.capacities)
    scores = case.tasks @ case.agents[owners].T
    if case.weight or case.penalty:
        held = np.arange(len(owners)) - np.searchsorted(owners, owners)
        scores += (case.weight * case.quality[owners] - case.penalty * held).astype(np.float32)
    rows, columns = linear_sum_assignment(scores, maximize=True)
    picks = np.full(len(case.tasks), -1)
    picks[rows] = owners[columns]
    return picks


def with_trivet(runtime: trivet.Runtime, case: Case, optimal: bool) -> Callable[[], Integers]:
    attributes = {"quality": case.quality}
    agents = trivet.Agents(case.agents, attributes=attributes, capacity=case.capacities)
    roster = runtime.roster(agents)
    policy = trivet.Policy(weights={"quality": case.weight}, penalty=case.penalty)

    def assign() -> Integers:
        picks = roster.assign(case.tasks, policy=policy, keep_holds=False, optimal=optimal)
        return np.asarray(picks.positions, np.int64).ravel()

    return assign


def total(case: Case, picks: Integers) -> float:
    """The picks' total score in float64. Stops if they exceed a capacity."""
    tasks, agents = case.tasks[picks >= 0].astype(np.float64), picks[picks >= 0]
    held = np.bincount(agents, minlength=len(case.agents))
    if (held > case.capacities).any():
        sys.exit(f"{case.name}: an agent is over its capacity")
    return float(
        (tasks * case.agents[agents]).sum()
        + case.weight * case.quality[agents].sum(dtype=np.float64)
        - case.penalty * (held * (held - 1) // 2).sum()
    )


def check(case: Case, ours: Integers, theirs: Integers) -> None:
    totals = total(case, ours), total(case, theirs)
    if (ours >= 0).sum() != (theirs >= 0).sum():
        sys.exit(f"{case.name}: not as many tasks are placed as by SciPy")
    if abs(totals[0] - totals[1]) > CLOSE * len(ours) * (1 + case.weight):
        sys.exit(f"{case.name}: the total is {totals[0]}, and SciPy's is {totals[1]}")


def compare(runtime: trivet.Runtime, case: Case, rounds: int, pause: float = PAUSE) -> str:
    """Returns a row of the table."""
    sides = with_trivet(runtime, case, False), with_trivet(runtime, case, True)
    seconds: list[list[float]] = []
    while len(seconds) < rounds and np.sum(seconds) < ENOUGH:
        picks, times = [], []
        for side in (*sides, lambda: with_scipy(case)):
            time.sleep(pause)
            start = time.perf_counter()
            picks.append(side())
            times.append(time.perf_counter() - start)
        check(case, *picks[1:])
        seconds.append(times)
    in_order, ours, theirs = np.median(seconds, axis=0) * 1e3
    return f"| {case.name} | {in_order:,.0f} | {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.2f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--embeddings", type=Path, metavar="FOLDER", help="with train.npy and test.npy")
    add("--backend", default="cpu", help="Trivet's (default: %(default)s)")
    add("--rounds", type=int, default=3, help="default: %(default)s")
    add("--match", default="", metavar="REGEX", help="run only the cases with such a name")
    arguments = parser.parse_args()
    print("| Case | In order, ms | Optimal, ms | SciPy, ms | Ratio |\n|---|--:|--:|--:|--:|")
    with trivet.Runtime(arguments.backend) as runtime:
        for case in cases(arguments.embeddings):
            if re.search(arguments.match, case.name):
                print(compare(runtime, case, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()

"""Times pipelines over grids against NumPy, through Python on both sides, and checks the cells."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import trivet
from numpy.typing import NDArray

Grid = NDArray[Any]
ROUNDS = 15
BATCHES = 8  # taken in turn, so that no side sees the same input twice running
TURN = "rot90,flipud,gt:5"
MARK = "gt:8,neighbours,fliplr"


def turn(grid: Grid) -> Grid:
    return np.flipud(np.rot90(grid)) > 5


def turn_all(block: Grid) -> Grid:
    """Copies to C order. Otherwise NumPy would move no cell, and only change the strides."""
    return np.ascontiguousarray(np.rot90(block, axes=(1, 2))[:, ::-1] > 5)


def mark(grid: Grid) -> Grid:
    filled = grid > 8
    marked = np.zeros_like(filled)
    marked[1:] |= filled[:-1]
    marked[:-1] |= filled[1:]
    marked[:, 1:] |= filled[:, :-1]
    marked[:, :-1] |= filled[:, 1:]
    return np.fliplr(marked)


def looped(step: Callable[[Grid], Grid]) -> Callable[[Any], Any]:
    return lambda grids: [step(grid) for grid in grids]


@dataclass(frozen=True)
class Row:
    title: str
    draw: Callable[[], Any]
    steps: str = TURN
    peer: Callable[[Any], Any] = looped(turn)  # noqa: RUF009
    target: float | None = None


def rows(count: int) -> Iterator[Row]:
    random = np.random.default_rng(1)

    def block() -> Grid:
        return random.integers(0, 10, (count, 25, 25), np.uint8)

    def mixed() -> list[Grid]:
        shapes = random.integers(1, 31, (count, 2))
        return [random.integers(0, 10, shape, np.uint8) for shape in shapes]

    yield Row("25 x 25, a list", lambda: [grid.copy() for grid in block()], target=10)
    yield Row("25 x 25, a list of int64", lambda: [grid.astype(int) for grid in block()], target=10)
    yield Row("25 x 25, one array", block, target=10)
    yield Row("25 x 25, one array, NumPy with no loop", block, peer=turn_all)
    yield Row("Mixed shapes, a list", mixed)
    yield Row("Mixed shapes, a list", mixed, MARK, looped(mark))


def median_us(call: Callable[[Any], Any], batches: list[Any], seconds: float) -> float:
    """The time includes freeing the results."""
    times: list[int] = []
    deadline = time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        batch = batches[len(times) % len(batches)]
        start = time.perf_counter_ns()
        call(batch)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1e3


def compare(runtime: trivet.Runtime, row: Row, seconds: float) -> str:
    batches = [row.draw() for _ in range(BATCHES)]
    report = trivet.Report()

    def ours(grids: Any) -> Any:
        return runtime.grids(grids, row.steps, report=report)

    for batch in batches:
        if not all(
            np.array_equal(*pair) for pair in zip(ours(batch), row.peer(batch), strict=True)
        ):
            sys.exit(f"{row.title}: {row.steps} on {report.device} differs from NumPy")
    rounds = np.array(
        [
            [median_us(side, batches, seconds / ROUNDS) for side in (row.peer, ours)]
            for _ in range(ROUNDS)
        ]
    )
    theirs_us, ours_us = np.median(rounds, axis=0)
    ratio = np.median(rounds[:, 0] / rounds[:, 1])
    verdict = f"{row.target}: {'met' if ratio >= row.target else 'MISSED'}" if row.target else ""
    cells = [row.title, f"`{row.steps}`", f"{theirs_us:.0f}", f"{ours_us:.0f}", f"{ratio:.1f}"]
    return "| " + " | ".join([*cells, verdict, report.device]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.grids", description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--count", type=int, default=200, help="of grids in a batch")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each side of each row")
    arguments = parser.parse_args()
    with trivet.Runtime(arguments.backend) as runtime:
        runtime.warm_up()
        print("| Grids | Steps | NumPy, us | Trivet, us | Ratio | Target | Device |")
        print("|---|---|--:|--:|--:|---|---|")
        for row in rows(arguments.count):
            print(compare(runtime, row, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()

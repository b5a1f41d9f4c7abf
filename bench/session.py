"""Runs each measurement in its side's process, and turns comparisons into results."""

import contextlib
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import floor
from .timing import Timing
from .work import AbsentError, Comparison, Probe, Run
from .worker import Worker


@dataclass(frozen=True)
class Outcome:
    """A side's timing and the share of its checked answers that were right, or why it has none."""

    side: str
    timing: Timing | None = None
    right: float | None = None
    problem: str = ""


@dataclass
class Result:
    """One line of the report. `verdict` is met, MISSED, WRONG, FAILED, absent or empty."""

    title: str
    batch: int
    ours: Outcome
    others: list[Outcome] = field(default_factory=list)  # the fastest first
    floor: float | None = None
    value: float | None = None
    unit: str = "x"
    least: float | None = None
    most: float | None = None
    verdict: str = ""


def _problem(error: Exception) -> str:
    return f"{'absent' if isinstance(error, AbsentError) else 'FAILED'}: {error}"


def _runs(rows: Iterable[Comparison | Probe]) -> list[Run]:
    """Grouped by work, so that a side holds one table at a time."""
    runs = [run for row in rows if isinstance(row, Comparison) for run in (row.ours, *row.others)]
    works = list(dict.fromkeys(run.work for run in runs))
    return sorted(dict.fromkeys(runs), key=lambda run: (works.index(run.work), run.batch))


@dataclass
class Session:
    threads: int
    seconds: float
    timeout: float
    programs: str
    floors: bool
    verbose: bool
    versions: dict[str, str] = field(default_factory=dict)
    _workers: dict[tuple[str, bool], Worker] = field(default_factory=dict)
    _rates: dict[tuple[object, ...], float] = field(default_factory=dict)

    def worker(self, library: str, avx2: bool = False) -> Worker:
        key = library, avx2
        if key not in self._workers or not self._workers[key].alive:
            self._workers[key] = Worker(library, self.threads, avx2, self.timeout)
        return self._workers[key]

    def start(self, rows: Iterable[Comparison | Probe]) -> None:
        """Imports all the libraries at once, which takes as long as the slowest."""
        keys = {(run.side.library, run.side.avx2) for run in _runs(rows)}
        for library, avx2 in keys:
            self.worker(library, avx2).send("timing.version", library)
        for key in sorted(keys):
            try:
                self.versions[key[0]] = self._workers[key].receive()
            except (AbsentError, RuntimeError) as error:
                self.versions[key[0]] = _problem(error)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def results(self, rows: Sequence[Comparison | Probe]) -> list[Result]:
        """No timing is kept for a later suite, so the two sides of a ratio are close in time."""
        outcomes = {run: self._measure(run) for run in _runs(rows)}
        return [
            self._probe(row) if isinstance(row, Probe) else self._compare(row, outcomes)
            for row in rows
        ]

    def _measure(self, run: Run) -> Outcome:
        side, start = run.side, time.monotonic()
        try:
            worker = self.worker(side.library, side.avx2)
            timing, sample = worker.call("timing.measure", run, self.seconds)
            right = self.worker("checker").call("check.share_right", run, sample, self.threads)
        except (AbsentError, RuntimeError) as error:
            return Outcome(side.name, problem=_problem(error))
        if self.verbose:
            took = time.monotonic() - start
            line = f"{took:5.2f} s: {side.name}, {run.work}, {run.batch}: {timing}, {right:.0%}"
            print(line, file=sys.stderr)
        wrong = right < 1 and not side.half
        return Outcome(side.name, timing, right, f"WRONG: {right:.0%} right" if wrong else "")

    def _rate(self, library: str, function: str, *arguments: Any) -> float:
        key = library, function, *arguments
        if key not in self._rates:
            name = f"sides.{library}_side.{function}"
            self._rates[key] = self.worker(library).call(name, *arguments)
        return self._rates[key]

    def _floor(self, row: Comparison) -> float | None:
        """The lower bound on the time, which is shown only in comparisons with another library."""
        if self.floors and row.others[0].side.library != row.ours.side.library:
            with contextlib.suppress(AbsentError, RuntimeError):
                return floor.seconds(row.ours, self._rate, self.programs)
        return None

    def _compare(self, row: Comparison, outcomes: Mapping[Run, Outcome]) -> Result:
        ours = outcomes[row.ours]
        others = sorted(
            (outcomes[run] for run in row.others),
            key=lambda other: (bool(other.problem), other.timing.median if other.timing else 0),
        )
        result = Result(row.title, row.ours.batch, ours, others)
        result.least, result.most = (
            (row.target, None) if row.ratio == "speed" else (None, row.target)
        )
        result.verdict = (ours.problem or others[0].problem).partition(":")[0]
        if ours.timing:
            result.floor = self._floor(row)
        if result.verdict or not ours.timing or not others[0].timing:
            return result
        mine, theirs = ours.timing.median, others[0].timing.median
        result.value = theirs / mine if row.ratio == "speed" else mine / theirs
        if result.least is not None:
            result.verdict = "met" if result.value >= result.least else "MISSED"
        elif result.most is not None:
            within = result.value <= result.most or mine - theirs <= row.slack
            result.verdict = "met" if within else "MISSED"
        return result

    def _probe(self, row: Probe) -> Result:
        name = row.run.side.name
        result = Result(row.title, row.run.batch, Outcome(name), unit=row.unit, most=row.most)
        extra = [self.programs] if row.name == "forward_from_c" else []
        cold = row.name == "first_answer"
        worker = (
            Worker("trivet", self.threads, False, self.timeout) if cold else self.worker("trivet")
        )
        try:
            result.value = value = worker.call(f"probes.{row.name}", row.run, *extra)
            if row.most is not None:
                result.verdict = "met" if value <= row.most else "MISSED"
        except (AbsentError, RuntimeError) as error:
            result.ours = Outcome(name, problem=_problem(error))
            result.verdict = result.ours.problem.partition(":")[0]
        finally:
            if cold:
                worker.close()
        return result

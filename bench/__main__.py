"""Runs Trivet and its peers in turn on the same inputs and threads, and checks their answers."""

import argparse
import contextlib
import json
import os
import platform
import re
import shlex
import signal
import sys
from dataclasses import asdict, replace
from pathlib import Path

from . import report
from .session import Result, Session
from .suites import SUITES, Plan
from .work import AbsentError, Comparison, Probe
from .worker import processor_fact

BACKENDS = ("cpu", "cuda", "opencl")
UNITS = (
    "microseconds from host input to host output. A ratio with a target of <= is ours over "
    "theirs; any other is theirs over ours"
)


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def _counts(text: str) -> list[int]:
    return [_count(part) for part in text.split(",")]


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _programs() -> str:
    here = Path(__file__).parent
    return str(here if (here / "forward").exists() else here.parent / "build/bench")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:8} {SUITES[name].__doc__}" for name in SUITES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all")
    add(
        "--backends",
        type=lambda text: text.split(","),
        help="default: cpu, and cuda and opencl if they have a GPU",
    )
    add("--batches", type=_counts, metavar="N,N", help="only the rows with these batches")
    add(
        "--match",
        type=_pattern,
        metavar="REGEX",
        help="only the rows whose 'WORK / TRIVET / AGAINST' matches",
    )
    add("--targets", action="store_true", help="only the rows that have a target")
    add("--seconds", type=float, default=0.15, help="for each measurement (default: %(default)s)")
    add(
        "--threads",
        type=_count,
        default=len(os.sched_getaffinity(0)),
        help="for every side (default: %(default)s)",
    )
    add(
        "--embeddings",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="real vectors, as train.npy (the table) and test.npy (queries); may be repeated",
    )
    add(
        "--encoder",
        type=Path,
        metavar="FOLDER",
        help="for the encoder suite: a BERT with mean pooling, such as all-MiniLM-L6-v2",
    )
    add(
        "--cpu-kernels",
        type=lambda text: text.split(","),
        metavar="NAME,NAME",
        help="Trivet's, for the encoder suite (default: the fastest)",
    )
    add(
        "--programs",
        default=_programs(),
        metavar="FOLDER",
        help="where make left forward and peak (default: %(default)s)",
    )
    add("--no-floors", action="store_true", help="do not measure the machine's peak rates")
    add(
        "--shrink",
        type=_count,
        default=1,
        metavar="N",
        help="divide tables and batches by N, to try the benchmark out",
    )
    add("--timeout", type=float, default=120, help="seconds after which a measurement is given up")
    add("--markdown", type=Path, metavar="FILE", help="also write the results here")
    add("--json", type=Path, metavar="FILE", help="the same, in seconds and with every peer")
    add("--verbose", action="store_true", help="print each measurement as it ends")
    arguments = parser.parse_intermixed_args()
    for given, known in ((arguments.suites, SUITES), (arguments.backends or (), BACKENDS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    needed = [
        folder / name for folder in arguments.embeddings for name in ("train.npy", "test.npy")
    ]
    if arguments.encoder:
        needed.append(arguments.encoder / "model.safetensors")
    elif "encoder" in arguments.suites:
        parser.error("the encoder suite needs --encoder")
    for path in needed + [file.parent for file in (arguments.markdown, arguments.json) if file]:
        if not path.exists():
            parser.error(f"{path} does not exist")
    return arguments


def _chosen(row: Comparison | Probe, arguments: argparse.Namespace) -> bool:
    runs = (row.run,) if isinstance(row, Probe) else (row.ours, *row.others)
    label = " / ".join([row.title, *(run.side.name for run in runs)])
    if arguments.targets and (row.most if isinstance(row, Probe) else row.target) is None:
        return False
    in_batches = not arguments.batches or runs[0].batch in arguments.batches
    return in_batches and (not arguments.match or bool(arguments.match.search(label)))


def _save(
    arguments: argparse.Namespace, facts: dict[str, str], done: dict[str, list[Result]]
) -> None:
    if arguments.markdown:
        titled = {str(SUITES[name].__doc__): results for name, results in done.items()}
        arguments.markdown.write_text(report.markdown(facts, titled))
    if arguments.json:
        suites = {name: [asdict(result) for result in results] for name, results in done.items()}
        saved = {"facts": facts | {"times": "seconds"}, "suites": suites}
        arguments.json.write_text(json.dumps(saved, indent=1) + "\n")


def _run(arguments: argparse.Namespace, session: Session) -> int:
    backends = arguments.backends
    if not backends:
        backends = session.worker("trivet").call("sides.trivet_side.backends")
    plan = Plan(arguments.threads, backends, arguments.embeddings, arguments.shrink)
    if arguments.encoder:
        best = session.worker("trivet").call("sides.trivet_side.best_kernel")
        plan = replace(plan, encoder=arguments.encoder, cpu_kernels=arguments.cpu_kernels or [best])
    chosen = {
        name: rows
        for name in arguments.suites or SUITES
        if (rows := [row for row in SUITES[name](plan) if _chosen(row, arguments)])
    }
    if not chosen:
        print(f"bench: no row matches, with the backends {', '.join(backends)}", file=sys.stderr)
        return 2
    session.start(row for rows in chosen.values() for row in rows)
    processor = processor_fact("model name") or platform.machine()
    facts = {
        "command": shlex.join(["python3", "-m", "bench", *sys.argv[1:]]),
        "processor": f"{processor}, {arguments.threads} threads",
        "backends": ", ".join(backends),
        **session.versions,
        "times": UNITS,
    }
    print("".join(f"{name}: {fact}\n" for name, fact in facts.items()), flush=True)
    done: dict[str, list[Result]] = {}
    for name, rows in chosen.items():
        done[name] = session.results(rows)
        print(report.text(f"{name}: {SUITES[name].__doc__}", done[name]), flush=True)
        _save(arguments, facts, done)  # after each suite, so that an interruption loses little
    results = [result for rows in done.values() for result in rows]
    outcomes = [outcome for result in results for outcome in (result.ours, *result.others)]
    return int(any(outcome.problem.startswith(("WRONG", "FAILED")) for outcome in outcomes))


def main() -> int:
    """Fails for a wrong answer or a failed measurement, but not for a missed target."""
    arguments = _arguments()
    session = Session(
        threads=arguments.threads,
        seconds=arguments.seconds,
        timeout=arguments.timeout,
        programs=arguments.programs,
        floors=not arguments.no_floors,
        verbose=arguments.verbose,
    )
    try:
        with contextlib.closing(session):
            return _run(arguments, session)
    except (AbsentError, RuntimeError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())

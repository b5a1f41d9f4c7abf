"""Checks the figures of `trivet bench` against a second run, or against PyTorch on the same card.

python bench/agreement.py runs first.json second.json
python bench/agreement.py torch run.json
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

TOLERANCE = 0.15
# Anything shorter mostly times Python and PyTorch's dispatch. It is shown, but not judged.
JUDGED_SECONDS = 100e-6
ROUNDS = 10


class Key(NamedTuple):
    name: str
    device: str
    variant: str
    parameters: str
    x: int

    def __str__(self) -> str:
        return " ".join(str(part) for part in self if part)


def points_of(path: Path) -> dict[Key, dict[str, Any]]:
    """The points that have figures."""
    return {
        Key(
            series["name"],
            series.get("device", ""),
            series.get("variant", ""),
            ",".join(f"{k}={v}" for k, v in sorted(series.get("parameters", {}).items())),
            point.get("x", 0),
        ): point
        for series in json.loads(path.read_bytes())["series"]
        for point in series["points"]
        if point["status"] == "ok"
    }


def compare_runs(first: Path, second: Path) -> bool:
    """Whether each point's two values agree, to within the two runs' spreads combined."""
    ours, theirs = points_of(first), points_of(second)
    shared = [key for key in ours if key in theirs]
    misses = within_own = 0
    for key in shared:
        a, b = ours[key], theirs[key]
        ratio = max(a["value"] / b["value"], b["value"] / a["value"])
        reach = [1 + point.get("spread", 0) for point in (a, b)]
        within_own += sum(ratio <= each for each in reach)
        if ratio > reach[0] * reach[1] or a.get("answers") != b.get("answers"):
            misses += 1
            print(f"{key}: {a['value']:.3g} and {b['value']:.3g}, {ratio:.2f} times apart")
    if not shared:
        print("the runs have no point in common")
        return False
    spread = statistics.median(ours[key].get("spread", 0) for key in shared)
    print(
        f"{len(shared) - misses} of {len(shared)} points overlap; the median spread is {spread:.0%}"
    )
    print(f"{within_own / 2 / len(shared):.1%} of values lie within the other run's spread alone")
    return not misses


def torch_task(key: Key) -> Callable[[], object] | None:
    """PyTorch's way to do a point's work, on the card of the same number."""
    import torch

    card = torch.device(key.device)
    if key.name == "matrix_product" and key.variant == "cuBLAS":
        torch.set_float32_matmul_precision("highest")
        a, b, c = (torch.randn(key.x, key.x, device=card) for _ in range(3))
        return lambda: torch.matmul(a, b.T, out=c)
    if not key.name.startswith("copy_"):
        return None
    on_card = torch.randint(256, (key.x,), dtype=torch.uint8, device=card)
    other = on_card.clone() if key.name == "copy_on_device" else on_card.cpu()
    if key.variant == "page-locked":
        other = other.pin_memory()
    target, source = (other, on_card) if key.name == "copy_to_host" else (on_card, other)
    return lambda: target.copy_(source, non_blocking=True)


def torch_seconds(task: Callable[[], object], card: str, count: int) -> Iterator[float]:
    """Times the task as trivet does: by the host's clock, until the stream has finished."""
    import torch

    stream = torch.cuda.current_stream(card)
    for _ in range(count):
        start = time.perf_counter()
        task()
        stream.synchronize()
        yield time.perf_counter() - start


def torch_medians(points: dict[Key, dict[str, Any]]) -> dict[Key, float]:
    """Times PyTorch in interleaved rounds, with as many calls as trivet, to warm caches alike."""
    on_cards = [key for key in points if key.device.startswith("cuda:")]
    tasks = {key: task for key in on_cards if (task := torch_task(key))}
    rounds: dict[Key, list[float]] = {key: [] for key in tasks}
    for _ in range(ROUNDS):
        for key, task in tasks.items():
            count = max(1, points[key]["samples"] // ROUNDS)
            seconds = list(torch_seconds(task, key.device, count))
            rounds[key].append(statistics.median(seconds))
    return {key: statistics.median(medians) for key, medians in rounds.items()}


def compare_with_torch(run: Path) -> bool:
    points = points_of(run)
    verdicts = []
    print(f"{'':48}{'trivet':>11}{'PyTorch':>11}{'ratio':>7}")
    for key, theirs in torch_medians(points).items():
        point = points[key]
        ratio = point["value"] / theirs
        verdict = ""
        if theirs >= JUDGED_SECONDS:
            verdicts.append(abs(ratio - 1) <= TOLERANCE)
            verdict = "agrees" if verdicts[-1] else "DIFFERS"
        print(
            f"{key!s:48}{point['value'] * 1e6:8.1f} us{theirs * 1e6:8.1f} us{ratio:7.2f} {verdict}"
        )
    print(f"{sum(verdicts)} of {len(verdicts)} agree within {TOLERANCE:.0%}")
    return bool(verdicts) and all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("runs").add_argument("files", type=Path, nargs=2)
    commands.add_parser("torch").add_argument("files", type=Path, nargs=1)
    asked = parser.parse_args()
    agree = (
        compare_runs(*asked.files) if asked.command == "runs" else compare_with_torch(*asked.files)
    )
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())

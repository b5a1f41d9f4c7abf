"""A lower bound on a run's time: bytes over measured bandwidth, or operations over peak rate.

Searching and scoring count as one int8 pass, and models as float32. The CPU's rates are from
peak.c. A GPU's are the best that PyTorch reaches, and one launch and wait is added.
"""

from collections.abc import Callable
from itertools import pairwise

from .work import Encode, Predict, Run, Search

# Takes a library, the name of one of its adapter's functions, and that function's arguments.
Rate = Callable[..., float]


def seconds(run: Run, rate: Rate, programs: str) -> float | None:
    work, side = run.work, run.side
    if isinstance(work, Encode):
        return None
    if isinstance(work, Predict):
        weights = sum(before * after for before, after in pairwise(work.widths))
        kind, resident, moved = "float32", 4 * weights, 4 * run.batch * work.widths[0]
    else:
        vectors = work.table if isinstance(work, Search) else work.agents
        weights = vectors.rows * vectors.dimension
        kind, resident, moved = "int8", weights, 4 * run.batch * vectors.dimension
    operations = 2 * weights * run.batch
    if side.backend == "cpu":
        size = max(resident, moved)
        bandwidth, peak = (
            rate("trivet", "peak", programs, side.threads, side.avx2, what) for what in (size, kind)
        )
        return max(size / bandwidth, operations / peak)
    return rate("torch", "round_trip") + max(
        rate("torch", "read_time", resident),
        operations / rate("torch", "peak", kind),
        moved / rate("torch", "upload_bandwidth"),
    )

"""Measurements of Trivet alone, with no peer. They run in a worker process."""

import tempfile
import time

import trivet

from . import data
from .sides import trivet_side
from .work import Run, Search


def first_answer(run: Run) -> float:
    """Milliseconds for the first call after loading, in a new process with no kernel cached."""
    with tempfile.TemporaryDirectory() as cache:
        runtime = trivet.Runtime(threads=run.side.threads, cache_directory=cache)
        with runtime:
            variant = trivet_side.variant(
                runtime, trivet_side.load(runtime, run.side, run.work), run
            )
            variant.inputs[...] = data.batches(run.work, run.batch)[0]
            start = time.perf_counter()
            variant.call()
            return (time.perf_counter() - start) * 1e3


def _stats_after(run: Run, calls: int) -> list[trivet.PoolStats]:
    """Returns a new runtime's pool statistics after each call."""
    with trivet_side.new_runtime(run.side) as runtime:
        variant = trivet_side.variant(runtime, trivet_side.load(runtime, run.side, run.work), run)
        runtime.warm_up()
        stats = []
        for call in range(calls):
            batches = data.batches(run.work, run.batch)
            variant.inputs[...] = batches[call % len(batches)]
            variant.call()
            stats.append(runtime.pool_stats())
        return stats


def table_memory(run: Run) -> float:
    """Table bytes over the allowance: 1.25 x float32, plus per row 64 bytes and a bit per tag."""
    assert isinstance(run.work, Search)
    table = run.work.table
    tags = len(data.ROW_TAGS) if run.work.tags else 0
    allowed = table.rows * (1.25 * 4 * table.dimension + 64 + tags / 8)
    stats = _stats_after(run, 1)[0]
    on_host = run.side.backend == "cpu"
    return (stats.resident_host_bytes if on_host else stats.resident_device_bytes) / allowed


def scratch(run: Run) -> float:
    """The pool's peak, in MiB."""
    return _stats_after(run, 1)[0].peak_bytes / 2**20


def pool_misses(run: Run) -> float:
    """Requests that kept memory did not serve, in 20 calls that follow 20 others."""
    stats = _stats_after(run, 40)
    before, after = stats[19], stats[-1]
    return (after.requests - after.reused) - (before.requests - before.reused)


def forward_from_c(_run: Run, programs: str) -> float:
    """Microseconds, as the median that forward.c prints."""
    return trivet_side.run_program(programs, "forward")

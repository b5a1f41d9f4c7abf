"""NumPy: one product on OpenBLAS's threads, or chunks on threads of our own."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from .. import data
from ..work import Floats, Route, Run, Search, Variant

VERSION = np.__version__
GROUP = 16
CHUNK_SCORES = 2**22

Top = tuple[Floats, NDArray[np.intp]]
_blas = ThreadpoolController().select(user_api="blas")
_pool = cache(ThreadPoolExecutor)


def _partition(scores: Floats, k: int) -> Top:
    if scores.shape[1] <= k:
        return scores, np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    ids = np.argpartition(scores, -k, axis=1)[:, -k:]
    return scores[np.arange(len(ids))[:, None], ids], ids


def _select(scores: Floats, k: int) -> Top:
    """The best k, in any order. They lie in the k groups with the best maxima."""
    batch, count = scores.shape
    groups = count // GROUP
    if groups < 8 * k or scores.size < 50_000:
        return _partition(scores, k)
    maxima = scores[:, : groups * GROUP].reshape(batch, GROUP, groups).max(axis=1)
    members = _partition(maxima, k)[1][:, :, None] + np.arange(GROUP) * groups
    rest = np.broadcast_to(np.arange(groups * GROUP, count), (batch, count % GROUP))
    ids = np.concatenate([members.reshape(batch, -1), rest], axis=1)
    rows = np.arange(batch)[:, None]
    best, at = _partition(scores[rows, ids], k)
    return best, ids[rows, at]


def _ranked(scores: Floats, ids: NDArray[np.intp], k: int) -> Top:
    order = np.arange(len(ids))[:, None], np.argsort(-scores, axis=1)[:, :k]
    return scores[order], ids[order]


def _spread(part: Callable[[slice], Top], count: int, most: int, threads: int) -> list[Top]:
    """Runs `part` on equal slices of at most `most` rows, evenly over threads, with serial BLAS."""
    parts = min(count, -(-count // (most * threads)) * threads)
    slices = [slice(count * at // parts, count * (at + 1) // parts) for at in range(parts)]
    with _blas.limit(limits=1):
        return list(_pool(threads).map(part, slices))


def _search(work: Search, run: Run) -> Iterator[Variant]:
    table, k = data.table(work.table), work.k
    queries = np.empty((run.batch, table.shape[1]), np.float32)
    products = np.empty((run.batch, len(table)), np.float32)
    yield Variant(
        "whole", queries, lambda: _ranked(*_select(np.matmul(queries, table.T, out=products), k), k)
    )

    def part(rows: slice) -> Top:
        scores, ids = _select(queries @ table[rows].T, k)
        return scores, ids + rows.start

    def in_chunks(most_rows: int) -> Top:
        parts = _spread(part, len(table), most_rows, run.side.threads)
        scores, ids = (np.concatenate(column, axis=1) for column in zip(*parts, strict=True))
        best, at = _partition(scores, k)
        return _ranked(best, np.take_along_axis(ids, at, axis=1), k)

    for most_rows in {
        min(len(table), max(1, scores // run.batch)) for scores in (CHUNK_SCORES, 8 * CHUNK_SCORES)
    }:
        yield Variant(f"chunks of up to {most_rows} rows", queries, partial(in_chunks, most_rows))


def _route(work: Route, run: Run) -> Iterator[Variant]:
    agents, k = data.roster(work), work.k
    tasks = np.empty((run.batch, work.agents.dimension), np.float32)
    required = data.required_tags(work, run.batch)
    barrier = np.where(agents.has_tag, 0, -np.inf).astype(np.float32)

    def part(rows: slice) -> Top:
        scores = tasks[rows] @ agents.vectors.T
        scores += barrier[required[rows]]
        scores += agents.attributes @ agents.weights
        return _ranked(*_select(scores, k), k)

    def in_chunks() -> Top:
        scores, ids = zip(*_spread(part, run.batch, 256, run.side.threads), strict=True)
        return np.concatenate(scores), np.concatenate(ids)

    yield Variant("whole", tasks, partial(part, slice(None)))
    yield Variant("chunks of tasks", tasks, in_chunks)


def variants(run: Run) -> Iterator[Variant]:
    if isinstance(run.work, Route):
        return _route(run.work, run)
    assert isinstance(run.work, Search)
    return _search(run.work, run)

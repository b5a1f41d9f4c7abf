"""Tables of vectors, and exact search."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import _ids
from ._arguments._records import row_count
from ._filter import Filter, Filters, table_forms
from ._resource import Resource
from ._results import SearchResult
from ._snapshot import Saveable, Snapshot
from ._types import Answer, Floats, Integers, Metric, Names, Ticket


class Table(Saveable):
    """Made by Runtime.table. Its length is its number of rows."""

    def __init__(
        self,
        runtime: Resource,
        handle: _native.Handle,
        dimension: int,
        metric: Metric,
        storage: str,
    ) -> None:
        self._runtime = runtime
        self._handle = handle
        self.dimension = dimension
        self.metric = metric
        self.storage = np.dtype(storage)

    def __len__(self) -> int:
        return _native.table_row_count(self._handle)

    def __contains__(self, id: object) -> bool:
        """Whether a row has this id."""
        if not isinstance(id, int | np.integer) or not 0 <= int(id) < 2**63:
            return False
        return _native.table_has_id(self._handle, [int(id)])

    @property
    def ids(self) -> Integers:
        """A new array of the rows' ids, in ascending order."""
        ids, count = _native.table_list_ids(self._handle)
        return np.sort(ids[0, :count]).view(np.int64)

    def __repr__(self) -> str:
        return f"<trivet.Table of dimension {self.dimension}, {self.metric}, {self.storage}>"

    def insert(
        self,
        vectors: ArrayLike,
        *,
        ids: ArrayLike | None = None,
        tags: Iterable[Names] | None = None,
    ) -> Integers:
        """Inserts all the rows or none, with an integer id and a list of tags for each.

        Without `ids`, numbering continues after the highest id so far, or starts at 0. Returns
        their ids.
        """
        numbers = None if ids is None else _ids.row_numbers(ids)
        first, count = _native.table_insert(self._handle, vectors, numbers, tags)
        if numbers is None:
            numbers = np.arange(count, dtype=np.uint64) + np.uint64(first)
        return numbers.view(np.int64)

    def update(
        self,
        ids: ArrayLike,
        vectors: ArrayLike | None = None,
        *,
        tags: Iterable[Names] | None = None,
    ) -> None:
        """Gives these rows new vectors, new lists of tags or both: all of them or none."""
        _native.table_update(self._handle, _ids.row_numbers(ids), vectors, tags)

    def remove(self, ids: ArrayLike) -> int:
        """Removes the rows with these ids, and returns how many. Other ids are ignored."""
        given = np.asarray(ids)
        # Results are padded with -1, and callers pass them straight back to remove.
        return _native.table_remove(self._handle, _ids.row_numbers(given[given != -1]))

    def snapshot(self) -> Snapshot:
        """Copies the table's current state."""
        return Snapshot._of(_native.table_snapshot(self._handle))

    def search(
        self,
        queries: ArrayLike,
        k: int = 10,
        *,
        filter: Filters = None,
        out: tuple[Floats, Integers] | None = None,
        pooled: bool = False,
    ) -> SearchResult:
        """Each query's k nearest rows, with ties going to the lower id.

        Cosines and dot products come highest first, and Euclidean distances lowest first.
        One vector is a batch of one. `filter` is a Filter, or a list with one for each query.
        """
        return SearchResult(self._search(queries, k, filter, out, pooled, None))

    def _search(
        self,
        queries: ArrayLike,
        k: int,
        filter: Filters,
        out: tuple[Floats, Integers] | None,
        pooled: bool,
        ticket: Ticket | None,
    ) -> Answer:
        if filter is None:
            filters = None
        elif isinstance(filter, Filter):
            filters = filter._table_form()
        else:
            queries = np.asarray(queries)
            filters = table_forms(filter, row_count(queries))
        target = self._runtime._handle if pooled and out is None else out
        return _native.table_search(self._handle, queries, k, filters, target, ticket)

    def has_tag(self, tag: str) -> bool:
        """Whether any row has the tag."""
        return _native.table_has_tag(self._handle, tag)

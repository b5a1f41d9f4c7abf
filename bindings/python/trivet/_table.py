"""Tables of vectors or texts, and exact search."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arguments import _columns, _ids, _records
from ._arguments._texts import told_apart
from ._encoder._collection import Collection, Encoders, EncoderSource
from ._errors import ArgumentError, WrongTypeError
from ._filter import Filter, Filters, compiled_filters, row_count
from ._results import SearchResult
from ._snapshot import Snapshot
from ._types import EncoderInfo, Floats, Id, Ids, Integers, Metric, Names, Record, Texts

Rows = ArrayLike | Texts
RowIds = ArrayLike | Iterable[Id | None]
RowNames = Iterable[str | None]


def _listed(ids: RowIds) -> tuple[Any, ...]:
    """As _ids.listed, and flattens nested lists, such as a result's ids."""
    return _ids.listed(np.array(ids, object) if isinstance(ids, list | tuple) else ids)


def _labels(
    ids: tuple[Any, ...] | None, names: RowNames | None, tags: Iterable[Names] | None
) -> tuple[Any, Any, Any]:
    """Returns the rows' labels as the extension takes them."""
    if names is None and tags is None:  # spares a hot call the rest
        return ids, None, None
    return ids, _columns.items(names), _columns.items(tags)


def read_queries(given: Rows, filter: Filters) -> tuple[Any, tuple[str, ...] | None, object]:
    """Returns the vectors, the texts and their filters as the extension takes them."""
    is_floats = type(given) is np.ndarray and given.dtype.kind == "f"  # spares a hot call the rest
    vectors, texts = (given, None) if is_floats else told_apart(given, "queries")
    if filter is None:
        return vectors, texts, None
    if isinstance(filter, Filter):
        return vectors, texts, filter._compiled
    if texts:
        return None, texts, compiled_filters(filter, len(texts))
    array = _columns.as_array(vectors, "queries")
    return array, None, compiled_filters(filter, row_count(array))


class Table(Collection):
    """Made by Runtime.table. Its length is its number of rows."""

    def __init__(
        self,
        encoders: Encoders,
        handle: _native.Handle,
        dimension: int,
        metric: Metric,
        storage: str,
        origin: EncoderInfo | None,
    ) -> None:
        super().__init__(encoders, handle, origin, _native.table_set_encoder)
        self.dimension = dimension
        self.metric = metric
        self.storage = np.dtype(storage)

    def __len__(self) -> int:
        return _native.table_row_count(self._handle)

    def __contains__(self, id: object) -> bool:
        """Whether a row has this id."""
        try:
            return _native.table_has_id(self._handle, [_ids.plain(id)])
        except WrongTypeError:
            return False

    @property
    def ids(self) -> Ids:
        """A new array of the rows' ids: int64 in ascending order, or objects in order of ties."""
        ids = _native.table_ids(self._handle)
        return ids if ids.dtype == object else np.sort(ids)

    def __repr__(self) -> str:
        return f"<trivet.Table of dimension {self.dimension}, {self.metric}, {self.storage}>"

    def insert(
        self,
        vectors: Rows,
        *,
        ids: RowIds | None = None,
        names: RowNames | None = None,
        tags: Iterable[Names] | None = None,
    ) -> Ids:
        """Inserts all the rows or none, with an id, a name and a list of tags for each.

        The rows are vectors or texts. Without `ids`, numbering continues after the highest id so
        far, or starts at 0. Returns their ids.
        """
        given = None if ids is None else _listed(ids)
        rows, labels = self._rows(vectors), _labels(given, names, tags)
        first, count, fit, verdicts = _native.table_insert(self._handle, *rows, labels, False)
        self._warn(verdicts, "row")
        if given is None:
            return np.arange(count, dtype=np.int64) + first
        return np.array(given, np.int64 if fit else object)

    def upsert(
        self,
        vectors: Rows,
        *,
        ids: RowIds,
        names: RowNames | None = None,
        tags: Iterable[Names] | None = None,
    ) -> None:
        """As `insert`, but a row whose id is in use replaces that row's vector, name and tags."""
        rows, labels = self._rows(vectors), _labels(_listed(ids), names, tags)
        self._warn(_native.table_insert(self._handle, *rows, labels, True)[3], "row")

    def update(
        self,
        ids: RowIds,
        vectors: Rows | None = None,
        *,
        names: RowNames | None = None,
        tags: Iterable[Names] | None = None,
    ) -> None:
        """Gives these rows new vectors or texts, names or lists of tags: all of them or none."""
        given, rows = _listed(ids), self._rows(vectors)
        verdicts = _native.table_update(
            self._handle, len(given), *rows, _labels(given, names, tags)
        )
        self._warn(verdicts, "row")

    def _rows(self, given: Rows | None) -> tuple[Any, tuple[str, ...] | None]:
        vectors, texts = told_apart(given, "vectors")
        if texts:
            self._load_encoder()
        return vectors, texts

    def remove(self, ids: RowIds) -> int:
        """Removes the rows with these ids, and returns how many. Other ids are ignored."""
        return _native.table_remove(self._handle, _listed(ids))

    def snapshot(self) -> Snapshot:
        """Copies the table's current state."""
        return Snapshot._of(_native.table_snapshot(self._handle))

    def search(
        self,
        queries: Rows,
        k: int = 10,
        *,
        filter: Filters = None,
        out: tuple[Floats, Integers] | None = None,
        pooled: bool = False,
    ) -> SearchResult:
        """Each query's k nearest rows, with ties going to the lower integer id, or the earlier row.

        Cosines and dot products come highest first, and Euclidean distances lowest first.
        One vector or str is a batch of one. `filter` is a Filter, or a list with one for each.
        """
        vectors, texts, filters = read_queries(queries, filter)
        if texts:
            self._load_encoder()
        target = self._runtime._handle if pooled and out is None else out
        answer = _native.table_search(self._handle, vectors, texts, k, filters, target, None)
        if texts:
            self._warn(answer[7], "query")
        return SearchResult(answer)

    def has_tag(self, tag: str) -> bool:
        """Whether any row has the tag."""
        return _native.table_has_tag(self._handle, tag)


def make_table(
    encoders: Encoders,
    rows: Rows | Sequence[Record] | None,
    labels: tuple[RowIds | None, RowNames | None, Iterable[Names] | None],
    dimension: int | None,
    expected_rows: int,
    metric: Metric,
    storage: DTypeLike,
    encoder: EncoderSource | None,
) -> Table:
    """As Runtime.table. The labels are the ids, the names and the tags."""
    given: Any = [] if rows is None else rows
    lines = None
    if isinstance(given, list | tuple) and given and isinstance(given[0], Mapping):
        if any(column is not None for column in labels):
            raise ArgumentError("rows that are dicts have their own ids, names and tags")
        lines, count = _records.as_text(given, "row"), len(given)
        are_texts = _records.has_texts(given) and not any(map(_records.has_embedding, given))
    else:
        vectors, texts = told_apart(given, "vectors")
        given, are_texts = texts or _columns.as_array(vectors, "vectors"), bool(texts)
        count = len(given) if texts or given.ndim == 2 else 0
        if dimension is None and encoder is None and not texts:
            if given.shape in ((), (0,)):
                raise ArgumentError("a table needs a matrix of vectors, texts, or a dimension")
            dimension = given.shape[-1]
    texts_only = are_texts and encoder is None
    chosen = encoders.default() if texts_only else encoders.named(encoder)
    shape = dimension, max(expected_rows, count), metric, storage
    made, verdicts = _native.table_create(
        encoders.runtime._handle, lines, *shape, chosen._handle if chosen else None, texts_only
    )
    table = Table(encoders, *made)
    table._encoder = chosen
    table._warn(verdicts, "row")
    if lines is None:
        ids, names, tags = labels
        table.insert(given, ids=ids, names=names, tags=tags)
    return table

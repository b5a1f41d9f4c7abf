"""Tables of vectors or texts, and exact search."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arguments import _columns, _ids, _records
from ._arguments._texts import told_apart
from ._encoder._collection import Collection, Encoders, EncoderSource
from ._errors import ArgumentError, FormatError, WrongTypeError
from ._files._contents import ReadRows, rows_of_file, rows_of_source
from ._files._faults import blaming
from ._files._file import AnyFile, File, as_file, file_named_by
from ._files._saved import refuse_saved
from ._filter import Filter, Filters, compiled_filters, row_count
from ._results import SearchResult
from ._snapshot import Snapshot
from ._types import EncoderInfo, Floats, Id, Ids, Integers, Metric, Names, Record, Texts, Verdicts

Rows = ArrayLike | Texts | AnyFile
RowIds = ArrayLike | Iterable[Id | None]
RowNames = Iterable[str | None]
Labels = tuple[RowIds | None, RowNames | None, Iterable[Names] | None]  # ids, names and tags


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


def read_queries(table: "Table", given: Rows, filter: Filters) -> tuple[Any, Any, object]:
    """Returns the vectors, the texts and their filters as the extension takes them."""
    if type(given) is np.ndarray and given.dtype.kind == "f":  # spares a hot call the rest
        vectors, texts = given, None
    elif file := as_file(given):
        vectors, texts = rows_of_file(file, table._handle, reads_ids=False).inputs
    else:
        vectors, texts = told_apart(given, "queries")
    if filter is None:
        return vectors, texts, None
    if isinstance(filter, Filter):
        return vectors, texts, filter._compiled
    if texts:
        return vectors, texts, compiled_filters(filter, len(texts))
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

        The rows are vectors, texts or a file. Without `ids`, numbering continues after the highest
        id so far, or starts at 0, unless a file gives the ids. Returns their ids.
        """
        if file := as_file(vectors):
            return self._write_file(file, (ids, names, tags), replaces=False)
        given = None if ids is None else _listed(ids)
        rows, labels = self._rows(vectors), _labels(given, names, tags)
        return self._written(given, *_native.table_insert(self._handle, *rows, labels, False))

    def upsert(
        self,
        vectors: Rows,
        *,
        ids: RowIds | None = None,
        names: RowNames | None = None,
        tags: Iterable[Names] | None = None,
    ) -> None:
        """As `insert`, but a row whose id is in use replaces that row's vector, name and tags."""
        if file := as_file(vectors):
            self._write_file(file, (ids, names, tags), replaces=True)
            return
        if ids is None:
            raise WrongTypeError("upsert needs ids=, or a file that has ids")
        rows, labels = self._rows(vectors), _labels(_listed(ids), names, tags)
        self._warn(_native.table_insert(self._handle, *rows, labels, True)[3], "row")

    def _written(
        self, ids: tuple[Any, ...] | None, first: int, count: int, fit: bool, verdicts: Verdicts
    ) -> Ids:
        """Warns of the texts of an insert, and returns its rows' ids."""
        self._warn(verdicts, "row")
        if ids is None:
            return np.arange(count, dtype=np.int64) + first
        return np.array(ids, np.int64 if fit else object)

    def _write_file(self, file: File, labels: Labels, *, replaces: bool) -> Ids:
        _refuse_saved_rows(file)
        rows = rows_of_file(file, self._handle, reads_ids=labels[0] is None)
        return self._write_rows(rows, labels, replaces=replaces)

    def _write_rows(self, rows: ReadRows, labels: Labels, *, replaces: bool = False) -> Ids:
        """Writes rows that the library has read. With their own ids, they tie in that order."""
        ids, names, tags = labels
        if rows.labels is None:
            columns = _labels(None if ids is None else _listed(ids), names, tags)
        elif names is None and tags is None:
            columns = rows.labels
        else:
            raise ArgumentError(f"{rows.name} has its own labels; to replace them, give ids= too")
        if replaces and columns[0] is None:
            raise ArgumentError(f"upsert needs ids=, since {rows.name} gives none")
        if rows.texts:
            self._load_encoder()
        verdicts = np.zeros(len(rows.texts), np.intc)
        by_id = rows.labels is None or columns[0] is None
        with blaming(rows.name, verdicts, rows.lines):
            written = _native.table_insert(
                self._handle, *rows.inputs, columns, replaces, by_id, verdicts
            )
        return self._written(columns[0], *written)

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
        vectors, texts, filters = read_queries(self, queries, filter)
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


def _refuse_saved_rows(file: File) -> None:
    """A saved table is more than its vectors, so they are read alone only if they are named."""
    if file.vector_key is None:
        refuse_saved(file)


def _read_rows(given: Any, labels: Labels, encoder: _native.Handle | None) -> ReadRows | None:
    """Reads a new table's rows if they are a file or dicts."""
    if file := file_named_by(given) if isinstance(given, str) else as_file(given):
        _refuse_saved_rows(file)
        return rows_of_file(file, None, encoder, reads_ids=labels[0] is None)
    records = [given] if isinstance(given, Mapping) else given
    if not (isinstance(records, list | tuple) and records and isinstance(records[0], Mapping)):
        return None
    if any(column is not None for column in labels):
        raise ArgumentError("rows that are dicts have their own ids, names and tags")
    return rows_of_source(_records.as_source(records, "row"), None, encoder, reads_ids=True)


def make_table(
    encoders: Encoders,
    source: Rows | Record | Sequence[Record] | None,
    labels: Labels,
    dimension: int | None,
    expected_rows: int,
    metric: Metric,
    storage: DTypeLike,
    encoder: EncoderSource | None,
) -> Table:
    """As Runtime.table."""
    given: Any = [] if source is None else source
    named = encoders.named(encoder)
    rows = _read_rows(given, labels, named._handle if named else None)
    if rows:
        count, texts_only = rows.length, rows.needs_default_encoder
        if dimension is None and not texts_only:
            dimension = rows.vectors.shape[1]
            if not dimension and rows.name:
                raise FormatError(f"{rows.name}: has no vectors")
    else:
        vectors, texts = told_apart(given, "vectors")
        given, texts_only = (
            texts or _columns.as_array(vectors, "vectors"),
            bool(texts and not named),
        )
        count = len(given) if texts or given.ndim == 2 else 0
        if dimension is None and not named and not texts:
            if given.shape in ((), (0,)):
                raise ArgumentError("a table needs a matrix of vectors, texts, or a dimension")
            dimension = given.shape[-1]
    chosen = encoders.default() if texts_only else named
    shape = dimension, max(expected_rows, count), metric, storage
    made = _native.table_create(
        encoders.runtime._handle, *shape, chosen._handle if chosen else None, texts_only
    )
    table = Table(encoders, *made)
    table._encoder = chosen
    if rows:
        table._write_rows(rows, labels)
    else:
        ids, names, tags = labels
        table.insert(given, ids=ids, names=names, tags=tags)
    return table

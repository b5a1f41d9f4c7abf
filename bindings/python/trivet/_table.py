"""Tables of vectors or texts, and exact search."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import _columns, _ids
from ._arguments._attributes import Attributes, columns_of
from ._arguments._texts import told_apart
from ._encoder._collection import Collection, Encoders
from ._errors import ArgumentError, WrongTypeError
from ._files._contents import ReadRows, rows_of_file
from ._files._faults import blaming
from ._files._file import AnyFile, File, as_file
from ._files._saved import refuse_saved
from ._filter import Filter, Filters, compiled_filters, row_count
from ._results import SearchResult
from ._snapshot import Snapshot
from ._types import (
    AttributeColumns,
    EncoderInfo,
    Floats,
    Id,
    Ids,
    Integers,
    Metric,
    Names,
    Path,
    Texts,
    Verdicts,
)

Rows = ArrayLike | Texts | AnyFile
RowIds = ArrayLike | Iterable[Id | None]
RowNames = Iterable[str | None]


class Labels(NamedTuple):
    """What the caller gave for the rows, besides their vectors."""

    ids: RowIds | None
    names: RowNames | None
    tags: Iterable[Names] | None
    attributes: AttributeColumns


def _listed(ids: RowIds) -> tuple[Any, ...]:
    """As _ids.listed, and flattens nested lists, such as a result's ids."""
    return _ids.listed(np.array(ids, object) if isinstance(ids, list | tuple) else ids)


def _labels(
    ids: tuple[Any, ...] | None,
    names: RowNames | None,
    tags: Iterable[Names] | None,
    attributes: Attributes | None,
) -> tuple[Any, Any, Any, Any]:
    """Returns the rows' labels as the extension takes them."""
    if names is None and tags is None and attributes is None:  # spares a hot call the rest
        return ids, None, None, None
    return ids, _columns.items(names), _columns.items(tags), columns_of(attributes).items()


def labels_for(rows: ReadRows, given: Labels) -> tuple[tuple[Any, Any, Any, Any], bool]:
    """Returns the labels of rows that the library has read, and whether those may tie by id.

    Rows that have their own ids tie in their order.
    """
    if rows.labels is None:
        return _labels(None if given.ids is None else _listed(given.ids), *given[1:]), True
    if given.names is not None or given.tags is not None:
        raise ArgumentError(f"{rows.name} has its own labels; to replace them, give ids= too")
    ids, names, tags, attributes = rows.labels
    return (ids, names, tags, (attributes | given.attributes).items()), ids is None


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
        attributes: tuple[str, ...],
        origin: EncoderInfo | None,
    ) -> None:
        super().__init__(encoders, handle, origin, _native.table_set_encoder)
        self.dimension = dimension
        self.metric = metric
        self.storage = np.dtype(storage)
        self.attributes = attributes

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
        attributes: Attributes | None = None,
    ) -> Ids:
        """Inserts all the rows or none, with an id, a name and a list of tags for each.

        The rows are vectors, texts or a file. Without `ids`, numbering continues after the highest
        id so far, or starts at 0, unless a file gives the ids. `attributes` maps some of the
        table's to a number or None for each row. Returns their ids.
        """
        if file := as_file(vectors):
            from_caller = Labels(ids, names, tags, columns_of(attributes))
            return self._write_file(file, from_caller, replaces=False)
        given = None if ids is None else _listed(ids)
        rows, labels = self._rows(vectors), _labels(given, names, tags, attributes)
        return self._written(given, *_native.table_insert(self._handle, *rows, labels, False))

    def upsert(
        self,
        vectors: Rows,
        *,
        ids: RowIds | None = None,
        names: RowNames | None = None,
        tags: Iterable[Names] | None = None,
        attributes: Attributes | None = None,
    ) -> None:
        """As `insert`, but a row whose id is in use replaces all of that row."""
        if file := as_file(vectors):
            self._write_file(file, Labels(ids, names, tags, columns_of(attributes)), replaces=True)
            return
        if ids is None:
            raise WrongTypeError("upsert needs ids=, or a file that has ids")
        rows, labels = self._rows(vectors), _labels(_listed(ids), names, tags, attributes)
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
        refuse_saved_rows(file)
        rows = rows_of_file(file, self._handle, reads_ids=labels.ids is None)
        return self._write_rows(rows, labels, replaces=replaces)

    def _write_rows(self, rows: ReadRows, labels: Labels, *, replaces: bool = False) -> Ids:
        """Writes rows that the library has read."""
        columns, by_id = labels_for(rows, labels)
        if replaces and columns[0] is None:
            raise ArgumentError(f"upsert needs ids=, since {rows.name} gives none")
        if rows.texts:
            self._load_encoder()
        verdicts = np.zeros(len(rows.texts), np.intc)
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
        attributes: Attributes | None = None,
    ) -> None:
        """Gives these rows new vectors or texts, names, tags or attributes: all of them or none.

        Attributes that are not named are kept, and None unsets one.
        """
        given, rows = _listed(ids), self._rows(vectors)
        verdicts = _native.table_update(
            self._handle, len(given), *rows, _labels(given, names, tags, attributes)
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

    def save(self, path: Path) -> None:
        """Writes safetensors. The path keeps its old content until the new is whole."""
        _native.table_save(self._handle, os.fsencode(path))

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


def refuse_saved_rows(file: File) -> None:
    """A saved table is more than its vectors, so they are read alone only if they are named."""
    if file.vector_key is None:
        refuse_saved(file)

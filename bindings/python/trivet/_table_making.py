"""Makes a table of its first rows."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import DTypeLike

from . import _native
from ._arguments import _columns, _records
from ._arguments._texts import told_apart
from ._encoder._collection import Encoders, EncoderSource
from ._errors import ArgumentError, Error, FormatError
from ._files._contents import ReadRows, rows_of_file, rows_of_source
from ._files._file import File, as_file, file_named_by
from ._table import Labels, Rows, Table, labels_for, refuse_saved_rows
from ._types import Metric, Record


def _read_dicts(
    given: Any, labels: Labels, attributes: list[str], encoder: _native.Handle | None
) -> ReadRows | None:
    """Returns None if the rows are not dicts."""
    records = [given] if isinstance(given, Mapping) else given
    if not (isinstance(records, list | tuple) and records and isinstance(records[0], Mapping)):
        return None
    if any(column is not None for column in (labels.ids, labels.names, labels.tags)):
        raise ArgumentError("rows that are dicts have their own ids, names and tags")
    source = _records.as_source(records, "row")
    return rows_of_source(source, None, encoder, reads_ids=True, attributes=attributes)


def _can_be_read_twice(file: File) -> bool:
    return all(
        path is None or (not isinstance(path, int) and os.path.isfile(path))
        for path in (file.path, file.meta)
    )


def _lasting(column: Any) -> Any:
    return list(column) if isinstance(column, Iterator) else column


def make_table(
    encoders: Encoders,
    source: Rows | Record | Sequence[Record] | None,
    labels: Labels,
    attributes: list[str],
    dimension: int | None,
    expected_rows: int,
    metric: Metric,
    storage: DTypeLike,
    encoder: EncoderSource | None,
) -> Table:
    """As Runtime.table. `attributes` are those that were given as names alone."""
    given: Any = [] if source is None else source
    named = encoders.named(encoder)
    handle = named._handle if named else None

    def create(width: int | None, count: int, texts_only: bool, found: Mapping[str, Any]) -> Table:
        chosen = encoders.default() if texts_only else named
        others = [name for name in {**found, **labels.attributes} if name not in attributes]
        shape = width, max(expected_rows, count), metric, storage, attributes + others
        made = _native.table_create(
            encoders.runtime._handle, *shape, chosen._handle if chosen else None, texts_only
        )
        table = Table(encoders, *made)
        table._encoder = chosen
        return table

    def create_for(rows: ReadRows) -> Table:
        width = dimension
        if width is None and not rows.needs_default_encoder:
            width = rows.vectors.shape[1]
            if not width and rows.name:
                raise FormatError(f"{rows.name}: has no vectors")
        found = rows.labels[3] if rows.labels else {}
        return create(width, rows.length, rows.needs_default_encoder, found)

    rows: ReadRows | None
    if file := file_named_by(given) if isinstance(given, str) else as_file(given):
        refuse_saved_rows(file)
        labels = Labels(*map(_lasting, labels))
        options: dict[str, Any] = {"reads_ids": labels.ids is None, "attributes": attributes}
        rows = rows_of_file(file, None, handle, may_leave=_can_be_read_twice(file), **options)
        if rows.unread:
            table = create_for(rows)
            try:
                _native.table_fill(table._handle, rows.unread, *labels_for(rows, labels))
            except Error:
                # That message counts rows within a batch. One insert of them all names the file's.
                table.close()
                rows = rows_of_file(file, None, handle, **options)
            else:
                return table
    else:
        rows = _read_dicts(given, labels, attributes, handle)
    if rows:
        table = create_for(rows)
        table._write_rows(rows, labels)
        return table
    vectors, texts = told_apart(given, "vectors")
    given = texts or _columns.as_array(vectors, "vectors")
    width = dimension
    if width is None and not named and not texts:
        if given.shape in ((), (0,)):
            raise ArgumentError("a table needs a matrix of vectors, texts, or a dimension")
        width = given.shape[-1]
    count = len(given) if texts or given.ndim == 2 else 0
    table = create(width, count, bool(texts and not named), {})
    table.insert(given, **labels._asdict())
    return table

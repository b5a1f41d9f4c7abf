"""Reads all the rows, vectors, texts or agents of a source."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import FormatError
from .._types import Lines, RowLabels, Verdicts
from ._file import KEY_OPTIONS, File
from ._source import Source, opened, source_of


class ReadRows(NamedTuple):
    name: str  # of the file; empty for dicts
    vectors: NDArray[Any]  # with no rows if all are texts, and zeros for each text among vectors
    texts: tuple[str | None, ...]  # empty if all are vectors, and None for each vector among texts
    labels: RowLabels | None
    lines: Lines  # empty for a binary file
    needs_default_encoder: bool
    found_keys: bytes  # a flag for each of KEY_OPTIONS
    unread: _native.Handle | None  # the reader of vectors of which `vectors` has only the shape
    source: Source | bytes  # which that reader needs

    @property
    def length(self) -> int:
        return len(self.texts) or len(self.vectors)

    @property
    def inputs(self) -> tuple[Any, Any]:
        """The vectors and the texts, as the extension takes them."""
        return None if self.texts and not len(self.vectors) else self.vectors, self.texts or None


class ReadAgents(NamedTuple):
    agents: object  # a capsule, which owns all that was read
    length: int
    verdicts: Verdicts  # of each text, once the agents have been written
    lines: Lines  # of each text


def widened(rows: NDArray[Any]) -> NDArray[Any]:
    """The extension gives bfloat16 as its bits, which are the top half of a float32."""
    return (rows.astype(np.uint32) << 16).view(np.float32) if rows.dtype == np.uint16 else rows


def rows_of_source(
    source: Source | bytes,
    table: _native.Handle | None = None,
    encoder: _native.Handle | None = None,
    *,
    reads_ids: bool,
    attributes: Sequence[str] = (),
    may_leave: bool = False,
) -> ReadRows:
    """Reads rows for a table, or for a new one with this encoder or else the default one.

    `attributes` are a new table's. With `may_leave`, a binary file's vectors are left `unread`.
    """
    is_file, name, takes_texts = False, "", True
    if isinstance(source, Source):
        is_file, name, takes_texts = bool(source.file), source.name, source.takes_texts
    read = _native.rows_read(
        source, is_file, table, encoder, takes_texts, reads_ids, attributes, may_leave
    )
    rows = ReadRows(name, widened(read[0]), *read[1:], source)
    _check_count(rows, rows.labels, name)
    return rows


def _check_count(rows: ReadRows, labels: RowLabels | None, name: str) -> None:
    count = len(labels[1]) if labels else rows.length
    if count > rows.length:
        raise FormatError(f"{name}: has too many records: {rows.name} has only {rows.length} rows")
    if count < rows.length:
        raise FormatError(f"{name}: describes {count} rows, but {rows.name} has {rows.length}")


def rows_of_file(
    file: File,
    table: _native.Handle | None = None,
    encoder: _native.Handle | None = None,
    *,
    reads_ids: bool,
    attributes: Sequence[str] = (),
    may_leave: bool = False,
) -> ReadRows:
    """As rows_of_source. The key options serve both the file and its `meta`."""
    meta = file.meta if reads_ids else None
    own = file if meta is None else replace(file, meta=None)
    # A reader that outlasts this call must open the file for itself.
    may_leave = may_leave and own.meta is None
    with nullcontext(source_of(own)) if may_leave else opened(own) as source:
        if meta is not None:
            source.optional = KEY_OPTIONS
        rows = rows_of_source(
            source,
            table,
            encoder,
            reads_ids=reads_ids and meta is None,
            attributes=attributes,
            may_leave=may_leave,
        )
    if meta is None:
        return rows
    with opened(replace(file, path=meta, meta=None)) as source:
        source.optional = tuple(compress(KEY_OPTIONS, rows.found_keys))
        labels = _native.labels_read(source, rows.length + 1, table, attributes) or ((), (), (), {})
    _check_count(rows, labels, source.name)
    return rows._replace(labels=labels)


def read_vectors(file: File) -> NDArray[Any]:
    with opened(file) as source:
        source.takes_texts = False
        rows = rows_of_source(source, reads_ids=False)
    if not rows.vectors.shape[1]:
        raise FormatError(f"{rows.name}: has no vectors")
    return rows.vectors


def read_texts(file: File) -> tuple[str, ...]:
    with opened(file) as source:
        return _native.texts_read(source)

"""Arrow columns of numbers, or of lists of them, as NumPy arrays. It needs no Arrow library."""

import json
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .. import _native
from .._errors import WrongTypeError
from .._types import ArrowChunk, Flags, Integers
from . import _rows


def is_arrow(given: object) -> bool:
    return hasattr(given, "__arrow_c_array__") or hasattr(given, "__arrow_c_stream__")


def _first(flags: Flags | None) -> int | None:
    """Returns the flat index of the first flag that is true."""
    return int(flags.argmax()) if flags is not None and flags.any() else None


def _gathered(items: NDArray[Any], starts: Integers, width: int) -> NDArray[Any]:
    """Returns `width` items from each start, as a view if the rows follow one another."""
    if (np.diff(starts) == width).all():
        return items[starts[0] : starts[0] + len(starts) * width].reshape(len(starts), width)
    return sliding_window_view(items, width)[starts]


def _vector(chunks: list[ArrowChunk], name: str) -> list[NDArray[Any]]:
    parts, before = [], 0
    for ((nulls, numbers),) in chunks:
        if (at := _first(nulls)) is not None:
            raise _rows.not_a_number(name, 0, before + at, None)
        parts.append(numbers)
        before += len(numbers)
    return parts


def _matrices(chunks: list[ArrowChunk], name: str) -> list[NDArray[Any]]:
    parts, before = [], 0
    width = int(chunks[0][0][2][0])
    for (null_rows, starts, sizes), (nulls, numbers) in chunks:
        if (row := _first(null_rows)) is not None:
            raise _rows.missing(name, before + row)
        if (row := _first(sizes != width)) is not None:
            raise _rows.other_length(name, before + row, sizes[row], width)
        if nulls is not None and (at := _first(_gathered(nulls, starts, width))) is not None:
            raise _rows.not_a_number(name, before + at // width, at % width, None)
        parts.append(_gathered(numbers, starts, width))
        before += len(starts)
    return parts


class ArrowColumn(NamedTuple):
    """What the extension's arrow_read gives. It leaves out empty chunks."""

    fixed_size: int  # of each list, or 0
    metadata: dict[bytes, bytes]
    chunks: list[ArrowChunk]

    @classmethod
    def read(cls, given: object) -> Self | None:
        """Returns None for anything else, such as a column of strings."""
        found = _native.arrow_read(given) if is_arrow(given) else None
        return None if found is None else cls(*found)

    def array(self, name: str) -> NDArray[Any]:
        """Returns the equal array. It is a view if one chunk holds the rows in order."""
        if not self.chunks:
            return np.empty((0, self.fixed_size) if self.fixed_size else 0, np.float32)
        levels = len(self.chunks[0])
        if levels > 2:
            raise WrongTypeError(f"{name}: expected a list of numbers in each row, not of lists")
        parts = (_vector if levels == 1 else _matrices)(self.chunks, name)
        return self._shaped(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def rows(self) -> list[Any]:
        """Returns each row as an array or a list of them, whatever its length. A null is None."""
        rows: list[Any] = []
        for *lists, (nulls, numbers) in self.chunks:
            items = numbers if nulls is None else np.where(nulls, np.array(None), numbers)
            for null_rows, starts, sizes in reversed(lists):
                spans = map(slice, starts.tolist(), (starts + sizes).tolist())
                items = np.fromiter(map(items.__getitem__, spans), object, len(starts))
                if null_rows is not None:
                    items[null_rows] = None
            rows.extend(items)
        if self._is_tensor:
            return [row if row is None else self._shaped(row[None])[0] for row in rows]
        return rows

    @property
    def _is_tensor(self) -> bool:
        return self.metadata.get(b"ARROW:extension:name") == b"arrow.fixed_shape_tensor"

    def _shaped(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Gives the rows of a column of tensors their shape. Arrow stores them flat."""
        if not self._is_tensor:
            return rows
        tensor = json.loads(self.metadata[b"ARROW:extension:metadata"])
        axes = tensor.get("permutation") or range(len(tensor["shape"]))
        return rows.reshape(len(rows), *tensor["shape"]).transpose(0, *(axis + 1 for axis in axes))

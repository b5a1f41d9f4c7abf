"""Turns the columns and frames of Arrow, pandas, polars and datasets into arrays or lists.

They are known by their methods, so none of those libraries is imported. The methods are looked for
on the type, because pandas offers a column's labels as attributes.
"""

import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import WrongTypeError
from .._files._contents import read_vectors
from .._files._file import as_file
from . import _rows
from ._arrow import ArrowColumn, is_arrow

_BUILT_IN = frozenset({list, tuple, str, type(None)})  # spares a hot call the other tests
_NOT_A_DIMENSION = re.compile(r"_?id|index|unnamed: 0|__index_level_\d+__", re.IGNORECASE)


def _has(given: object, method: str) -> bool:
    return hasattr(type(given), method)


def _is_pandas(given: object) -> bool:
    return _has(given, "isna")


def is_frame(given: object) -> bool:
    return _has(given, "column_names") or _has(given, "columns")


def _is_dataset_column(given: object) -> bool:
    return type(given).__name__ == "Column" and hasattr(given, "column_name")


def is_column(given: object) -> bool:
    """Whether it is an array, a column or a frame, and so is not to be read by iterating."""
    return type(given) not in _BUILT_IN and (
        hasattr(given, "__array__")
        or is_arrow(given)
        or _has(given, "as_py")
        or _is_dataset_column(given)
    )


def _unwrapped(given: Any) -> Any:
    """Returns the Arrow column inside one of pandas or datasets, or an Arrow scalar's value."""
    if _is_pandas(given):
        if hasattr(given.dtype, "pyarrow_dtype"):
            return getattr(given, "array", given).__arrow_array__()
    elif _is_dataset_column(given):
        dataset = given.source
        if _has(dataset, "with_format") and dataset.format["type"] is None:
            return dataset.with_format("arrow")[given.column_name]
        return given[:]  # a format or a transform may change the values
    elif _has(given, "as_py"):
        return given.as_py()
    return given


def _read_arrow(column: object) -> ArrowColumn | None:
    # pandas would import pyarrow, and convert its own column with that.
    return None if _is_pandas(column) else ArrowColumn.read(column)


def items(given: Any) -> Any:
    """Returns a column's items as a list, with None for nulls. Anything else comes back as is."""
    if not is_column(given) or isinstance(given, np.ndarray) or is_frame(given):
        return given
    column = _unwrapped(given)
    if _is_pandas(column):
        return np.where(column.isna(), np.array(None), column.to_numpy(object)).tolist()
    for method in ("to_pylist", "to_list"):
        if _has(column, method):
            return getattr(column, method)()
    return column


def _holds_lists(column: Any) -> bool:
    count = _rows.SAMPLE_ROWS
    sample = items(column.head(count) if _has(column, "head") else column[:count])
    return not is_frame(sample) and (
        any(map(_rows.is_list, sample)) or _rows.first_printed(sample) is not None
    )


def labels_of(frame: Any) -> list[Any]:
    """Returns a frame's labels, but for those under which pandas stored its index."""
    labels = frame.column_names if _has(frame, "column_names") else frame.columns
    schema = frame.schema if _has(frame, "schema") else None
    index = (getattr(schema, "pandas_metadata", None) or {}).get("index_columns", [])
    return [label for label in labels if label not in index]


def _check_dimensions(frame: Any, labels: list[Any], name: str) -> None:
    """Refuses what NumPy would turn into numbers unasked: ids, dates and nulls."""
    for at, label in enumerate(labels):
        if isinstance(label, str) and _NOT_A_DIMENSION.fullmatch(label):
            raise WrongTypeError(
                f"{name}: the column {label!r} would become a dimension; drop it, and pass it as "
                "ids if they are wanted"
            )
        if _is_pandas(frame):
            continue  # which gives objects for the others
        column = frame[label]
        if (kind := np.asarray(column[:1]).dtype).kind in "mM":
            raise WrongTypeError(f"{name}: expected real numbers, but {label!r} is of {kind}")
        if len(nulls := np.flatnonzero(column.is_null())):
            raise _rows.not_a_number(name, nulls[0], at, None)


def _frame_array(frame: Any, name: str) -> NDArray[Any]:
    """A frame is a matrix if it has a column for each dimension."""
    labels = labels_of(frame)
    array = None
    if hasattr(frame, "__array__"):
        with suppress(NotImplementedError, TypeError, ValueError):  # as for dates, or some lists
            array = np.asarray(frame.select(labels) if _has(frame, "column_names") else frame)
    if array is not None and array.dtype != object and array.shape[1:] == (len(labels),):
        _check_dimensions(frame, labels, name)
        return array
    if lists := [repr(label) for label in labels if _holds_lists(frame[label])]:
        raise WrongTypeError(
            f"{name}: got a whole {type(frame).__name__}; pass the column that has the vectors, "
            f"as in data[{lists[0]}]. Its columns of lists are {', '.join(lists)}"
        )
    if hasattr(frame, "__array__"):
        _check_dimensions(frame, labels, name)
    if array is None:
        raise WrongTypeError(f"{name}: got a whole {type(frame).__name__}; pass one column of it")
    return _rows.stacked(array.tolist(), name)


def unpacked(given: Any, name: str) -> Any:
    """Returns an array of numbers if that is what a column holds, or else a list of its items.

    A file gives its vectors, and anything else comes back as is. `name` is for messages.
    """
    if type(given) in _BUILT_IN:
        return given
    if not isinstance(given, np.ndarray):
        if file := as_file(given):
            return read_vectors(file)
        if is_frame(given):
            return _frame_array(given, name)
        given = _unwrapped(given)
        if (arrow := _read_arrow(given)) is not None:
            return arrow.array(name)
        # Among NumPy's floats, NaN is a number and not pandas' mark for a null.
        if not (_is_pandas(given) and given.dtype in (np.float16, np.float32, np.float64)):
            given = items(given)
        if not hasattr(given, "__array__"):
            return given
    array = np.asanyarray(given)
    return array.tolist() if array.dtype.kind in "OSTU" else array


def as_array(given: Any, name: str) -> NDArray[Any]:
    """Returns vectors in any form as an array. The extension calls this for all but plain ones."""
    if type(given) is np.ndarray and given.dtype.kind == "f":
        return given
    found = unpacked(given, name)
    return _rows.stacked(found, name) if isinstance(found, list | tuple) else np.asarray(found)


def each_row(given: Any, name: str) -> Any:
    """Returns an iterable of a column's rows, each a vector, several vectors, or None."""
    if is_frame(given):
        return _frame_array(given, name)
    if not is_column(given):
        return given
    column = _unwrapped(given)
    if (arrow := _read_arrow(column)) is not None:
        return arrow.rows()
    rows = list(items(column))
    _rows.refuse_printed(rows, name)
    return rows

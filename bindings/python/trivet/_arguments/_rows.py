"""Stacks rows that are Python objects, and says what is wrong with a row of any column."""

import re
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import ArgumentError, WrongTypeError

SAMPLE_ROWS = 32  # enough to tell what a column holds

# Two or more numbers as Python, NumPy, PyTorch or PostgreSQL prints them. NumPy's "..." is one.
_NUMBER = r"(?:np\.\w+\()?[-+]?(?:[\d.]++(?:[eE][-+]?\d++)?|nan|NaN|inf)\)?"
# The group of further numbers is atomic, because Python 3.11.2 mismatches a possessive group.
_PRINTED = re.compile(
    rf"\s*+(?:\w++\()?[\[({{]++\s*+{_NUMBER}(?>(?:[,\s\[\]]++{_NUMBER})+)"
    r"[\s\])}]*+(?:,\s*+dtype=[\w.]++\))?\s*+"
)


def missing(name: str, row: int) -> ArgumentError:
    return ArgumentError(f"{name}: row {row} is missing; drop it or give it a vector")


def other_length(name: str, row: int, length: int, width: int) -> ArgumentError:
    return ArgumentError(
        f"{name}: its rows differ in length: {length} in row {row}, but {width} in row 0"
    )


def not_a_number(name: str, row: int, at: int, item: object) -> ArgumentError:
    what = "a null" if item is None else reprlib.repr(item)
    return WrongTypeError(f"{name}: expected real numbers, but row {row} has {what} at index {at}")


def _printed(name: str, row: int, text: str) -> ArgumentError:
    return WrongTypeError(
        f"{name}: row {row} is the string {reprlib.repr(text)}, not a list of numbers. A CSV file "
        "leaves lists as strings: parse them first, as with column.map(json.loads) if they have "
        "commas, or keep the vectors in Parquet"
    )


def _is_missing(item: object) -> bool:
    return item is None or (isinstance(item, float | np.floating) and bool(item != item))


def is_list(item: object) -> bool:
    if isinstance(item, Sequence):
        return not isinstance(item, str | bytes)
    return hasattr(item, "__array__") and np.ndim(item) > 0


def first_printed(items: Sequence[Any]) -> int | None:
    """If most of the first strings are lists of numbers in print, returns the index of one."""
    texts = {at: item for at, item in enumerate(items[:SAMPLE_ROWS]) if isinstance(item, str)}
    printed = [at for at, text in texts.items() if _PRINTED.fullmatch(text)]
    return printed[0] if 2 * len(printed) > sum(map(bool, texts.values())) else None


def refuse_printed(items: Sequence[Any], name: str) -> None:
    """Raises if a column's strings are vectors that were never parsed."""
    if (row := first_printed(items)) is not None:
        raise _printed(name, row, items[row])


def _numbers(rows: Any) -> NDArray[Any] | None:
    """Returns None unless NumPy can make an array of numbers of them."""
    with suppress(ValueError):
        array = np.asarray(rows)
        if array.dtype == object:  # as from rows that are arrays of objects
            array = np.asarray(array.tolist())
        if array.dtype.kind not in "OSTU":
            return array
    return None


def _fault(rows: Sequence[Any], name: str) -> ArgumentError:
    """Finds the first row that keeps these from being a matrix."""
    present = next((row for row in rows if not _is_missing(row)), None)
    if isinstance(present, Real):
        rows = [rows]  # one vector
    for at, row in enumerate(rows):
        if _is_missing(row):
            return missing(name, at)
        if isinstance(row, str) and _PRINTED.fullmatch(row):
            return _printed(name, at, row)
        if not is_list(row):
            shown = reprlib.repr(row)
            return WrongTypeError(f"{name}: expected real numbers, but row {at} is {shown}")
        if len(row) != len(rows[0]):
            return other_length(name, at, len(row), len(rows[0]))
        if (numbers := _numbers(row)) is None or numbers.ndim != 1:
            for index, item in enumerate(row):
                if not isinstance(item, Real):
                    return not_a_number(name, at, index, item)
    return WrongTypeError(f"{name}: expected real numbers that NumPy can hold")


def stacked(rows: Sequence[Any], name: str) -> NDArray[Any]:
    """Returns the rows as one array. NumPy copies them; Python walks them only to find a fault."""
    # NumPy would widen every string to the longest, which for a column of them takes gigabytes.
    array = None if str in map(type, rows) else _numbers(rows)
    if array is None:
        raise _fault(rows, name)
    return array

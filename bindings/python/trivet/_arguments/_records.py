"""Helpers for agents and tasks, as dicts and as columns."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import ArgumentError
from .._types import Record


def row_count(array: NDArray[Any]) -> int:
    """Counts an array's rows. A vector is one row, unless it is empty."""
    return len(array) if array.ndim > 1 else min(array.size, 1)


def _warn(message: str) -> None:
    """Warns, and attributes the warning to the first caller outside this package."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    level, frame = 1, sys._getframe()
    while frame.f_code.co_filename.startswith(package) and frame.f_back:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def read(
    given: Record | Iterable[Record], noun: str, keys: Set[str], *, keep_none: bool = False
) -> list[dict[str, Any]]:
    """Copies one dict or several, by default without None values. Warns once per unknown key."""
    records = []
    for position, record in enumerate([given] if isinstance(given, Mapping) else given):
        if not isinstance(record, Mapping):
            raise TypeError(f"{noun} {position}: expected a dict, got {type(record).__name__}")
        records.append(
            {key: value for key, value in record.items() if keep_none or value is not None}
        )
    for key in sorted(set().union(*records) - keys, key=str):
        _warn(f"the {noun} key {key!r} is ignored; known keys are {', '.join(sorted(keys))}")
    return records


def numbers(value: Any, name: str) -> NDArray[Any]:
    """`value` as an array of real numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ArgumentError(f"{name}: its rows differ in length") from None
    if array.dtype.kind in "OSUcmM":
        raise TypeError(f"{name}: expected real numbers, got dtype {array.dtype}")
    return array


def with_context(error: Exception, place: str) -> Exception:
    """Returns an error of the same kind, with `place` before its message."""
    kind = type(error) if isinstance(error, TypeError | ArgumentError) else ArgumentError
    return kind(f"{place}: {error}")

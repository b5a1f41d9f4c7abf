"""Checks the caller's ids, and converts them to the library's 64-bit ids."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._errors import ArgumentError
from .._types import Id

_NO_ID = 2**64 - 1
_INTEGER = re.compile("0|-?[1-9][0-9]*")


def checked(given: object) -> Id:
    """Returns an agent's or a task's id as a Python str or int."""
    if isinstance(given, np.generic):
        given = given.item()
    if isinstance(given, str | int) and not isinstance(given, bool):
        return given
    raise TypeError(f"an id must be a string or an integer, not {given!r}")


def listed(given: Id | Iterable[Id]) -> tuple[Id, ...]:
    """Checks one id or several, and returns them as a tuple."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return (checked(given),)
    return tuple(map(checked, given))


def repeated(ids: Sequence[Id]) -> Id | None:
    """Returns an id that occurs more than once, or None."""
    return Counter(ids).most_common(1)[0][0] if len(set(ids)) < len(ids) else None


def lookalike(given: Id) -> Id | None:
    """Returns "7" for 7 and 7 for "7", or None for a string that is not an integer."""
    if isinstance(given, int):
        return str(given)
    return int(given) if _INTEGER.fullmatch(given) else None


def _task_number(task: Id) -> int:
    if isinstance(task, str):
        return _native.hash_text(task, 0)
    return task if 0 <= task < _NO_ID else _native.hash_text(str(task), 1)


def task_numbers(tasks: Iterable[Id]) -> NDArray[np.uint64]:
    """Numbers tasks as `trivet route` does, so that seeded ties fall the same way."""
    return np.fromiter(map(_task_number, tasks), np.uint64)


def row_numbers(given: ArrayLike) -> NDArray[np.uint64]:
    """Checks a table's ids. They must fit int64, since results use -1 for an empty slot."""
    ids = np.asarray(given)
    if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= 2**63):
        raise ArgumentError("a table's ids must be integers from 0 to 2**63 - 1")
    return ids.astype(np.uint64).ravel()

"""Texts and token ids, as the extension takes them, and the verdicts that it gives back."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._errors import ArgumentError, WrongTypeError
from .._files._contents import read_texts
from .._files._file import AnyFile, as_file
from .._types import Texts, Tokens, Verdicts
from . import _columns, _rows


def listed(source: Texts | AnyFile) -> tuple[Iterable[str], bool]:
    """Returns the texts, whose types the extension checks, and whether a lone str was given."""
    if file := as_file(source):
        return read_texts(file), False
    given = _columns.items(source)
    if hasattr(given, "__array__"):
        given = np.asanyarray(given).tolist()
    if isinstance(given, str):
        return (given,), True
    if isinstance(given, bytes | bytearray | Mapping) or not isinstance(given, Iterable):
        raise WrongTypeError(f"expected a str or a list of them, got {type(given).__name__}")
    return given, False


def told_apart(given: Any, name: str) -> tuple[Any, tuple[str, ...] | None]:
    """Returns (vectors, None) or (None, texts), for an argument that may be either."""
    if type(given) is np.ndarray and given.dtype.kind == "f":  # spares a hot call the rest
        return given, None
    original, given = given, _columns.unpacked(given, name)
    if isinstance(given, np.ndarray):
        return given, None
    was_column = given is not original
    if isinstance(given, str):
        return None, (given,)
    if isinstance(given, Iterator | ValuesView | Set | deque):
        given = list(given)
    if not (isinstance(given, list | tuple) and given):
        return given, None
    # A column of texts may begin with a missing value, which is then refused by its index.
    first = given[0]
    is_missing = first != first if isinstance(first, float) else not hasattr(first, "__len__")
    if isinstance(first, str | bytes) or (
        is_missing and any(isinstance(each, str) for each in given)
    ):
        if was_column:
            _rows.refuse_printed(given, name)
        return None, tuple(given)
    return given, None


def verdict_names(verdicts: Verdicts) -> list[str]:
    names = [_native.verdict_name(number) for number in range(verdicts.max(initial=0) + 1)]
    return [names[number] for number in verdicts.tolist()]


def _integers(given: ArrayLike, name: str, kind: type[np.integer[Any]]) -> NDArray[Any]:
    """Returns a copy, which no other thread can change once it has been checked."""
    array = np.asarray(given)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise WrongTypeError(f"{name}: expected a list of integers")
    if array.size and (array.min() < 0 or array.max() >= 2**32):
        raise ArgumentError(f"{name}: expected integers from 0 to 2**32 - 1")
    return array.astype(kind)


def packed(
    tokens: ArrayLike | Iterable[ArrayLike], lengths: ArrayLike | None
) -> tuple[Tokens, NDArray[np.intp]]:
    """Returns all the texts' token ids end to end, and how many each text has."""
    ids: Any = tokens
    if lengths is None and isinstance(ids, np.ndarray) and ids.ndim == 2:
        ids, lengths = ids.ravel(), np.full(len(ids), ids.shape[1])
    elif lengths is None:
        rows = [_integers(row, f"text at index {at}", np.uint32) for at, row in enumerate(ids)]
        ids, lengths = np.concatenate(rows) if rows else [], [len(row) for row in rows]
    ids, counts = _integers(ids, "tokens", np.uint32), _integers(lengths, "lengths", np.intp)
    if counts.sum() != len(ids):
        raise ArgumentError(f"the lengths add up to {counts.sum()}, for {len(ids)} tokens")
    return ids, counts

"""One id or several, as the extension takes them. The library checks what they are."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _columns


class Spelt(float):
    """A numeric id such as 1.50 or 1e3. Ids compare as text, so it keeps its spelling."""

    __slots__ = ("_text",)
    _text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number._text = text
        return number

    def __getnewargs__(self) -> tuple[Any]:
        return (self._text,)

    def __repr__(self) -> str:
        return self._text


def number_from(text: str) -> int | float:
    """Returns the id that JSON spells so. The extension calls this."""
    number = int(text) if text.lstrip("-").isdigit() else float(text)
    return number if repr(number) == text else Spelt(text)


def plain(id: Any) -> Any:
    """Returns a NumPy scalar as Python's own value."""
    return id.item() if isinstance(id, np.generic) else id


def _array_of(column: Any) -> NDArray[Any]:
    """NumPy would turn integers among which is a null into floats, which are other ids."""
    dtype = getattr(column, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind == "O":
        column = _columns.items(column)
    return np.asarray(column, object if isinstance(column, list) else None)


def sought(given: Any) -> tuple[Any, ...] | NDArray[np.int64]:
    """As `listed`, but an array of integers gives a flat copy, with no object for each id."""
    dtype = getattr(given, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iu" and not np.ma.isMaskedArray(given):
        array = np.asarray(given)
        if dtype.kind == "i" or array.max(initial=0) <= np.iinfo(np.int64).max:
            return array.astype(np.int64, order="C").ravel()
    return listed(given)


def listed(given: Any) -> tuple[Any, ...]:
    """Returns one id, or each in an iterable or an array of any shape, as Python's own values."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        given = (given,)
    elif hasattr(given, "__array__"):
        array = given if type(given) is np.ndarray else _array_of(given)
        given = array.ravel().tolist()
        if array.dtype != object:
            return tuple(given)
    elif type(given) is not list:
        given = _columns.items(given)
    return tuple(map(plain, given))

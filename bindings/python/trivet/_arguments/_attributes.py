"""The attributes of a table's rows: a column of numbers for each name."""

from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import WrongTypeError
from .._types import AttributeColumns
from . import _columns

# A frame serves too. A lone value stands for every row.
Attributes: TypeAlias = Mapping[str, ArrayLike | Iterable[float | None] | None]


def are_columns(given: object) -> bool:
    """Tells columns from names alone."""
    return isinstance(given, Mapping) or _columns.is_frame(given)


def _column(name: str, given: Any) -> NDArray[np.float64]:
    """NumPy would read "2000" as a number, and a date as a count of some unit."""
    dtype = getattr(given, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        numbers = np.ma.asarray(given, np.float64).filled(np.nan)
        return np.require(numbers, requirements=["C", "A"])
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        raise WrongTypeError(f"attributes: {name!r} is of {dtype}; give numbers, such as seconds")
    if isinstance(given, Mapping | Set):
        found = type(given).__name__
        raise WrongTypeError(f"attributes: {name!r} is a {found}; give a list, in the rows' order")
    items = _columns.items(given)
    is_lone = isinstance(items, str | bytes) or not isinstance(items, Iterable)
    values = [items] if is_lone else list(items)
    for kind in set(map(type, values)):
        if not issubclass(kind, Real | Decimal | np.bool_ | None):
            row = list(map(type, values)).index(kind)
            raise WrongTypeError(
                f"attributes: {name!r} takes numbers or None, but row {row} has {values[row]!r:.80}"
            )
    return np.array(items if is_lone else values, np.float64)


def columns_of(given: Any) -> AttributeColumns:
    """Returns each attribute's values as the extension takes them."""
    if given is None:
        return {}
    if not are_columns(given):
        raise WrongTypeError(
            f"attributes: expected a dict from names to columns, got {type(given).__name__}"
        )
    names = given.keys() if isinstance(given, Mapping) else _columns.labels_of(given)
    return {name: _column(name, given[name]) for name in names}

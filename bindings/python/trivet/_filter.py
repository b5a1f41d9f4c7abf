"""Filters for queries and tasks."""

import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import _columns, _ids
from ._errors import ArgumentError, WrongTypeError
from ._types import Id, Names

Range = Sequence[float | None]


def _names(given: Names | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else tuple(_columns.items(given))


def _bounds(low: float | None, high: float | None) -> tuple[float, float]:
    return -math.inf if low is None else low, math.inf if high is None else high


def _range(attribute: str, ends: Range) -> tuple[float, float]:
    rule = f"the range for {attribute!r} must be a pair, low and high"
    if isinstance(ends, str | bytes | Mapping | Set) or not isinstance(ends, Sized):
        raise WrongTypeError(f"{rule}, not {ends!r:.80}")
    if len(ends) != 2:
        raise ArgumentError(rule)
    return _bounds(*ends)


class Filter:
    """Says which rows or agents may be chosen. It never changes, so make it once and use it often.

    They must have all of the tags in `require`, one of those in `any` and none of those in
    `forbid`, an id that is in `only` and not in `exclude`, and a score of at least `min_score` or,
    in a Euclidean table, a distance of at most `max_distance`. An empty `only` passes nothing.
    `ranges` maps an attribute to its (low, high), where None leaves that end open.
    """

    __slots__ = ("_compiled", "_values")

    def __init__(
        self,
        *,
        require: Names | None = None,
        any: Names | None = None,
        forbid: Names | None = None,
        exclude: Id | Iterable[Id | None] | None = None,
        only: Id | Iterable[Id | None] | None = None,
        ranges: Mapping[str, Range | None] | None = None,
        min_score: float | None = None,
        max_distance: float | None = None,
    ) -> None:
        tags = _names(require), _names(any), _names(forbid)
        excluded = () if exclude is None else _ids.sought(exclude)
        listed = None if only is None else _ids.sought(only)
        ends = {}
        for name, pair in dict(ranges).items() if ranges else ():
            if pair is not None:
                ends[name] = _range(name, pair)
        self._values = *tags, excluded, listed, ends, min_score, max_distance
        self._compiled = _native.filter_create(
            *tags, excluded, listed, ends.items(), *_bounds(min_score, max_distance)
        )

    def _options(self) -> dict[str, Any]:
        names = "require", "any", "forbid", "exclude", "only", "ranges", "min_score", "max_distance"
        options = {}
        for name, value in zip(names, self._values, strict=True):
            if value is not None and (name == "only" or not isinstance(value, Sized) or len(value)):
                options[name] = tuple(value.tolist()) if isinstance(value, np.ndarray) else value
        return options

    def __repr__(self) -> str:
        return f"Filter({', '.join(f'{name}={value}' for name, value in self._options().items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Filter, **self._options()), ()


Filters = Filter | Iterable[Filter | None] | None

_PASS_ALL = Filter()


def row_count(array: NDArray[Any]) -> int:
    """Counts an array's rows. A vector is one row, unless it is empty."""
    return len(array) if array.ndim > 1 else min(array.size, 1)


def compiled_filters(filters: Filters, count: int) -> object:
    """Returns no filter, one, or one for each of `count` queries, as the extension takes them."""
    if filters is None:
        return None
    if isinstance(filters, Filter):
        return filters._compiled
    each = list(filters)
    if len(each) == count:
        first = each[0] if each else None
        if isinstance(first, Filter) and first is each[-1] and each.count(first) == count:
            return first._compiled  # so that the library looks its ids up only once
        with contextlib.suppress(AttributeError):  # no Python loop, unless some are None
            return tuple(map(attrgetter("_compiled"), each))
    if not all(isinstance(given, Filter | None) for given in each):
        raise TypeError("filter: expected a trivet.Filter, or a list with one for each query")
    if len(each) != count:
        raise ArgumentError(f"filter: a list of {len(each)}, where the batch has {count}")
    return tuple([(given or _PASS_ALL)._compiled for given in each])

"""Filters for queries and tasks."""

import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import _ids
from ._errors import ArgumentError
from ._types import Id, Names

Range = Sequence[float | None]


def _names(given: Names | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else tuple(given)


def _bounds(low: float | None, high: float | None) -> tuple[float, float]:
    return -math.inf if low is None else low, math.inf if high is None else high


def _range(attribute: str, ends: Range) -> tuple[str, float, float]:
    if len(ends) != 2:
        raise ArgumentError(f"the range for {attribute!r} must be a pair, low and high")
    return attribute, *_bounds(*ends)


class Filter:
    """Says which rows or agents may be chosen. It never changes, so make it once and use it often.

    They must have all of the tags in `require`, one of those in `any` and none of those in
    `forbid`, an id that is not in `exclude`, and a score of at least `min_score` or, in a
    Euclidean table, a distance of at most `max_distance`. For a roster, `ranges` maps an attribute
    to its (low, high), where None leaves that end open.
    """

    __slots__ = ("_base_form", "_excluded", "_for_table", "_limits", "_ranges", "_tags")

    def __init__(
        self,
        *,
        require: Names | None = None,
        any: Names | None = None,
        forbid: Names | None = None,
        exclude: Id | Iterable[Id] | None = None,
        ranges: Mapping[str, Range | None] | None = None,
        min_score: float | None = None,
        max_distance: float | None = None,
    ) -> None:
        self._tags = _names(require), _names(any), _names(forbid)
        self._ranges = [
            _range(name, ends) for name, ends in dict(ranges or ()).items() if ends is not None
        ]
        self._limits = _bounds(min_score, max_distance)
        self._excluded = () if exclude is None else _ids.listed(exclude)
        self._base_form = self._compile(None)
        self._for_table = None if self._excluded else self._base_form

    def __repr__(self) -> str:
        given = dict(zip(("require", "any", "forbid"), self._tags, strict=True))
        parts = [f"{name}={tags}" for name, tags in given.items() if tags]
        if self._excluded:
            parts.append(f"exclude={self._excluded}")
        if self._ranges:
            parts.append(f"ranges={ {name: (low, high) for name, low, high in self._ranges} }")
        min_score, max_distance = self._limits
        if min_score != -math.inf:
            parts.append(f"min_score={min_score}")
        if max_distance != math.inf:
            parts.append(f"max_distance={max_distance}")
        return f"Filter({', '.join(parts)})"

    def _compile(self, excluded: ArrayLike | None) -> object:
        return _native.filter_create(*self._tags, excluded, self._ranges, *self._limits)

    def _table_form(self) -> object:
        if self._for_table is None:
            # Results are padded with -1, and callers pass them straight back to exclude.
            rows = np.array([row for row in self._excluded if row != -1])
            self._for_table = self._compile(_ids.row_numbers(rows))
        return self._for_table

    def _roster_form(self, positions: Mapping[Id, int]) -> object:
        if not self._excluded:
            return self._base_form
        for agent in self._excluded:
            if agent not in positions and (lookalike := _ids.lookalike(agent)) in positions:
                raise ArgumentError(f"{agent!r} is excluded, but the agent's id is {lookalike!r}")
        found = map(positions.get, self._excluded)
        return self._compile([number for number in found if number is not None])


Filters = Filter | Iterable[Filter | None] | None

_PASS_ALL = Filter()


def one_each(filters: Iterable[Filter | None], count: int) -> list[Filter]:
    """Checks a list that has a filter, or None, for each query."""
    each: list[Any] = list(filters)
    # Check each distinct type, to avoid a Python loop over a long list.
    kinds = set(map(type, each))
    if not all(issubclass(kind, Filter | None) for kind in kinds):
        raise TypeError("filter: expected a trivet.Filter, or a list with one for each query")
    if len(each) != count:
        raise ArgumentError(f"filter: a list of {len(each)}, where the batch has {count}")
    if type(None) in kinds:
        return [_PASS_ALL if given is None else given for given in each]
    return each


def table_forms(filters: Iterable[Filter | None], count: int) -> list[object]:
    """Returns the compiled table filter for each query."""
    given = list(filters)
    # Fast path with no Python loop, for filters that are all compiled already.
    with contextlib.suppress(AttributeError):
        forms = list(map(attrgetter("_for_table"), given))
        if len(forms) == count and all(forms):
            return forms
    return [each._table_form() for each in one_each(given, count)]

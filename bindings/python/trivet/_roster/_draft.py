"""Rosters that were made from texts alone, with no encoder named.

Their texts may be only labels, for a policy that gives similarity no weight, and then no model may
be fetched. So such a roster starts as a draft without vectors, and its first score, assign or save
settles what it is. If that needs vectors, its writes are made again with the default encoder. A
draft has no holds to carry over.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from .. import _native
from .._encoder import Encoder
from .._errors import ArgumentError

_Result = TypeVar("_Result")


class Draft:
    def __init__(self, create: Callable[[_native.Handle, bool], tuple[Any, Any]]) -> None:
        self._create = create
        self._writes: list[tuple[Callable[..., Any], tuple[object, ...]]] = []

    def write(
        self, call: Callable[..., _Result], roster: _native.Handle, arguments: tuple[object, ...]
    ) -> _Result:
        result = call(roster, *arguments)
        self._writes.append((call, arguments))
        return result

    def encoded(self, encoder: Encoder) -> tuple[_native.Handle, int]:
        """Returns the handle and the dimension of a new roster, with the same writes."""
        try:
            (roster, dimension, *_), verdicts = self._create(encoder._handle, True)
            encoder._warn(verdicts, "agent")
            for call, arguments in self._writes:
                result = call(roster, *arguments)
                if call is not _native.roster_remove:
                    encoder._warn(result, "agent")
        except ArgumentError as error:
            error.args = (f"{error}, so the roster cannot be encoded, and must be made again",)
            raise
        return roster, dimension

"""The results of search, score and assign. Lists and strings are built only on demand."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, NotRequired, TypedDict, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._types import Answer, Flags, Floats, Id, Integers

_FIXED_TERMS = 3  # similarity, model and penalty come before the attributes
_UNSIGNED = 2**64 - 1  # a roster that C saved may use every bit of an id


class _Result:
    __slots__ = ("_answer",)
    _answer: Answer

    @property
    def scores(self) -> Floats:
        """A row of k for each query, best first, and padded with -inf or, for distances, inf."""
        return self._answer[0]

    @property
    def counts(self) -> NDArray[np.intp]:
        """How many results each query has."""
        return self._answer[2]

    @property
    def status(self) -> NDArray[np.object_]:
        """For each query: ok, bad_input, none_eligible, all_busy or below_threshold."""
        outcomes = self._answer[3]
        words = [_native.outcome_name(number) for number in range(outcomes.max(initial=0) + 1)]
        return np.array(words, dtype=object)[outcomes]

    @property
    def device(self) -> str:
        """The device that ran the call, or "" if there was nothing to compute."""
        return self._answer[6]

    @property
    def reason(self) -> str:
        """Why the call ran on that device, such as preferred, faster, warming or failed."""
        return _native.reason_name(self._answer[7])


class SearchResult(_Result):
    """Unpacks as `scores, ids`."""

    __slots__ = ()

    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    @property
    def ids(self) -> Integers:
        """The rows that the scores belong to, padded with -1."""
        return self._answer[1]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter(self._answer[:2])

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self._answer[:2][index]

    def __repr__(self) -> str:
        return f"SearchResult(scores={self.scores!r}, ids={self.ids!r}, device={self.device!r})"


class Pick(TypedDict):
    """One task's result, as `trivet route --json` prints it."""

    task: Id
    status: str
    agents: list[Id]
    scores: list[float]
    terms: NotRequired[list[dict[str, Any]]]


class Picks(_Result, Sequence[Pick]):
    """A sequence with a Pick for each task, whose fields are also available as columns."""

    __slots__ = ("_agent_ids", "_attributes", "_terms", "tasks")

    def __init__(
        self,
        answer: Answer,
        tasks: Sequence[Id],
        agent_ids: Mapping[int, Id],
        attributes: Sequence[str],
        terms: tuple[Mapping[str, int], Set[str]],
    ) -> None:
        self._answer = answer
        self._agent_ids = agent_ids
        self._attributes = attributes
        self._terms = terms
        self.tasks = tasks

    @property
    def positions(self) -> Integers:
        """The agents that the scores belong to, counted in order of insertion, padded with -1.

        They are indexes into Roster.ids, as long as no agent has been removed.
        """
        return self._answer[1]

    @property
    def agents(self) -> list[list[Id]]:
        """The ids of each task's agents, best first."""
        return [self._named(row) for row in self.positions.tolist()]

    @property
    def best(self) -> list[Id | None]:
        """The id of each task's best agent, or None."""
        firsts = self.positions[:, 0].tolist()
        return [self._agent_ids[at & _UNSIGNED] if at != -1 else None for at in firsts]

    @property
    def terms(self) -> Floats | None:
        """With explain=True, each score's shares: similarity, model, penalty, each attribute."""
        return self._answer[4]

    @property
    def replayed(self) -> Flags | None:
        """After an assign, whether each task had its hold already."""
        return self._answer[5]

    def _named(self, positions: list[int]) -> list[Id]:
        return [self._agent_ids[at & _UNSIGNED] for at in positions if at != -1]

    def _explained(self, shares: list[float]) -> dict[str, Any]:
        """Names a score's terms, leaving out those that the policy does not use."""
        fixed, weighted = self._terms
        terms: dict[str, Any] = {name: shares[at] for name, at in fixed.items()}
        if weighted:
            pairs = zip(self._attributes, shares[_FIXED_TERMS:], strict=True)
            terms["attributes"] = {name: share for name, share in pairs if name in weighted}
        return terms

    def __len__(self) -> int:
        return len(self.tasks)

    @overload
    def __getitem__(self, index: int) -> Pick: ...
    @overload
    def __getitem__(self, index: slice) -> list[Pick]: ...
    def __getitem__(self, index: int | slice) -> Pick | list[Pick]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        count = self.counts[index]
        pick = Pick(
            task=self.tasks[index],
            status=_native.outcome_name(self._answer[3][index]),
            agents=self._named(self.positions[index].tolist()),
            scores=self.scores[index, :count].tolist(),
        )
        if self.terms is not None:
            pick["terms"] = [self._explained(row) for row in self.terms[index, :count].tolist()]
        return pick

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self[:5])) + (", ..." if len(self) > 5 else "")
        return f"Picks([{shown}], device={self.device!r})"

"""The results of search, score and assign. Lists and strings are built only on demand."""

from collections.abc import Iterator, Sequence
from typing import Any, NotRequired, TypedDict, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments._texts import verdict_names
from ._explanations import Explanations, Nearest, Skill
from ._types import Answer, Completion, Flags, Floats, Id, Ids, Integers, Routed

_FIXED_TERMS = 3  # similarity, model and penalty come before the attributes
# What the library's list of identities can tell of each result.
_COLUMNS = _IDS, _NAMES, _POSITIONS = range(3)


class _Result:
    __slots__ = ("_answer", "_columns")
    _answer: Answer
    _columns: dict[int, Any]

    def _column(self, column: int) -> Any:
        """Returns an array with the shape of the scores, or None if nothing has a name."""
        columns, answer = self._columns, self._answer
        if column not in columns:
            columns[column] = _native.identities_column(answer[6], column, answer[0])
        return columns[column]

    def __getstate__(self) -> object:
        """The library's list cannot be pickled, so its columns go in its place."""
        return None, {name: getattr(self, name) for name in self.__slots__} | {
            "_columns": {column: self._column(column) for column in _COLUMNS},
            "_answer": (*self._answer[:6], None, *self._answer[7:]),
        }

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
        """Each is ok, bad_input, none_eligible, all_busy, below_threshold or already_held."""
        outcomes = self._answer[3]
        words = [_native.outcome_name(number) for number in range(outcomes.max(initial=0) + 1)]
        return np.array(words, dtype=object)[outcomes]

    @property
    def verdicts(self) -> list[str]:
        """What became of each text, as in a TextReport. A vector counts as whole."""
        verdicts = self._answer[7]
        return ["whole"] * len(self.counts) if verdicts is None else verdict_names(verdicts)

    @property
    def device(self) -> str:
        """The device that ran the call, or "" if there was nothing to compute."""
        return self._answer[-2]

    @property
    def reason(self) -> str:
        """Why the call ran on that device, such as preferred, faster, warming or failed."""
        return _native.reason_name(self._answer[-1])


class SearchResult(_Result):
    """Unpacks as `scores, ids`."""

    __slots__ = ()

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._columns = {}

    @property
    def ids(self) -> Ids:
        """The rows that the scores belong to: int64 padded with -1, or objects padded with None."""
        ids: Ids = self._answer[1]
        return ids

    @property
    def names(self) -> NDArray[np.object_]:
        """The rows' names, with None where there is none."""
        names: NDArray[np.object_] | None = self._column(_NAMES)
        return np.full(self.scores.shape, None) if names is None else names

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter(self._answer[:2])

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> NDArray[Any]:
        return (self.scores, self.ids)[index]

    def __repr__(self) -> str:
        return f"SearchResult(scores={self.scores!r}, ids={self.ids!r}, device={self.device!r})"


class Pick(TypedDict):
    """One task's result, as `trivet route --json` prints it."""

    task: Id
    status: str
    agents: list[Id]
    scores: list[float]
    names: NotRequired[list[str | None]]
    terms: NotRequired[list[dict[str, Any]]]
    nearest: NotRequired[Nearest]
    skills: NotRequired[list[Skill | None]]
    better_busy: NotRequired[bool]
    replayed: NotRequired[bool]
    error: NotRequired[str]


class Picks(_Result, Sequence[Pick]):
    """A sequence with a Pick for each task, whose fields are also available as columns."""

    __slots__ = ("_better_busy", "_explanations", "_term_names", "_tokens", "tasks")

    def __init__(
        self, routed: Routed, tasks: Sequence[Id], term_names: Sequence[str | None]
    ) -> None:
        self._answer, explanations, self._tokens, self._better_busy = routed
        self._explanations = Explanations(explanations, self.scores.shape) if explanations else None
        self._columns = {}
        self._term_names = term_names
        self.tasks = tasks

    @property
    def positions(self) -> Integers:
        """The agents that the scores belong to, counted in order of insertion, padded with -1.

        They are indexes into Roster.ids, as long as no agent has been removed.
        """
        positions: Integers = self._column(_POSITIONS)
        return positions

    @property
    def agents(self) -> list[list[Id]]:
        """The ids of each task's agents, best first."""
        return self._rows(self._column(_IDS))

    @property
    def names(self) -> list[list[str | None]]:
        """The names of each task's agents, with None where there is none."""
        names = self._column(_NAMES)
        return self._rows(np.full(self.scores.shape, None) if names is None else names)

    @property
    def best(self) -> list[Id | None]:
        """The id of each task's best agent, or None."""
        best: list[Id | None] = self._column(_IDS)[:, 0].tolist()
        return best

    @property
    def terms(self) -> Floats | None:
        """With explain=True, each score's shares: similarity, model, penalty, each attribute."""
        return self._answer[4]

    @property
    def replayed(self) -> Flags | None:
        """After an assign, whether each task had its hold already."""
        return self._answer[5]

    @property
    def tokens(self) -> Integers | None:
        """After an assign, the token of each task's hold, or 0, which matches no hold."""
        return self._tokens

    @property
    def better_busy(self) -> Flags | None:
        """After an assign, whether an agent that would have scored more was at its capacity."""
        return self._better_busy

    @property
    def skills(self) -> list[list[Skill | None]] | None:
        """With explain=True, the skill that matched for each of each task's agents."""
        if self._explanations is None:
            return None
        counts = enumerate(self.counts.tolist())
        return [self._explanations.skills(task, count) for task, count in counts]

    @property
    def nearest(self) -> list[Nearest | None] | None:
        """With explain=True, the nearest agent of each task that got nobody, and its obstacle."""
        if self._explanations is None:
            return None
        return [self._explanations.nearest(task) for task in range(len(self))]

    def _complete(self, completion: Completion) -> None:
        """Takes in where a queued request ran."""
        self._answer = *self._answer[:8], *completion[2:4]

    def _rows(self, column: NDArray[Any]) -> list[list[Any]]:
        rows = zip(column.tolist(), self.counts.tolist(), strict=True)
        return [row[:count] for row, count in rows]

    def _explained(self, shares: list[float]) -> dict[str, Any]:
        """Names a score's terms, leaving out those that the policy does not use."""
        pairs = list(zip(self._term_names, shares, strict=True))
        terms: dict[str, Any] = {name: share for name, share in pairs[:_FIXED_TERMS] if name}
        if attributes := {name: share for name, share in pairs[_FIXED_TERMS:] if name}:
            terms["attributes"] = attributes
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
            agents=self._column(_IDS)[index, :count].tolist(),
            scores=self.scores[index, :count].tolist(),
        )
        if (names := self._column(_NAMES)) is not None:
            pick["names"] = names[index, :count].tolist()
        if self.terms is not None:
            pick["terms"] = [self._explained(row) for row in self.terms[index, :count].tolist()]
        if self._explanations is not None:
            if nearest := self._explanations.nearest(index):
                pick["nearest"] = nearest
            if count:
                pick["skills"] = self._explanations.skills(index, count)
        if self.better_busy is not None and self.better_busy[index]:
            pick["better_busy"] = True
        if self.replayed is not None and self.replayed[index]:
            pick["replayed"] = True
        verdicts = self._answer[7] if pick["status"] == "bad_input" else None
        if verdicts is not None and (error := _native.verdict_error(verdicts[index])):
            pick["error"] = error
        return pick

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self[:5])) + (", ..." if len(self) > 5 else "")
        return f"Picks([{shown}], device={self.device!r})"

"""Why each task got its agents, or none, in the shape that `trivet route --explain --json` has."""

from typing import Any, NamedTuple, NotRequired, TypedDict

from . import _native
from ._types import Id


class Skill(TypedDict):
    """One of an agent's skills: its place among them, and its text or name if it has one."""

    index: int
    text: NotRequired[str]


class Nearest(TypedDict):
    """The agent that came nearest to a task that got nobody, and what stopped it."""

    agent: Id
    name: NotRequired[str]
    score: float
    skill: Skill | None
    stopped_by: str
    min_score: NotRequired[float]


class Explanation(NamedTuple):
    """What the library says of one slot of the results."""

    agent: Id
    name: str | None
    skill: int | None
    skill_name: str | None
    obstacle: str | None
    score: float
    min_score: float


def _skill(about: Explanation) -> Skill | None:
    if about.skill is None:
        return None
    skill = Skill(index=about.skill)
    if about.skill_name is not None:
        skill["text"] = about.skill_name
    return skill


class Explanations:
    """The library's list, which is read on first use, since a queued request fills it late."""

    def __init__(self, capsule: object, shape: tuple[int, ...]) -> None:
        self._capsule = capsule
        self._task_count, self._k = shape
        self._slots: list[tuple[Any, ...]] | None = None

    def __getstate__(self) -> object:
        """The library's list cannot be pickled, so what it holds goes in its place."""
        return vars(self) | {"_slots": self._read(), "_capsule": None}

    def _read(self) -> list[tuple[Any, ...]]:
        if self._slots is None:
            self._slots = _native.explanations_list(self._capsule, self._task_count * self._k)
        return self._slots

    def _at(self, task: int, rank: int) -> Explanation:
        return Explanation(*self._read()[int(task) * self._k + rank])

    def skills(self, task: int, count: int) -> list[Skill | None]:
        return [_skill(self._at(task, rank)) for rank in range(count)]

    def nearest(self, task: int) -> Nearest | None:
        about = self._at(task, 0)
        if about.obstacle is None:
            return None
        nearest = Nearest(
            agent=about.agent, score=about.score, skill=_skill(about), stopped_by=about.obstacle
        )
        if about.name is not None:
            nearest["name"] = about.name
        if about.obstacle == "min_score":
            nearest["min_score"] = about.min_score
        return nearest

"""A roster's holds: releasing and renewing them, listing and restoring them, and their clock."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from operator import attrgetter
from types import EllipsisType
from typing import final, overload

from .. import _native
from .._arguments import _ids
from .._encoder._collection import Encoders
from .._errors import WrongTypeError
from .._types import EncoderInfo, Flags, HoldTokens, Id
from ._draft import MaybeDraft


@dataclass(frozen=True, slots=True)
class Hold:
    """One unit of an agent's capacity that a task has. Times are seconds on the roster's clock.

    To restore one, only `task` and `agent` are needed. It then gets a new token, is taken now, and
    expires `lease` later, or never.
    """

    task: Id | None  # None in a saved roster whose tasks had no ids
    agent: Id
    token: int = 0
    taken_at: float | None = None
    lease: float | None = None  # the length of its last lease
    expires_at: float | None = None
    age: float = field(default=0.0, compare=False)  # when it was listed, or when it expired
    task_name: str | None = None
    # What a replay of the task gets.
    score: float = 0.0
    better_busy: bool = False
    terms: Sequence[float] = field(default=(), repr=False)
    filter: int = field(default=0, repr=False)  # a fingerprint of the task's filter


_as_tuple = attrgetter(*(each.name for each in fields(Hold)))


class ExpiredHolds(list[Hold]):
    """A list of holds. `missed` counts those that the roster dropped before they were taken."""

    missed: int
    _give_back: Callable[["ExpiredHolds"], None]  # to its roster, if no caller is left to get it

    def __getstate__(self) -> object:
        return {"missed": self.missed}


@final
class HoldCount(int):
    """How many holds were released or renewed. `stale` lists the tasks that had no such hold."""

    stale: list[Id]


def counted(tasks: Sequence[Id], accepted: Flags) -> HoldCount:
    stale = [task for task, had in zip(tasks, accepted.tolist(), strict=True) if not had]
    count = HoldCount(len(tasks) - len(stale))
    count.stale = stale
    return count


class HoldKeeper(MaybeDraft):
    """The part of a roster that deals with its holds."""

    def __init__(
        self, encoders: Encoders, handle: _native.Handle, dimension: int, origin: EncoderInfo | None
    ) -> None:
        super().__init__(encoders, handle, dimension, origin)
        self._given_back: deque[ExpiredHolds] = deque()

    @overload
    def release(self, tasks: Id | Iterable[Id]) -> int: ...

    @overload
    def release(self, tasks: Id | Iterable[Id], *, token: HoldTokens) -> HoldCount: ...

    def release(self, tasks: Id | Iterable[Id], *, token: HoldTokens | EllipsisType = ...) -> int:
        """Frees the units that these task ids hold, and returns how many. Others are ignored.

        With a `token` for each task, it frees only those very holds. A token is stale, and does
        nothing, once its hold has been released, has expired or has lost its agent.
        """
        ids = _ids.listed(tasks)
        if token is ...:
            return _native.roster_release(self._handle, ids, None)
        tokens = _ids.listed(token)
        return counted(ids, _native.roster_release_tokens(self._handle, ids, tokens, None))

    def renew(
        self,
        tasks: Id | Iterable[Id],
        *,
        token: HoldTokens | EllipsisType = ...,
        lease: float | None = None,
    ) -> HoldCount:
        """Makes these tasks' holds expire `lease` seconds from now, and returns how many it did.

        The default is each hold's last lease. `token` is as in `release`, and stays valid.
        """
        ids, tokens = _ids.listed(tasks), None if token is ... else _ids.listed(token)
        return counted(ids, _native.roster_renew(self._handle, ids, tokens, lease, None))

    def holds(self) -> dict[Id, Id]:
        """Maps the id of each task that has a hold to its agent's id."""
        holds, _ = _native.roster_holds(self._handle, False)
        return {hold[0]: hold[1] for hold in holds if hold[0] is not None}

    def list_holds(self) -> list[Hold]:
        """Every hold in full, oldest first."""
        holds, _ = _native.roster_holds(self._handle, False)
        return [Hold(*hold) for hold in holds]

    def take_expired(self) -> ExpiredHolds:
        """The holds that have expired since this was last called, in the order of their expiry."""
        holds, missed = _native.roster_holds(self._handle, True)
        expired = ExpiredHolds(Hold(*hold) for hold in holds)
        expired.missed, expired._give_back = missed, self._given_back.append
        with suppress(IndexError):
            while True:  # another thread may take the last between a test and the pop
                earlier = self._given_back.pop()
                expired[:0] = earlier
                expired.missed += earlier.missed
        return expired

    def restore_holds(self, holds: Hold | Iterable[Hold]) -> None:
        """Puts holds back as a list gave them, even past an agent's capacity: all, or none."""
        given = []
        for index, hold in enumerate([holds] if isinstance(holds, Hold) else holds):
            if not isinstance(hold, Hold):
                kind = type(hold).__name__
                raise WrongTypeError(f"hold {index}: expected a trivet.Hold, got {kind}")
            given.append(tuple(map(_ids.plain, _as_tuple(hold))))
        if given:
            self._settle_draft()
        _native.roster_restore_holds(self._handle, given)

    @property
    def time(self) -> float:
        """The roster's clock: the system's seconds since 1970, or what `set_time` last gave."""
        return _native.roster_time(self._handle)

    def set_time(self, now: float | None) -> None:
        """Keeps the roster's clock at `now` until the next call. None goes back to the system's."""
        self._write(_native.roster_set_time, now)

    @property
    def next_expiry(self) -> float | None:
        """When the next hold expires, for setting a timer; or None if no hold has a lease.

        It is in the past if a hold is due and no call has ended it yet.
        """
        return _native.roster_next_expiry(self._handle)

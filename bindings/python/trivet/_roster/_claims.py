"""Releases the holds of assigns whose callers never got their picks, as after a cancellation.

Another assign of the same task may meanwhile have replayed the hold, and its caller relies on it.
So the decision waits until the last assign that names the task has ended. The hold is released if
no caller was given its token. The release is by that token, so it cannot end a newer hold.
"""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from .. import _native
from .._errors import ClosedError
from .._results import Picks
from .._types import Id

_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


@dataclass(slots=True)
class _Task:
    claims: int = 0
    made: set[int] = field(default_factory=set)  # tokens of holds whose makers got no picks
    delivered: set[int] = field(default_factory=set)  # tokens that some caller got


class Claims(dict[Id, _Task]):
    """The tasks that a roster's unfinished assigns name."""


class Claim:
    """Wraps one assign, which sets `picks` on success. An exception marks them undelivered."""

    _roster: _native.Handle

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._ids: Sequence[Id] = ()
        self.picks: Picks | None = None

    def cover(self, roster: _native.Handle, ids: Sequence[Id]) -> None:
        """Claims the assign's tasks. Call it once, before the assign can run."""
        with _lock:
            self._roster, self._ids = roster, ids
            for id in ids:
                self._claims.setdefault(id, _Task()).claims += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with _lock:
            if self.picks is not None:
                self._record(self.picks, delivered=failure is None)
            orphans: list[tuple[Id, int]] = []
            for id in self._ids:
                task = self._claims[id]
                task.claims -= 1
                if not task.claims:
                    del self._claims[id]
                    if task.made:
                        orphans += [(id, token) for token in task.made - task.delivered]
            if orphans:
                ids, tokens = zip(*orphans, strict=True)
                # Not through the queue, which may be full or closed.
                with suppress(ClosedError):
                    _native.roster_release_tokens(self._roster, ids, tokens, None)

    def _record(self, picks: Picks, delivered: bool) -> None:
        assert picks.tokens is not None
        assert picks.replayed is not None
        outcomes = zip(self._ids, picks.tokens.tolist(), picks.replayed.tolist(), strict=True)
        for id, token, replayed in outcomes:
            if token and delivered:
                self._claims[id].delivered.add(token)
            elif token and not replayed:
                self._claims[id].made.add(token)

"""Releases the holds of assigns whose callers never got their picks, as after Ctrl-C.

Another assign of the same task may meanwhile have replayed the hold, and its caller relies on it.
So the decision waits until the last assign that names the task has ended. The hold is released if
no caller was given its token. The release is by that token, so it cannot end a newer hold.

An assign that succeeds, and replays nothing, does no work here for each task.
"""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress

from .. import _native
from .._errors import ClosedError
from .._types import Flags, Id, Integers

_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class Claims:
    """A roster's unfinished assigns, and the holds whose release waits for them."""

    def __init__(self) -> None:
        self.open: set[Claim] = set()
        self.orphans: dict[int, Id] = {}  # tasks, by their holds' tokens


class Claim:
    """One assign that keeps its holds.

    A signal's exception can come between any two steps, even in a context manager's exit. So call
    `deliver` last in a `try` block, and `abandon` after any exception.
    """

    __slots__ = ("_claims", "_ids", "_relied_on", "_roster", "rulings")

    _roster: _native.Handle
    _ids: Sequence[Id]

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._relied_on: set[int] = set()  # tokens that other callers got meanwhile
        # The extension adds each task's token and whether it was replayed, before it returns.
        self.rulings: list[tuple[Integers, Flags]] = []

    def cover(self, roster: _native.Handle, ids: Sequence[Id]) -> None:
        """Claims the assign's tasks. Call it once, before the assign can run."""
        self._roster, self._ids = roster, ids
        with _lock:
            self._claims.open.add(self)

    def deliver(self) -> None:
        """The caller is about to get the picks."""
        claims = self._claims
        with _lock:
            claims.open.discard(self)
            if not (claims.open or claims.orphans):
                return
            tokens, replayed = self.rulings[0]
            if 1 in replayed.tobytes():  # far quicker than any()
                relied_on = tokens[replayed].tolist()
                for other in tuple(claims.open):
                    other._relied_on.update(relied_on)
                for token in relied_on:
                    claims.orphans.pop(token, None)
            self._release_orphans()

    def abandon(self) -> None:
        """The caller gets no picks. The assign must have ended, and have `rulings` if it ran."""
        with _lock:
            if self not in self._claims.open and not self.rulings:
                return
            self._claims.open.discard(self)
            for tokens, replayed in self.rulings:
                for id, token in zip(self._ids, (tokens * ~replayed).tolist(), strict=True):
                    if token and token not in self._relied_on:
                        self._claims.orphans[token] = id
            self._release_orphans()

    def _release_orphans(self) -> None:
        orphans = self._claims.orphans
        if not orphans:
            return
        named = {id for other in tuple(self._claims.open) for id in other._ids}
        if due := {token: id for token, id in orphans.copy().items() if id not in named}:
            # Not through the queue, which may be full or closed.
            with suppress(ClosedError):
                _native.roster_release_tokens(self._roster, due.values(), tuple(due), None)
            for token in due:
                orphans.pop(token, None)

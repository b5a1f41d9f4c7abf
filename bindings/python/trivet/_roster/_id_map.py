"""Maps the caller's agent ids to the library's, which are numbers in order of insertion."""

import json
import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._errors import FormatError
from .._snapshot import Snapshot
from .._types import Id, Integers

_PART = "python.ids"

# A fork waits for every roster's writes, so that the child's ids agree with its rosters.
_id_maps: "weakref.WeakSet[IdMap]" = weakref.WeakSet()
_id_maps_lock = threading.RLock()
_held_for_fork = ExitStack()


def _before_fork() -> None:
    _id_maps_lock.acquire()
    for id_map in list(_id_maps):
        _held_for_fork.enter_context(id_map.lock)


def _after_fork() -> None:
    _held_for_fork.close()
    _id_maps_lock.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


@dataclass
class Generation:
    """Ids by number. Removed agents stay, for calls under way, until `newer` replaces it."""

    ids: dict[int, Id]
    newer: "Generation | None" = None

    def ids_for(self, picked: Integers) -> Mapping[int, Id]:
        """Ids for a call that began in this generation. They keep no newer generation alive."""
        if self.newer is None:
            return self.ids
        numbers = set(picked.view(np.uint64).ravel().tolist())
        found: dict[int, Id] = {}
        generation: Generation | None = self
        while generation:
            found |= {at: generation.ids[at] for at in numbers if at in generation.ids}
            generation = generation.newer
        return found


class IdMap:
    """A roster's ids. Hold `lock` across each change to both this map and the C roster."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.numbers: dict[Id, int] = {}
        self.generation = Generation({})
        self.next_number = 0
        self.additions = 0
        with _id_maps_lock:
            _id_maps.add(self)

    def add(self, numbers: Mapping[Id, int]) -> None:
        self.generation.ids.update({number: agent for agent, number in numbers.items()})
        self.numbers.update(numbers)
        self.next_number = max(self.next_number, max(numbers.values(), default=-1) + 1)
        self.additions += 1

    def withdraw(self, first_number: int) -> None:
        """Undoes an `add` whose agents the library refused, and so never picked."""
        ids = self.generation.ids
        while ids and (number := next(reversed(ids))) >= first_number:
            self.numbers.pop(ids.pop(number), None)
        self.next_number = first_number

    def remove(self, agents: Iterable[Id]) -> None:
        for agent in agents:
            self.numbers.pop(agent, None)
        if len(self.generation.ids) > 2 * len(self.numbers):
            newer = Generation({number: agent for agent, number in self.numbers.items()})
            self.generation.newer = newer
            self.generation = newer

    def save_in(self, snapshot: Snapshot) -> None:
        ids = [self.generation.ids[number] for number in snapshot["ids"].tolist()]
        text = json.dumps({"ids": ids, "next": self.next_number})
        snapshot.add(_PART, np.frombuffer(text.encode(), np.uint8))

    @classmethod
    def saved_in(cls, snapshot: Snapshot) -> Self:
        """Reads the ids from a snapshot. If C saved the roster, the numbers are the ids."""
        id_map = cls()
        ids = numbers = snapshot["ids"].tolist()
        try:
            if _PART in snapshot.keys():  # noqa: SIM118
                saved = json.loads(snapshot[_PART].tobytes())
                ids, id_map.next_number = saved["ids"], int(saved["next"])
            id_map.add(dict(sorted(zip(ids, numbers, strict=True), key=lambda pair: pair[1])))
            if len(id_map.numbers) < len(numbers):
                raise ValueError("an id is repeated")
        except (ValueError, LookupError, TypeError) as error:
            raise FormatError(f'"{_PART}" does not name its agents: {error}') from None
        return id_map

"""Rosters of agents, scored against tasks and assigned to them."""

import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from .. import _native
from .._agents import Agents, changes_in
from .._arguments import _ids
from .._errors import ArgumentError, Error, ExistsError, NotFoundError
from .._policy import Policy, PolicyOptions, chosen
from .._resource import Resource
from .._results import Picks
from .._snapshot import Saveable, Snapshot
from .._tasks import Tasks, TaskSource
from .._types import Answer, Id, Record, Ticket
from ._claims import Claims
from ._id_map import Generation, IdMap


@dataclass(frozen=True)
class AgentInfo:
    """One agent of a roster. `capacity` is None if it is unlimited."""

    id: Id
    name: str
    vector_count: int
    capacity: int | None
    held: int


def _by_id(message: str, ids: list[Id]) -> str:
    """Replaces the batch position by which a library message names an agent with its id."""
    return re.sub(r"^agent (\d+)", lambda found: f"agent {ids[int(found[1])]!r}", message)


class Roster(Saveable):
    """Made by Runtime.roster. Its length is its number of agents."""

    def __init__(
        self,
        runtime: Resource,
        handle: _native.Handle,
        dimension: int,
        attributes: tuple[str, ...],
        storage: str,
        id_map: IdMap,
    ) -> None:
        self._runtime = runtime
        self._handle = handle
        self.dimension = dimension
        self.attributes = attributes
        self.storage = np.dtype(storage)
        self._id_map = id_map
        self._claims = Claims(handle)

    def __len__(self) -> int:
        return _native.roster_agent_count(self._handle)

    def __repr__(self) -> str:
        return f"<trivet.Roster of dimension {self.dimension}, with attributes {self.attributes}>"

    @property
    def ids(self) -> list[Id]:
        """The agents' ids, in the order that they were inserted."""
        with self._id_map.lock:
            return list(self._id_map.numbers)

    def insert(self, agents: Agents | Record | Iterable[Record]) -> None:
        """Inserts copies of the agents. On failure, none is inserted."""
        agents = Agents.of(agents)
        with self._id_map.lock:
            id_map = self._id_map
            first, had = id_map.next_number, len(id_map.numbers)
            checked = agents._checked(first)
            added: dict[Id, int] = {}
            for number, agent in enumerate(checked, first):
                if agent.id in id_map.numbers or added.setdefault(agent.id, number) != number:
                    raise ExistsError(f"agent {agent.id!r}: the id is taken")
                if (lookalike := _ids.lookalike(agent.id)) in id_map.numbers or lookalike in added:
                    raise ExistsError(f"agent {agent.id!r}: the id is taken by {lookalike!r}")
            fields = [(added[agent.id], *agent[1:]) for agent in checked]
            try:
                # Another thread may pick these agents before the library's insert returns.
                id_map.add(added)
                _native.roster_insert(self._handle, fields)
            except BaseException as error:
                # Keep the ids if a Ctrl-C arrived just after the insert succeeded.
                if isinstance(error, Exception) or len(self) == had:
                    id_map.withdraw(first)
                if isinstance(error, Error):
                    error.args = (_by_id(str(error), list(added)),)
                raise

    def update(self, agents: Record | Iterable[Record]) -> None:
        """Sets each dict's keys on the agent with its id. On failure, nothing changes.

        Attributes that a dict does not name are kept. None resets a key to its default, or removes
        an attribute. The agents keep their holds.
        """
        changes = changes_in(agents, self.attributes)
        ids = [change["id"] for change in changes]
        with self._id_map.lock:
            for change in changes:
                change["id"] = self._number_of(change["id"])
            try:
                _native.roster_update(self._handle, changes)
            except Error as error:
                error.args = (_by_id(str(error), ids),)
                raise

    def remove(self, agents: Id | Iterable[Id]) -> int:
        """Removes these agents with their holds, and returns how many. Other ids are ignored."""
        ids = _ids.listed(agents)
        with self._id_map.lock:
            numbers = self._id_map.numbers
            had = len(numbers)
            try:
                return _native.roster_remove(
                    self._handle, [numbers[a] for a in ids if a in numbers]
                )
            finally:
                # This also runs if a Ctrl-C arrives just after the removal.
                if len(self) < had:
                    self._id_map.remove(ids)

    def snapshot(self) -> Snapshot:
        """Copies the roster's current state, with its holds."""
        with self._id_map.lock:
            snapshot = Snapshot._of(_native.roster_snapshot(self._handle))
            self._id_map.save_in(snapshot)
        return snapshot

    def _number_of(self, id: Id) -> int:
        number = self._id_map.numbers.get(id)
        if number is None:
            raise NotFoundError(f"there is no agent {id!r}")
        return number

    def _start(
        self,
        call: Callable[..., Answer],
        batch: Tasks,
        policy: Policy,
        k: int,
        explain: bool,
        option: bool,
        ticket: Ticket | None,
    ) -> tuple[Answer, Generation]:
        if policy._needs_vectors and (batch._lacks_vectors or not self.dimension):
            lacking = "the tasks have" if self.dimension else "the roster has"
            raise ArgumentError(
                f'{lacking} no embeddings: give some, or weights={{"similarity": 0}}'
            )
        columns = batch._compiled or batch._compile(self._id_map.numbers)
        generation = self._id_map.generation
        compiled, model = policy._compiled, policy._model
        return call(self._handle, columns, compiled, model, k, explain, option, ticket), generation

    def _picks(self, answer: Answer, generation: Generation, batch: Tasks, policy: Policy) -> Picks:
        names = generation.ids_for(answer[1])
        return Picks(answer, batch.ids, names, self.attributes, policy._terms)

    def _route(
        self,
        call: Callable[..., Answer],
        batch: Tasks,
        policy: Policy,
        k: int,
        explain: bool,
        option: bool,
    ) -> Picks:
        return self._picks(
            *self._start(call, batch, policy, k, explain, option, None), batch, policy
        )

    def score(
        self,
        tasks: TaskSource,
        k: int = 1,
        policy: Policy | None = None,
        *,
        explain: bool = False,
        include_busy: bool = False,
        **options: Unpack[PolicyOptions],
    ) -> Picks:
        """Each task's k best agents, given the holds on the roster. It changes nothing."""
        batch = Tasks.of(tasks)
        policy = chosen(policy, options)
        additions = self._id_map.additions
        picks = self._route(_native.roster_score, batch, policy, k, explain, include_busy)
        if batch._compiled or additions == self._id_map.additions:
            return picks
        # An excluded agent may have been inserted after the filters were compiled, so score again.
        with self._id_map.lock:
            return self._route(_native.roster_score, batch, policy, k, explain, include_busy)

    def assign(
        self,
        tasks: TaskSource,
        policy: Policy | None = None,
        *,
        explain: bool = False,
        keep_holds: bool = True,
        **options: Unpack[PolicyOptions],
    ) -> Picks:
        """Gives each task its best agent, as a loop over the tasks in order would.

        A pick holds one unit of the agent's capacity: until its task is released or, without
        `keep_holds`, within this call. A task whose id has a hold gets the same pick again.
        """
        batch = Tasks._to_assign(tasks, keep_holds)
        policy = chosen(policy, options)
        if not (keep_holds and self._claims):
            return self._assign(batch, policy, explain, keep_holds)
        with self._claims.claim(batch) as claim:
            claim.picks = self._assign(batch, policy, explain, keep_holds)
            return claim.picks

    def _assign(self, batch: Tasks, policy: Policy, explain: bool, keep_holds: bool) -> Picks:
        # The lock stops an excluded agent from being inserted after the filters are compiled.
        with nullcontext() if batch._compiled else self._id_map.lock:
            return self._route(_native.roster_assign, batch, policy, 1, explain, keep_holds)

    def release(self, tasks: Id | Iterable[Id]) -> int:
        """Frees the units that these task ids hold, and returns how many. Others are ignored."""
        return _native.roster_release(self._handle, _ids.task_numbers(_ids.listed(tasks)), None)

    def holds(self) -> dict[int, Id]:
        """Maps each task that has a hold to its agent. `release` accepts the keys.

        A task's id is its key if it is an integer from 0 to 2**64 - 2. For any other id, such as a
        string, the key is a hash.
        """
        with self._id_map.lock:
            ids, count = _native.roster_list_holds(self._handle)
            agents = self._id_map.generation.ids
            return {task: agents[agent] for task, agent in ids[:, :count].T.tolist()}

    def agent(self, id: Id) -> AgentInfo:
        """Describes one agent, with the units that it holds now."""
        return AgentInfo(id, *_native.roster_agent(self._handle, self._number_of(id)))

    def has_tag(self, tag: str) -> bool:
        """Whether any agent has the tag."""
        return _native.roster_has_tag(self._handle, tag)

"""Rosters of agents, scored against tasks and assigned to them."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, Unpack

import numpy as np
from numpy.typing import DTypeLike

from .. import _native
from .._arguments import _ids
from .._arguments._records import as_text, has_texts, listed_records
from .._encoder._collection import Collection, Encoders, EncoderSource, lock
from .._errors import ArgumentError, ClosedError, FileError
from .._policy import Policy, PolicyOptions, chosen
from .._results import Picks
from .._snapshot import Snapshot
from .._tasks import TaskLines, Tasks, TaskSource, batch_of
from .._types import Answer, EncoderInfo, Id, Record, Ticket, Verdicts
from ._claims import Claim, Claims
from ._draft import Draft

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class AgentInfo:
    """One agent of a roster. `capacity` is None if it is unlimited."""

    id: Id
    name: str
    vector_count: int
    capacity: int | None
    held: int


class Roster(Collection):
    """Made by Runtime.roster. Its length is its number of agents."""

    def __init__(
        self,
        encoders: Encoders,
        handle: _native.Handle,
        dimension: int,
        attributes: tuple[str, ...],
        storage: str,
        origin: EncoderInfo | None,
    ) -> None:
        super().__init__(encoders, handle, origin, _native.roster_set_encoder)
        self._draft: Draft | None = None
        self.dimension = dimension
        self.attributes = attributes
        self.storage = np.dtype(storage)
        self._claims = Claims(handle)

    def __len__(self) -> int:
        return _native.roster_agent_count(self._handle)

    def __repr__(self) -> str:
        return f"<trivet.Roster of dimension {self.dimension}, with attributes {self.attributes}>"

    @property
    def ids(self) -> list[Id]:
        """The agents' ids, in the order that they were inserted."""
        return _native.roster_ids(self._handle)

    def insert(self, agents: Record | Iterable[Record]) -> None:
        """Inserts copies of the agents, from dicts or Agents. On failure, none is inserted."""
        self._write_agents(_native.roster_insert, agents, False)

    def upsert(self, agents: Record | Iterable[Record]) -> None:
        """As `insert`, but one whose id is in use replaces that agent, and keeps its holds."""
        self._write_agents(_native.roster_insert, agents, True)

    def update(self, agents: Record | Iterable[Record]) -> None:
        """Sets each dict's keys on the agent with its id. On failure, nothing changes.

        Attributes that a dict does not name are kept. None resets a key to its default, or removes
        an attribute. The agents keep their holds.
        """
        self._write_agents(_native.roster_update, agents)

    def remove(self, agents: Id | Iterable[Id]) -> int:
        """Removes these agents with their holds, and returns how many. Other ids are ignored."""
        return self._write(_native.roster_remove, _ids.listed(agents))[0]

    def evict(self, agents: Id | Iterable[Id]) -> list[Id]:
        """As `remove`, but returns the tasks that lost their holds."""
        tasks = self._write(_native.roster_remove, _ids.listed(agents))[1]
        return [task for task in tasks if task is not None]

    def snapshot(self) -> Snapshot:
        """Copies the roster's current state, with its holds."""
        try:
            self._encode_draft()
        except (ArgumentError, FileError) as error:
            if not isinstance(error, ClosedError):
                error.args = (f"{error}; if its texts are only labels, make it with dimension=0",)
            raise
        return Snapshot._of(_native.roster_snapshot(self._handle))

    def _write(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        if self._draft:
            with lock:
                if self._draft:
                    return self._draft.write(call, self._handle, arguments)
        return call(self._handle, *arguments)

    def _write_agents(
        self, call: Callable[..., Verdicts], agents: Record | Iterable[Record], *options: object
    ) -> None:
        records = listed_records(agents)
        text = as_text(records, "agent")
        if self._lacks_encoder and has_texts(records):
            super()._load_encoder()
        self._warn(self._write(call, text, *options), "agent")

    def _load_encoder(self) -> None:
        self._encode_draft()
        super()._load_encoder()

    def _encode_draft(self) -> None:
        """Replaces a draft with a roster that has the default encoder."""
        if not self._draft:
            return
        len(self)  # a closed roster fetches nothing
        encoder = self._encoders.default()
        with lock:
            if not self._draft:
                return
            handle, dimension = self._draft.encoded(encoder)
            len(self)  # nor does one that was closed meanwhile come back
            self._handle = self._claims.roster = handle
            self.dimension, self._encoder, self._draft = dimension, encoder, None

    def _prepare(self, batch: Tasks | TaskLines, policy: Policy) -> None:
        """Loads an encoder if these tasks need one, and settles what a draft is to be."""
        is_empty = not (batch.text if isinstance(batch, TaskLines) else batch)
        if policy._uses_similarity and (batch.has_texts or (self._draft and is_empty)):
            self._load_encoder()
        elif self._draft and not policy._uses_similarity:
            with lock:
                self._draft = None

    def _route(
        self,
        call: Callable[..., Answer],
        batch: Tasks | TaskLines,
        policy: Policy,
        k: int,
        explain: bool,
        option: bool,
        claim: Claim | None = None,
        ticket: Ticket | None = None,
    ) -> Picks:
        """Scores or assigns. With a ticket, the picks are not ready until the request completes."""
        if self._draft or self._lacks_encoder:
            self._prepare(batch, policy)
        handle, rules, model = self._handle, policy._compiled, policy._model
        tasks: object
        try:
            if isinstance(batch, Tasks):
                tasks, ids = batch._compiled, batch.ids
            else:
                tasks, ids = _native.tasks_read(handle, rules, model, batch.text)
            term_names = _native.term_names(handle, rules, model) if explain else ()
            if claim:
                claim.cover(ids)
            answer = call(handle, tasks, rules, model, k, explain, option, ticket)
        except ArgumentError as error:
            if not self.dimension and policy._uses_similarity and error.status == "argument":
                error.args = (f"{error}; to have its texts encoded, name the encoder (encoder=)",)
            raise
        return Picks(answer, ids, term_names)

    def _warned(self, picks: Picks) -> Picks:
        self._warn(picks._answer[7], "task")
        return picks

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
        batch, policy = batch_of(tasks), chosen(policy, options)
        picks = self._route(_native.roster_score, batch, policy, k, explain, include_busy)
        return self._warned(picks)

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
        `keep_holds`, within this call. A task whose id has a hold gets the same pick again, or
        the status already_held if its filter now rules that agent out.
        """
        batch, policy = batch_of(tasks), chosen(policy, options)
        if not (keep_holds and self._claims):
            picks = self._route(_native.roster_assign, batch, policy, 1, explain, keep_holds)
            return self._warned(picks)
        with Claim(self._claims) as claim:
            claim.picks = self._route(_native.roster_assign, batch, policy, 1, explain, True, claim)
            return self._warned(claim.picks)

    def release(self, tasks: Id | Iterable[Id]) -> int:
        """Frees the units that these task ids hold, and returns how many. Others are ignored."""
        return _native.roster_release(self._handle, _ids.listed(tasks), None)

    def holds(self) -> dict[Id, Id]:
        """Maps the id of each task that has a hold to its agent's id."""
        pairs = zip(*_native.roster_holds(self._handle), strict=True)
        return {task: agent for task, agent in pairs if task is not None}

    def agent(self, id: Id) -> AgentInfo:
        """Describes one agent, with the units that it holds now."""
        return AgentInfo(*_native.roster_agent(self._handle, _ids.plain(id)))

    def record(self, id: Id) -> dict[str, Any]:
        """One agent whole, as a dict that `insert` and `upsert` take."""
        self._encode_draft()
        record: dict[str, Any] = json.loads(_native.roster_agent_json(self._handle, _ids.plain(id)))
        return record | {"id": id} if isinstance(id, _ids.Spelt) else record

    def has_tag(self, tag: str) -> bool:
        """Whether any agent has the tag."""
        return _native.roster_has_tag(self._handle, tag)


def make_roster(
    encoders: Encoders,
    agents: Record | Iterable[Record],
    dimension: int | None,
    attributes: list[str] | None,
    storage: DTypeLike,
    encoder: EncoderSource | None,
) -> Roster:
    """As Runtime.roster."""
    records = listed_records(agents)
    text, named = as_text(records, "agent"), encoders.named(encoder)
    runtime = encoders.runtime._handle
    create = partial(_native.roster_create, runtime, text, dimension, attributes, storage)
    made, verdicts = create(named._handle if named else None, False)
    roster = Roster(encoders, *made)
    roster._encoder = named
    if dimension is None and not roster.dimension and has_texts(records):
        roster._draft = Draft(create)
    roster._warn(verdicts, "agent")
    return roster

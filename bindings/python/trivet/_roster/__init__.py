"""Rosters of agents, scored against tasks and assigned to them."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from .. import _native
from .._arguments import _ids
from .._arguments._records import as_text, has_texts, listed_records
from .._encoder._collection import Encoders
from .._errors import ArgumentError, FormatError
from .._files._contents import ReadAgents
from .._files._file import File, name_of
from .._files._source import opened
from .._policy import Policy, PolicyOptions, chosen
from .._results import Picks
from .._snapshot import Snapshot
from .._tasks import Batch, Labels, Tasks, TaskSource, batch_of, checked_labels
from .._types import EncoderInfo, Id, Path, Record, Routed, Ticket, Verdicts
from ._agents import AgentSource, agents_file, opened_agents, read_and_write, write_read
from ._claims import Claim, Claims
from ._holds import HoldKeeper


@dataclass(frozen=True)
class AgentInfo:
    """One agent of a roster. `capacity` is None if it is unlimited."""

    id: Id
    name: str
    vector_count: int
    capacity: int | None
    held: int


class Roster(HoldKeeper):
    """Made by Runtime.roster. Its length is its number of agents.

    `fit_summary` says what the fit that made it tried and chose. It is None for any other roster.
    """

    def __init__(
        self,
        encoders: Encoders,
        handle: _native.Handle,
        dimension: int,
        attributes: tuple[str, ...],
        storage: str,
        origin: EncoderInfo | None,
    ) -> None:
        super().__init__(encoders, handle, dimension, origin)
        self.attributes = attributes
        self.storage = np.dtype(storage)
        self.fit_summary: dict[str, Any] | None = None
        self._claims = Claims()

    def __len__(self) -> int:
        return _native.roster_agent_count(self._handle)

    def __repr__(self) -> str:
        return f"<trivet.Roster of dimension {self.dimension}, with attributes {self.attributes}>"

    @property
    def ids(self) -> list[Id]:
        """The agents' ids, in the order that they were inserted."""
        return _native.roster_ids(self._handle)

    @property
    def blend(self) -> float | None:
        """How far each skill is drawn towards its agent's mean, or None for the default."""
        return _native.roster_blend(self._handle)

    @property
    def has_head(self) -> bool:
        """Whether a fitted head gives its similarities. If so, it takes no new skills."""
        return _native.roster_has_head(self._handle)

    def insert(self, agents: AgentSource) -> None:
        """Inserts copies of the agents, from dicts, Agents or a file: all of them or none."""
        self._insert(agents, replaces=False)

    def upsert(self, agents: AgentSource) -> None:
        """As `insert`, but one whose id is in use replaces that agent, and keeps its holds."""
        self._insert(agents, replaces=True)

    def update(self, agents: Record | Iterable[Record]) -> None:
        """Sets each dict's keys on the agent with its id. On failure, nothing changes.

        Attributes that a dict does not name are kept. None resets a key to its default, or removes
        an attribute. With "append": True, a dict's skills are added to the agent's. The agents keep
        their holds.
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
        self._settle_draft()
        return Snapshot._of(_native.roster_snapshot(self._handle))

    def save(self, path: Path) -> None:
        """Writes safetensors. The path keeps its old content until the new is whole."""
        self._settle_draft()
        _native.roster_save(self._handle, os.fsencode(path))

    def _insert(self, agents: Any, *, replaces: bool) -> None:
        if not (file := agents_file(agents)):
            self._write_agents(_native.roster_insert, agents, replaces)
            return
        with opened_agents(file) as source:
            if self._draft:  # which makes the write again if it is encoded
                verdicts = self._write(read_and_write, source.in_memory(), replaces)
            else:
                read = ReadAgents(*_native.agents_read(source, self._handle))
                if len(read.lines):
                    self._load_encoder()
                verdicts = write_read(self._handle, source.name, read, replaces)
        self._warn(verdicts, "agent")

    def _write_agents(
        self, call: Callable[..., Verdicts], agents: Record | Iterable[Record], *options: object
    ) -> None:
        records = listed_records(agents)
        text = as_text(records, "agent")
        if self._lacks_encoder and has_texts(records):
            self._load_encoder()
        self._warn(self._write(call, text, *options), "agent")

    def _read_tasks(
        self, batch: Batch, policy: Policy, label_key: str | None = None
    ) -> tuple[object, Sequence[Id]]:
        """Returns the tasks as the extension takes them, and their ids."""
        if isinstance(batch, Tasks):
            return batch._compiled, batch.ids
        subject = self._handle, policy._compiled, policy._model
        if not isinstance(batch, File):
            return _native.tasks_read(*subject, batch.text, label_key)[:2]
        with opened(batch) as source:
            tasks, ids, has_texts = _native.tasks_read(*subject, source, label_key)
        if has_texts:
            self._load_encoder()
        return tasks, ids

    def _route(
        self,
        call: Callable[..., Routed],
        batch: Batch,
        policy: Policy,
        k: int,
        explain: bool,
        options: tuple[object, ...],
        claim: Claim | None = None,
        ticket: Ticket | None = None,
    ) -> Picks:
        """Scores or assigns. With a ticket, the picks are not ready until the request completes."""
        if self._draft or self._lacks_encoder:
            self._prepare(batch, policy)
        handle, rules, model = self._handle, policy._compiled, policy._model
        try:
            tasks, ids = self._read_tasks(batch, policy)
            term_names = _native.term_names(handle, rules, model) if explain else ()
            if claim:
                claim.cover(handle, ids)
            routed = call(handle, tasks, rules, model, k, explain, options, ticket)
        except ArgumentError as error:
            self._add_hint(error, policy)
            raise
        return Picks(routed, ids, term_names)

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
        picks = self._route(_native.roster_score, batch, policy, k, explain, (include_busy,))
        return self._warned(picks)

    def assign(
        self,
        tasks: TaskSource,
        policy: Policy | None = None,
        *,
        explain: bool = False,
        keep_holds: bool = True,
        lease: float | None = None,
        margin: float | None = None,
        optimal: bool = False,
        **options: Unpack[PolicyOptions],
    ) -> Picks:
        """Gives each task its best agent, as a loop over the tasks in order would.

        A pick holds one unit of the agent's capacity: until its task is released, for at most
        `lease` seconds unless it is renewed or, without `keep_holds`, within this call. A task
        whose id has a hold gets the same pick and token again, or the status already_held if its
        filter now rules that agent out.

        With a `margin`, a task takes no agent that scores more than that under its best one, busy
        ones counted, and gets the status all_busy instead. `optimal` places as many of the tasks as
        can be placed, and then makes their total score the highest.

        If it raises, as after Ctrl-C, it leaves no hold that it made.
        """
        batch, policy = batch_of(tasks), chosen(policy, options)
        call, how = _native.roster_assign, (optimal, margin, lease)
        if not keep_holds:
            return self._warned(self._route(call, batch, policy, 1, explain, (None, *how)))
        claim = Claim(self._claims)
        try:
            picks = self._route(call, batch, policy, 1, explain, (claim.rulings, *how), claim)
            self._warn(picks._answer[7], "task")
            claim.deliver()
        except BaseException:
            claim.abandon()
            raise
        return picks

    def evaluate(
        self,
        tasks: TaskSource | None = None,
        labels: Labels | None = None,
        *,
        k: int = 3,
        policy: Policy | None = None,
        label_key: str = "label",
        **options: Unpack[PolicyOptions],
    ) -> dict[str, Any]:
        """Measures how often tasks reach the right agent, as `trivet evaluate --json` does.

        A label is the id of the agent that should take a task, or None if none should. Give
        `labels`, or dicts or a file with one for each task under `label_key`. With no tasks, each
        skill in turn is taken from its agent and routed. Holds and capacities do not count.
        """
        policy = chosen(policy, options)
        given = self._labelled(tasks, labels, label_key, policy)
        try:
            figures, verdicts = _native.roster_evaluate(
                self._handle, *given, policy._compiled, policy._model, k
            )
        except ArgumentError as error:
            self._add_hint(error, policy)
            raise
        self._warn(verdicts, "task")
        evaluation: dict[str, Any] = json.loads(figures)
        return evaluation

    def fit(
        self,
        tasks: TaskSource | None = None,
        labels: Labels | None = None,
        *,
        null_share: float | None = None,
        label_key: str = "label",
    ) -> "Roster":
        """Returns a new roster of the same agents and holds that routes better, as `trivet fit`.

        The tasks, labelled as for `evaluate`, join their agents' skills, and cross-validation
        chooses a blend or a head. If some labels are None it fits least scores too, for real tasks
        of which no agent should take `null_share`. The result's `fit_summary` says what it gained.
        """
        policy = chosen(None, {})
        given = self._labelled(tasks, labels, label_key, policy)
        try:
            made, summary, verdicts = _native.roster_fit(self._handle, *given, null_share)
        except ArgumentError as error:
            self._add_hint(error, policy)
            raise
        fitted = Roster(self._encoders, *made)
        fitted._encoder, fitted.fit_summary = self._encoder, json.loads(summary)
        self._warn(verdicts, "task")
        return self._runtime._adopt(fitted)

    def _labelled(
        self, tasks: TaskSource | None, labels: Labels | None, key: str, policy: Policy
    ) -> tuple[object, object]:
        """Returns tasks and labels as the extension takes them, and readies the roster for them."""
        batch = None if tasks is None else batch_of(tasks)
        given = checked_labels(batch, labels, key)
        if batch is None:
            if policy._uses_similarity:
                self._encode_draft()
            return None, None
        if isinstance(batch, File) and key != "label":
            batch = replace(batch, label_key=batch.label_key or key)
        self._prepare(batch, policy)
        try:
            read, ids = self._read_tasks(batch, policy, key if given is None else None)
        except ArgumentError as error:
            self._add_hint(error, policy)
            raise
        if isinstance(batch, File) and not ids:
            raise FormatError(f"{name_of(batch.path)}: holds no tasks")
        return read, given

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

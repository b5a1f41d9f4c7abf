"""Files of agents, and writes of the agents that they hold."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TypeAlias

from .. import _native
from .._files._contents import ReadAgents
from .._files._faults import blaming
from .._files._file import AnyFile, File, as_file
from .._files._saved import refuse_saved
from .._files._source import Source, opened
from .._types import Record, Verdicts

AgentSource: TypeAlias = Record | Iterable[Record] | AnyFile | str


def agents_file(given: AgentSource) -> File | None:
    """A str is no agent, so it is a path."""
    return File(given) if isinstance(given, str) else as_file(given)


def opened_agents(file: File) -> AbstractContextManager[Source]:
    refuse_saved(file)
    return opened(file)


def write_read(roster: _native.Handle, name: str, read: ReadAgents, replaces: bool) -> Verdicts:
    """Inserts or upserts the agents that were read from the file of this name."""
    with blaming(name, read.verdicts, read.lines):
        return _native.roster_insert(roster, read.agents, replaces)


def read_and_write(roster: _native.Handle, source: Source, replaces: bool) -> Verdicts:
    read = ReadAgents(*_native.agents_read(source, roster))
    return write_read(roster, source.name, read, replaces)

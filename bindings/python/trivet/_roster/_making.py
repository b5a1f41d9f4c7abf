"""Makes a roster of its first agents."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from .. import _native
from .._arguments._records import AGENT_KEYS, as_source, as_text, has_texts, listed_records
from .._encoder._collection import Encoders, EncoderSource
from .._errors import FormatError
from .._files._contents import ReadAgents
from .._files._faults import blaming
from .._files._source import Source
from . import Roster
from ._agents import agents_file, opened_agents
from ._draft import Draft


class Settings(NamedTuple):
    dimension: int | None
    attributes: list[str] | None
    storage: DTypeLike
    blend: float | None


# Makes a roster of the same agents each time, given an encoder and whether it takes only texts.
_Create = Callable[[_native.Handle | None, bool], tuple[Any, Any]]


def _read_once(
    runtime: _native.Handle, source: Source, settings: Settings, encoder: _native.Handle | None
) -> tuple[_Create, bool]:
    """Returns what makes the roster without the source, and whether the agents have texts."""
    may_use_default = encoder is None and settings.dimension is None
    read = ReadAgents(
        *_native.agents_read(source, None, settings.storage, encoder, may_use_default)
    )
    name = source.name
    if name and not read.length and may_use_default:
        raise FormatError(f"{name}: holds no agents")

    def create(encoder: _native.Handle | None, texts_only: bool) -> tuple[Any, Any]:
        with blaming(name, read.verdicts, read.lines):
            return _native.roster_create(runtime, read.agents, *settings, encoder, texts_only)

    return create, len(read.lines) > 0


def make_roster(
    encoders: Encoders, agents: Any, settings: Settings, encoder: EncoderSource | None
) -> Roster:
    """As Runtime.roster."""
    runtime, named = encoders.runtime._handle, encoders.named(encoder)
    handle = named._handle if named else None
    if file := agents_file(agents):
        with opened_agents(file) as opened:
            create, may_be_draft = _read_once(runtime, opened, settings, handle)
    else:
        records = listed_records(agents)
        source = (
            as_text(records, "agent")  # with no skills to look for, other keys mean nothing
            if settings.dimension == 0
            else as_source(records, "agent", AGENT_KEYS)
        )
        if isinstance(source, Source):
            create, may_be_draft = _read_once(runtime, source, settings, handle)
        else:
            create = partial(_native.roster_create, runtime, source, *settings)
            may_be_draft = has_texts(records)
    made, verdicts = create(handle, False)
    roster = Roster(encoders, *made)
    roster._encoder = named
    if settings.dimension is None and not roster.dimension and may_be_draft:
        roster._draft = Draft(create)
    roster._warn(verdicts, "agent")
    return roster

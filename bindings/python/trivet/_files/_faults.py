"""Turns what the library finds in records into exceptions and warnings."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from .. import _native
from .._errors import (
    ArgumentError,
    Error,
    ExistsError,
    FileNote,
    FormatError,
    WrongTypeError,
    from_status,
    warn,
)
from .._types import Id, Lines, Verdicts
from ._source import Source


class _Fault(NamedTuple):
    status: str | None  # None for a warning or a note
    problem: str
    id: Id | None
    position: int
    line: int
    key: str
    cause: str
    message: str  # the line and the cause


def _report_in_dict(noun: str, fault: _Fault, hint: str) -> None:
    place = (
        f"at index {fault.position}"
        if fault.id is None
        else json.dumps(fault.id, ensure_ascii=False)
    )
    message = f"{noun} {place}: {fault.cause}{hint}"
    if fault.problem == "note":
        warn(fault.message, kind=FileNote)
    elif fault.status is None:
        warn(message, names_id=fault.id is not None)
    elif fault.status != "format":
        raise from_status(fault.status, message)
    elif fault.problem in ("wrong_type", "syntax"):  # the JSON itself is well formed
        raise WrongTypeError(message)
    elif fault.key in ("id", "index") and fault.id is not None:
        raise ExistsError(message)  # an id that could be read is at fault only if it is taken
    else:
        raise ArgumentError(message)


def _report_in_file(source: Source, fault: _Fault, hint: str) -> None:
    message = f"{source.name}: {fault.message}{hint}"
    if hint and not source.takes_texts:
        message = (
            f'{source.name}: line {fault.line}: has no "embedding"; '
            "Encoder.encode makes one from a text"
        )
    if fault.status:
        raise from_status(fault.status, message)
    if message not in source.told:
        source.told.add(message)
        warn(message, kind=FileNote if fault.problem == "note" else UserWarning)


def report(source: Source | bytes, noun: str, fields: tuple[Any, ...]) -> None:
    """Raises a record's fault or, if it has no status, warns of it. The extension calls this."""
    fault = _Fault(*fields)
    hint = " (encoder=)" if fault.problem == "needs_encoder" else ""
    if isinstance(source, Source) and source.file:
        _report_in_file(source, fault, hint)
    else:
        _report_in_dict(noun, fault, hint)


@contextmanager
def blaming(name: str, verdicts: Verdicts, lines: Lines) -> Iterator[None]:
    """For a write of what was read from a file: its failure names the file, and a bad text's line.

    The write fills `verdicts`. An empty name is no file, and then errors pass unchanged.
    """
    try:
        yield
    except Error as error:
        if not name or error.status == "closed":
            raise
        for verdict, line in zip(verdicts.tolist(), lines.tolist(), strict=False):
            if cause := _native.verdict_error(verdict):
                raise FormatError(f"{name}: line {line}: {cause}") from None
        kind = FormatError if isinstance(error, ArgumentError) else type(error)
        raise kind(f"{name}: {error}") from None

"""Tells the files that Trivet saved from others, to say which call takes a file."""

import os

from .. import _native
from .._errors import FormatError
from .._types import Path
from ._file import File, name_of

_LOADERS = {"table": "load_table", "roster": "load_roster", "model": "model"}


def _saved_kind(place: Path | int) -> str | None:
    return _native.saved_kind(os.fsencode(f"/dev/fd/{place}" if isinstance(place, int) else place))


def refuse_saved(file: File) -> None:
    if kind := _saved_kind(file.path):
        raise FormatError(
            f"{name_of(file.path)}: is a saved {kind}; Runtime.{_LOADERS[kind]} loads it"
        )


def hint_if_unsaved(path: Path, kind: str) -> str:
    """Returns the end of a message for a file that could not be loaded as a table or roster."""
    if not os.path.isfile(path) or _saved_kind(path):
        return ""
    return f"; Runtime.{kind} reads files that Trivet did not save"

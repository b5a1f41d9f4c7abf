"""Tells the files that Trivet saved from others, to say which call takes a file."""

import os
import re
from contextlib import suppress

from .._errors import FormatError
from .._types import Path
from ._file import File, name_of

# A safetensors header follows its length, and begins with the metadata.
_HEADER = re.compile(rb'.{7}\0\{[^\0]*?"trivet\.kind": ?"(table|roster|model)"', re.DOTALL)
_HEADER_BYTES = 4096
_LOADERS = {"table": "load_table", "roster": "load_roster", "model": "model"}


def _start(place: Path | int) -> bytes:
    """Returns a regular file's first bytes. A pipe cannot be read twice, so it gives none."""
    with suppress(OSError):
        if os.path.isfile(place):
            with open(place, "rb", closefd=not isinstance(place, int)) as stream:
                return os.pread(stream.fileno(), _HEADER_BYTES, 0)
    return b""


def refuse_saved(file: File) -> None:
    if saved := _HEADER.match(_start(file.path)):
        kind = saved[1].decode()
        raise FormatError(
            f"{name_of(file.path)}: is a saved {kind}; Runtime.{_LOADERS[kind]} loads it"
        )


def hint_if_unsaved(path: Path, kind: str) -> str:
    """Returns the end of a message for a file that could not be loaded as a table or roster."""
    start = _start(path)
    if not start or _HEADER.match(start):
        return ""
    return f"; Runtime.{kind} reads files that Trivet did not save"

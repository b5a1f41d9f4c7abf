"""How a caller says that an argument is a file to read."""

import os
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from .._errors import FileError, WrongTypeError
from .._types import Path

KEY_OPTIONS = "id_key", "text_key", "vector_key", "label_key"  # in the extension's order

_FILE_NAME = re.compile(
    r"\S+\.(jsonl?|ndjson|[ct]sv|tab|txt|ya?ml|np[yz]|[fib]vecs|(f|f16|i|i8|u8)?bin|vec"
    r"|safetensors|parquet|arrow|feather|h5|hdf5|xlsx|pkl|pt|gz|zip)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class File:
    """A file to read in place of vectors, texts, agents or tasks. It is read each time it is used.

    `path` may also be a descriptor, which is read from its position and is not closed. Each key
    option names a key or column, or several of which the file's first is taken. `id_key=""` numbers
    the records. `meta` is a second file, with the ids and other labels of a table's rows.
    """

    path: Path | int
    _: KW_ONLY
    id_key: str | Sequence[str] | None = None
    text_key: str | Sequence[str] | None = None
    vector_key: str | Sequence[str] | None = None
    label_key: str | Sequence[str] | None = None
    meta: Path | int | None = None

    def __post_init__(self) -> None:
        for place in (self.path,) if self.meta is None else (self.path, self.meta):
            if not isinstance(place, str | bytes | os.PathLike | int) or isinstance(place, bool):
                raise WrongTypeError(f"expected a path or a descriptor, got {type(place).__name__}")
            if isinstance(place, int) and place < 0:
                raise FileError(f"{name_of(place)}: cannot read: a descriptor is never negative")
        for option in KEY_OPTIONS:
            if (keys := getattr(self, option)) is None or isinstance(keys, str):
                continue
            if not isinstance(keys, list | tuple) or not all(isinstance(k, str) for k in keys):
                raise WrongTypeError(f"{option}: expected a str or a list of them, got {keys!r}")
            object.__setattr__(self, option, tuple(keys))


AnyFile: TypeAlias = File | os.PathLike[str] | os.PathLike[bytes]


def name_of(place: Path | int) -> str:
    """What messages call a file."""
    return f"descriptor {place}" if isinstance(place, int) else os.fsdecode(place)


def as_file(given: Any) -> File | None:
    """Returns None unless the argument is a File or a path object."""
    if isinstance(given, File):
        return given
    return File(given) if hasattr(given, "__fspath__") else None


def file_named_by(text: str) -> File | None:
    """For a str that may be a path or a text. A file's name counts even if the file is missing."""
    exists = os.path.exists(text) and not os.path.isdir(text)
    if not exists and _FILE_NAME.fullmatch(text):
        raise FileError(f"{text}: there is no such file; if this is a text, put it in a list")
    return File(text) if exists else None

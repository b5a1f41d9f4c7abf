"""What the library's readers read: an open file, or JSON that was made of a caller's objects."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from .._errors import ArgumentError, FileError
from ._file import KEY_OPTIONS, File, name_of


@dataclass
class Source:
    """Records in any shape. JSON Lines in Trivet's own shape go to the extension as plain bytes."""

    file: File | None  # None for a caller's objects
    text: bytes = b""
    descriptor: int = -1
    optional: Collection[str] = ()  # the key options that it need not answer to
    takes_texts: bool = True
    told: set[str] = field(default_factory=set)  # so that a second read repeats no warning

    @property
    def name(self) -> str:
        return name_of(self.file.path) if self.file else ""

    def fields(self) -> tuple[object, ...]:
        """The extension calls this."""
        ending = "=" if self.file else "= of a trivet.File"
        keys = [
            (getattr(self.file, option, None), option + ending, option in self.optional)
            for option in KEY_OPTIONS
        ]
        return os.fsencode(self.name), self.text, self.descriptor, tuple(keys)

    def in_memory(self) -> "Source":
        """Returns a copy that can be read many times, whatever becomes of the file."""
        try:
            with open(self.descriptor, "rb", closefd=False) as stream:
                return replace(self, text=stream.read(), descriptor=-1)
        except OSError as error:
            raise FileError(f"{self.name}: cannot read: {error.strerror}") from None


def source_of(file: File) -> Source:
    """Leaves a path for the library to open, which only its reader of vectors does."""
    return Source(file, descriptor=file.path if isinstance(file.path, int) else -1)


@contextmanager
def opened(file: File) -> Iterator[Source]:
    if file.meta is not None:
        raise ArgumentError("meta= is only for the rows of a table, and takes the place of ids=")
    if isinstance(file.path, int):
        yield source_of(file)
        return
    try:
        descriptor = os.open(file.path, os.O_RDONLY)
    except OSError as error:
        raise FileError(f"{name_of(file.path)}: cannot open: {error.strerror}") from None
    try:
        yield Source(file, descriptor=descriptor)
    finally:
        os.close(descriptor)

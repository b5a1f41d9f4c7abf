"""Models, tables and rosters as named arrays, and their files."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import FormatError
from ._files._saved import hint_if_unsaved
from ._resource import Resource
from ._types import Path


class Snapshot(Resource):
    """A copy of a model, table or roster. `snapshot[name]` copies one of its arrays.

    The constructor rebuilds one that was stored elsewhere.
    """

    def __init__(self, kind: str, version: int, parts: Mapping[str, ArrayLike]) -> None:
        self._adopt(*_native.snapshot_create(kind, version))
        for name, values in parts.items():
            self.add(name, values)

    def _adopt(self, handle: _native.Handle, kind: str, version: int) -> None:
        self._handle = handle
        self._lock = threading.RLock()
        self.kind = kind
        self.version = version

    @classmethod
    def _of(cls, made: tuple[_native.Handle, str, int]) -> Self:
        snapshot = cls.__new__(cls)
        snapshot._adopt(*made)
        return snapshot

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a file that Trivet saved, and checks its checksum."""
        return cls._of(_native.snapshot_load(os.fsencode(path)))

    def save(self, path: Path) -> None:
        """Writes safetensors. The path keeps its old content until the new is whole."""
        with self._lock:
            _native.snapshot_save(self._handle, os.fsencode(path))

    def add(self, name: str, values: ArrayLike) -> None:
        """Adds a vector or matrix of uint8, uint64, float32 or float16. Name yours "user.NAME"."""
        with self._lock:
            _native.snapshot_add(self._handle, name, np.require(values, requirements=["C", "A"]))

    def keys(self) -> list[str]:
        with self._lock:
            return _native.snapshot_names(self._handle)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._lock:
            values = _native.snapshot_find(self._handle, name)
        if values is None:
            raise KeyError(name)
        return values

    def __repr__(self) -> str:
        return f"<trivet.Snapshot of a {self.kind}, version {self.version}>"


class Saveable(Resource, ABC):
    @abstractmethod
    def snapshot(self) -> Snapshot:
        """Copies the object's current state."""

    @abstractmethod
    def save(self, path: Path) -> None:
        """Writes safetensors. The path keeps its old content until the new is whole."""


@contextmanager
def opened(source: Path | Snapshot, kind: str) -> Iterator[bytes | _native.Handle]:
    """Yields what to load a "table" or a "roster" from, as the extension takes it."""
    if isinstance(source, Snapshot):
        with source._lock:
            yield source._handle
        return
    try:
        yield os.fsencode(source)
    except FormatError as error:
        error.args = (f"{error}{hint_if_unsaved(source, kind)}",)
        raise

"""Reads and writes files of vectors, some rows at a time."""

import os
import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._errors import ArgumentError
from .._resource import Resource
from .._types import Floats, Path
from ._contents import widened
from ._file import File, name_of
from ._source import source_of


class Reader(Resource):
    """Reads vectors in any format from a path, or from a descriptor that it does not close.

    `vector_key` names the key, column or array with the vectors, as in File. `tensor` names one of
    several in a safetensors or .npz file. `rows` is None for text, and for .fvecs in a pipe.
    """

    def __init__(
        self,
        file: Path | int,
        *,
        tensor: str | None = None,
        vector_key: str | Sequence[str] | None = None,
    ) -> None:
        if tensor is not None and vector_key is not None:
            raise ArgumentError("give either tensor or vector_key")
        self._source = source_of(File(file, vector_key=vector_key))
        self._handle, self.rows, self.columns = _native.reader_create(self._source, tensor)
        self._lock = threading.RLock()  # so that a signal's handler is refused, and not stuck

    def read(self, count: int | None = None) -> Floats:
        """The next `count` rows, or all that are left. There are fewer only where the file ends."""
        with self._lock:
            rows = _native.reader_read(self._handle, count)
        return widened(rows).astype(np.float32, copy=False)

    def skip(self, count: int) -> None:
        """Skips `count` rows, or all that are left. It seeks in a file and reads through a pipe."""
        with self._lock:
            _native.reader_skip(self._handle, count)


class Writer(Resource):
    """Writes a .npy file of float32. Whatever is at the path stays as it is until the commit.

    A `with` block commits unless it ends in an exception. A pipe gets nothing before the commit
    unless `rows` is given. `flat` gives a file of one column the shape (rows,).
    """

    def __init__(
        self, file: Path | int, columns: int, *, rows: int | None = None, flat: bool = False
    ) -> None:
        path, descriptor = os.fsencode(name_of(file)), file if isinstance(file, int) else -1
        self._handle = _native.writer_create(path, descriptor, columns, rows, flat)
        self._lock = threading.RLock()  # so that a signal's handler is refused, and not stuck
        self._open = True

    def write(self, rows: ArrayLike) -> None:
        """Appends rows."""
        with self._lock:
            _native.writer_write(self._handle, rows)

    def commit(self) -> None:
        """Puts the file in place, whole, and closes it."""
        with self._lock:
            try:
                _native.writer_commit(self._handle)
            finally:
                self.close()

    def close(self) -> None:
        """Discards what was not committed."""
        self._open = False
        super().close()

    def __exit__(self, *failure: object) -> None:
        if self._open and not any(failure):
            self.commit()
        self.close()

"""How tables and rosters come by their encoders."""

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from .. import _native
from .._errors import Error
from .._snapshot import Saveable
from .._types import EncoderInfo, Path, Verdicts
from . import Encoder

if TYPE_CHECKING:
    from .._runtime import Runtime

EncoderSource: TypeAlias = Encoder | Path

# Held to give a table or roster its encoder, but never while one is fetched or loaded.
lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


class Encoders:
    """Finds encoders among those that a runtime has open, or loads them."""

    def __init__(self, runtime: "Runtime") -> None:
        self.runtime = runtime

    def _open(self) -> list[Encoder]:
        children = (reference() for reference in self.runtime._children.copy())
        return [each for each in children if isinstance(each, Encoder) and not each._is_closed]

    def default(self) -> Encoder:
        return (
            next((each for each in self._open() if each._is_default), None)
            or self.runtime.encoder()
        )

    def named(
        self, source: EncoderSource | None, origin: EncoderInfo | None = None
    ) -> Encoder | None:
        """A folder or a name gets the precision and the prefixes of `origin`."""
        if source is None or isinstance(source, Encoder):
            return source
        if origin is None:
            return self.runtime.encoder(source)
        _, precision, query, document, *_ = origin
        return self.runtime.encoder(
            source, precision=precision, query_prefix=query, document_prefix=document
        )

    def saved(self, origin: EncoderInfo) -> Encoder | None:
        name, _, _, _, fingerprint, *_ = origin
        same = next((each for each in self._open() if each.fingerprint == fingerprint), None)
        try:
            return same or self.named(name, origin)
        except Error as error:
            error.args = (
                f"the saved encoder cannot be loaded (encoder= says where it is): {error}",
            )
            raise


class Collection(Saveable):
    """A table or roster. Its handle keeps its encoder's alive."""

    def __init__(
        self,
        encoders: Encoders,
        handle: _native.Handle,
        origin: EncoderInfo | None,
        set_encoder: Callable[[_native.Handle, _native.Handle], None],
    ) -> None:
        self._runtime = encoders.runtime
        self._handle = handle
        self._encoders = encoders
        self._origin = origin
        self._set_encoder = set_encoder
        self._encoder: Encoder | None = None

    @property
    def encoder(self) -> Encoder | None:
        """What encodes its texts, which is loaded now if need be. None if it takes only vectors."""
        self._load_encoder()
        return self._encoder

    @property
    def _lacks_encoder(self) -> bool:
        return self._origin is not None and self._encoder is None

    def _load_encoder(self) -> None:
        """Loads the encoder that it was saved with, unless it has one."""
        if self._origin and not self._encoder:
            self._name_encoder(self._encoders.saved(self._origin))

    def _name_encoder(self, source: EncoderSource | None) -> None:
        encoder = self._encoders.named(source, self._origin)
        with lock:
            if encoder and not self._encoder:
                self._set_encoder(self._handle, encoder._handle)
                self._encoder = encoder

    def _warn(self, verdicts: Verdicts | None, noun: str) -> None:
        if verdicts is not None and self._encoder:
            self._encoder._warn(verdicts, noun)

"""Rosters that were made from texts alone, with no encoder named.

Their texts may be only labels, for a policy that gives similarity no weight, and then no model may
be fetched. So such a roster starts as a draft without vectors, and the first call that routes
or saves settles what it is. If that needs vectors, its writes are made again with the default
encoder. A draft has no holds to carry over.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import _native
from .._encoder import Encoder
from .._encoder._collection import Collection, Encoders, lock
from .._errors import ArgumentError, ClosedError, FileError, FormatError
from .._files._file import File
from .._policy import Policy
from .._tasks import Batch, TaskLines
from .._types import EncoderInfo

_Result = TypeVar("_Result")


class Draft:
    def __init__(self, create: Callable[[_native.Handle, bool], tuple[Any, Any]]) -> None:
        self._create = create
        self._writes: list[tuple[Callable[..., Any], tuple[object, ...]]] = []

    def write(
        self, call: Callable[..., _Result], roster: _native.Handle, arguments: tuple[object, ...]
    ) -> _Result:
        result = call(roster, *arguments)
        self._writes.append((call, arguments))
        return result

    def encoded(self, encoder: Encoder) -> tuple[_native.Handle, int]:
        """Returns the handle and the dimension of a new roster, with the same writes."""
        try:
            (roster, dimension, *_), verdicts = self._create(encoder._handle, True)
            encoder._warn(verdicts, "agent")
            for call, arguments in self._writes:
                result = call(roster, *arguments)
                if isinstance(result, np.ndarray):  # the verdicts on the agents that it wrote
                    encoder._warn(result, "agent")
        except (ArgumentError, FormatError) as error:
            error.args = (f"{error}, so the roster cannot be encoded, and must be made again",)
            raise
        return roster, dimension


class MaybeDraft(Collection):
    """The part of a roster that knows whether it is a draft, and settles that."""

    def __init__(
        self, encoders: Encoders, handle: _native.Handle, dimension: int, origin: EncoderInfo | None
    ) -> None:
        super().__init__(encoders, handle, origin, _native.roster_set_encoder)
        self._draft: Draft | None = None
        self.dimension = dimension

    def _write(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        if self._draft:
            with lock:
                if self._draft:
                    return self._draft.write(call, self._handle, arguments)
        return call(self._handle, *arguments)

    def _load_encoder(self) -> None:
        self._encode_draft()
        super()._load_encoder()

    def _encode_draft(self) -> None:
        """Replaces a draft with a roster that has the default encoder."""
        if not self._draft:
            return
        _native.roster_agent_count(self._handle)  # raises if closed, so that nothing is fetched
        encoder = self._encoders.default()
        with lock:
            if not self._draft:
                return
            handle, dimension = self._draft.encoded(encoder)
            _native.roster_agent_count(self._handle)  # one that was closed meanwhile stays closed
            self._handle = handle
            self.dimension, self._encoder, self._draft = dimension, encoder, None

    def _prepare(self, batch: Batch, policy: Policy) -> None:
        """Loads an encoder if these tasks need one, and settles what a draft is to be.

        What a file needs is known only once it has been read, and that takes a settled roster.
        """
        if isinstance(batch, File):
            has_texts, is_unknown = False, True
        else:
            has_texts = batch.has_texts
            is_unknown = not (batch.text if isinstance(batch, TaskLines) else batch)
        if policy._uses_similarity and (has_texts or (self._draft and is_unknown)):
            self._load_encoder()
        elif self._draft and not policy._uses_similarity:
            with lock:
                self._draft = None

    def _settle_draft(self) -> None:
        """Encodes a draft for a call that cannot tell whether its texts are only labels."""
        try:
            self._encode_draft()
        except (ArgumentError, FileError, FormatError) as error:
            if not isinstance(error, ClosedError):
                error.args = (f"{error}; if its texts are only labels, make it with dimension=0",)
            raise

    def _add_hint(self, error: ArgumentError, policy: Policy) -> None:
        """Says what to do if the failure is that of a similarity on a roster with no vectors."""
        if not self.dimension and policy._uses_similarity and error.status == "argument":
            error.args = (f"{error}; to have its texts encoded, name the encoder (encoder=)",)

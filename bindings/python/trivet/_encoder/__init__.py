"""Sentence encoders."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arguments import _texts
from .._devices import Report
from .._errors import FileError, TextWarning, warn
from .._files._file import AnyFile
from .._resource import Resource
from .._types import Floats, Path, Precision, Role, Texts, Tokens, Verdicts
from ._hub import locate

_MOST_INDICES_NAMED = 10


@dataclass
class TextReport(Report):
    """Pass one as `report=` to get each text's verdict in place of a warning.

    A verdict is whole or cut or, for bad input, empty, not_utf8 or unknown.
    """

    verdicts: list[str] = field(default_factory=list)
    token_counts: list[int] = field(default_factory=list)


def _place(noun: str, indices: list[int]) -> str:
    if len(indices) == 1:
        return f"{noun} at index {indices[0]}"
    more = len(indices) - _MOST_INDICES_NAMED
    named = ", ".join(map(str, indices[:_MOST_INDICES_NAMED]))
    return f"each {noun} at indices {named}" + f" and {more} more" * (more > 0)


class Encoder(Resource):
    """Made by Runtime.encoder.

    `fingerprint` is a hash of all that decides its vectors. `most_tokens` counts a text's prefix,
    and the tokens that mark its ends.
    """

    def __init__(
        self,
        runtime: Resource,
        source: Path,
        precision: Precision,
        query_prefix: str | None,
        document_prefix: str | None,
    ) -> None:
        prefixes = query_prefix, document_prefix

        def load(folder: str, name: str) -> _native.Handle:
            paths = os.fsencode(folder), os.fsencode(name)
            return _native.encoder_load(runtime._handle, *paths, precision, *prefixes)

        def refuse_early(folder: str) -> None:
            """The loader reads the small files first, so it can refuse a model without weights."""
            with suppress(FileError):
                load(folder, folder)

        self._runtime = runtime
        self._handle = load(*locate(source, refuse_early))
        self._is_closed = False
        settings = source, precision, *prefixes
        self._is_default = settings == (_native.default_encoder, "int16", None, None)
        (
            self.name,
            self.precision,
            self.query_prefix,
            self.document_prefix,
            self.fingerprint,
            self.dimension,
            self.most_tokens,
        ) = _native.encoder_describe(self._handle)

    def __repr__(self) -> str:
        return f"<trivet.Encoder {self.name} of dimension {self.dimension}, {self.precision}>"

    def close(self) -> None:
        """Refuses further calls. The tables and rosters that have it go on using it."""
        self._is_closed = True
        super().close()

    def encode(
        self,
        texts: Texts | AnyFile,
        role: Role = "plain",
        *,
        out: Floats | None = None,
        pooled: bool = False,
        report: Report | None = None,
    ) -> Floats:
        """A vector for each text, or one vector for one str. `role` chooses the prefix.

        One TextWarning names the texts that were cut or are bad input, unless `report` is a
        TextReport. The vector of a text that is empty, or is not Unicode, is zeros.
        """
        target = self._runtime._handle if pooled and out is None else out
        vectors, verdicts, token_counts = _native.encoder_encode(
            self._handle, *_texts.listed(texts), role, target, report, None
        )
        self._tell(verdicts, token_counts, report)
        return vectors

    @overload
    def tokenise(  # type: ignore[overload-overlap]  # a str is an iterable of str too
        self, texts: str, role: Role = "plain", *, report: TextReport | None = None
    ) -> Tokens: ...

    @overload
    def tokenise(
        self,
        texts: Iterable[str] | AnyFile,
        role: Role = "plain",
        *,
        report: TextReport | None = None,
    ) -> list[Tokens]: ...

    def tokenise(
        self, texts: Texts | AnyFile, role: Role = "plain", *, report: TextReport | None = None
    ) -> Tokens | list[Tokens]:
        """The token ids that `encode` would use: an array for each text, or one for one str."""
        listed, is_one = _texts.listed(texts)
        tokens, verdicts = _native.encoder_tokenise(self._handle, listed, role)
        self._tell(verdicts, np.array([len(ids) for ids in tokens]), report)
        return tokens[0] if is_one else tokens

    def encode_tokens(
        self,
        tokens: ArrayLike | Iterable[ArrayLike],
        lengths: ArrayLike | None = None,
        *,
        out: Floats | None = None,
        pooled: bool = False,
        report: Report | None = None,
    ) -> Floats:
        """A vector for each row of token ids, which are never padded.

        With `lengths`, `tokens` is flat, and each text has the next so many of them.
        """
        target = self._runtime._handle if pooled and out is None else out
        ids, counts = _texts.packed(tokens, lengths)
        return _native.encoder_encode_tokens(self._handle, ids, counts, target, report)

    def _tell(self, verdicts: Verdicts, token_counts: NDArray[Any], report: Report | None) -> None:
        if isinstance(report, TextReport):
            report.verdicts = _texts.verdict_names(verdicts)
            report.token_counts = token_counts.tolist()
        else:
            self._warn(verdicts, "text")

    def _warn(self, verdicts: Verdicts, noun: str) -> None:
        """Gives one warning for all the texts of a call that are not whole."""
        if np.count_nonzero(verdicts):
            faults = (
                f"{_place(noun, np.flatnonzero(verdicts == number).tolist())}: "
                + _native.verdict_describe(self._handle, number)
                for number in np.unique(verdicts[verdicts != 0]).tolist()
            )
            warn("; ".join(faults), names_id=True, kind=TextWarning)

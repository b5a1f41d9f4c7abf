"""Names for the types that several modules use."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

AttributeColumns: TypeAlias = dict[str, NDArray[np.float64]]  # with NaN for none
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float32]
HoldTokens: TypeAlias = SupportsIndex | Iterable[SupportsIndex]  # one for each task
Integers: TypeAlias = NDArray[np.int64]
Id: TypeAlias = str | int
Ids: TypeAlias = NDArray[Any]  # of int64, or of objects where that cannot hold them
Lines: TypeAlias = NDArray[np.uintp]  # where each record or text is in its file, from 1
Metric: TypeAlias = Literal["cosine"] | Literal["dot"] | Literal["euclidean"]
Names: TypeAlias = str | Iterable[str]
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Precision: TypeAlias = Literal["int16"] | Literal["int8"]
Record: TypeAlias = Mapping[str, Any]
Role: TypeAlias = Literal["plain"] | Literal["query"] | Literal["document"]
RowLabels: TypeAlias = tuple[
    tuple[Id, ...] | None, tuple[str | None, ...], tuple[tuple[str, ...], ...], AttributeColumns
]
Texts: TypeAlias = str | Iterable[str]
Tokens: TypeAlias = NDArray[np.uint32]
Verdicts: TypeAlias = NDArray[np.intc]  # the library's numbers for them

# The levels of a chunk of an Arrow column, outermost first. A level of lists is (nulls, starts,
# sizes), and the last level is (nulls, numbers). `nulls` has a flag for each item, or is None.
ArrowChunk: TypeAlias = list[tuple[Any, ...]]
# An encoder's name, precision, two prefixes, fingerprint, dimension and most tokens.
EncoderInfo: TypeAlias = tuple[str, Precision, str, str, int, int, int]
# Scores, a table's ids, counts, outcomes, terms, replays, the library's list of identities, the
# texts' verdicts, the device's name and the reason's number.
Answer: TypeAlias = tuple[
    Floats,
    Any,
    NDArray[np.intp],
    NDArray[np.intc],
    Floats | None,
    Flags | None,
    object,
    Verdicts | None,
    str,
    int,
]
# A roster's answer, the library's list of explanations, and an assign's tokens and better_busy.
Routed: TypeAlias = tuple[Answer, object, Integers | None, Flags | None]
# A queue's handle, a request's id, whether its inputs are borrowed, the accepted requests by id,
# and the request. With one, the extension submits an operation, adds the request to those, and
# returns arrays that are yet to be filled.
Ticket: TypeAlias = tuple[object, int, bool, dict[int, Any], object]
# The request's id, its failure's status and message, the device's name, the reason's number and
# the count of rows.
Completion: TypeAlias = tuple[int, tuple[str, str] | None, str, int, int]

"""Names for the types that several modules use."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Id: TypeAlias = str | int
Metric: TypeAlias = Literal["cosine"] | Literal["dot"] | Literal["euclidean"]
Names: TypeAlias = str | Iterable[str]
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Record: TypeAlias = Mapping[str, Any]

# Scores, ids, counts, outcomes, terms, the device's name and the reason's number.
Answer: TypeAlias = tuple[
    Floats, Integers, NDArray[np.intp], NDArray[np.intc], Floats | None, str, int
]

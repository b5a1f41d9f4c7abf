"""What is measured: the work, who does it, and how times are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Vectors:
    """A table of unit vectors, of a kind in data.py or from a folder of embeddings."""

    rows: int
    dimension: int
    kind: str | Path = "gaussian"


@dataclass(frozen=True)
class Search:
    """Top k by cosine. `tags` are required in turn by the queries of a batch."""

    table: Vectors
    k: int = 10
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Predict:
    """Dense layers with ReLU between them, and softmax at the end."""

    widths: tuple[int, ...]


@dataclass(frozen=True)
class Route:
    """Agents with one vector, tags and four weighted attributes; each task requires a tag.

    A `capacity` makes it an assignment. `alike` tasks all prefer the same agents.
    """

    agents: Vectors
    k: int = 10
    capacity: int | None = None
    alike: bool = False


@dataclass(frozen=True)
class Encode:
    """Texts of `tokens` tokens each to vectors, from their ids or, if `spelled`, their words."""

    folder: Path
    tokens: int
    spelled: bool = False


Work = Search | Predict | Route | Encode


@dataclass(frozen=True)
class Side:
    """A library with its settings. `library` is a module of bench.sides, less its suffix."""

    name: str
    library: str
    threads: int
    backend: str = "cpu"
    avx2: bool = False  # restricted to AVX2
    pooled: bool = False  # Trivet: inputs and outputs lie in its pool
    blas: bool = False  # Trivet: allow_blas
    half: bool = False  # PyTorch: float16, so its answers may differ
    precision: str = "float32"  # of an encoder
    cpu_kernel: str | None = None  # Trivet: not the fastest
    compiled: bool = False  # PyTorch: through torch.compile
    grouped: bool = False  # PyTorch: selects among the maxima of groups first


@dataclass(frozen=True)
class Run:
    """One thing to time."""

    side: Side
    work: Work
    batch: int


@dataclass(frozen=True)
class Comparison:
    """Ours against the fastest of `others`.

    A "speed" ratio is their time over ours, and its target is a minimum. A "cost" ratio is ours
    over theirs, and its target is a maximum; a difference of up to `slack` seconds always passes.
    """

    title: str
    ours: Run
    others: tuple[Run, ...]
    target: float | None = None
    ratio: Literal["speed", "cost"] = "speed"
    slack: float = 0.0


@dataclass(frozen=True)
class Probe:
    """A measurement of Trivet alone, made by the function `name` of bench.probes."""

    title: str
    name: str
    run: Run
    unit: str
    most: float | None = None


@dataclass(frozen=True)
class Variant:
    """One way in which a side can do a run. The fastest is the one that is reported.

    `call` takes `inputs` from host memory to host memory. `read` turns what it returned into
    (outputs,) or (scores, ids), and `device` into the name of the device that ran it.
    """

    name: str
    inputs: NDArray[Any]
    call: Callable[[], Any]
    read: Callable[[Any], tuple[NDArray[Any], ...]] = tuple
    device: Callable[[Any], str] | None = None


class AbsentError(Exception):
    """A library or a device that this machine does not have."""

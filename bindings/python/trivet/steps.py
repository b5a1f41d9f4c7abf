"""The steps of a model. Each maps the previous step's output x to y, then applies its activation.

The activations are none, relu, leaky_relu, elu, gelu, gelu_tanh, silu, sigmoid, tanh, softplus,
selu, softmax and log_softmax. `alpha` is for leaky_relu (0.01 unless given) and elu (1), and is the
threshold above which softplus gives x (20).
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ArgumentError

__all__ = [
    "Activation",
    "Add",
    "Clip",
    "Concatenate",
    "Dense",
    "L1Normalise",
    "L2Normalise",
    "Mask",
    "MaxNormalise",
    "Maximum",
    "Minimum",
    "Multiply",
    "Normalise",
    "Recall",
    "ReplaceInfinity",
    "RmsNormalise",
    "ScaleShift",
    "Slice",
    "Step",
    "ZeroNan",
]


@dataclass(frozen=True, eq=False)
class Step:
    """What all steps share."""

    _KIND: ClassVar[int]  # a trivet_step_kind
    _: KW_ONLY
    activation: str = "none"
    alpha: float | None = None

    def fields(self) -> dict[str, Any]:
        """The fields of the C library's trivet_step that this step sets."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {"kind": self._KIND, **given}


@dataclass(frozen=True, eq=False)
class Dense(Step):
    """y = weights @ x + bias, with weights of shape (outputs, inputs), as in PyTorch."""

    _KIND = 0
    weights: ArrayLike
    bias: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Activation(Step):
    """y = x, for an activation by itself."""

    _KIND = 1
    activation: str = field()  # without the base class's default


@dataclass(frozen=True, eq=False)
class ScaleShift(Step):
    """y = x * scale + bias, element by element."""

    _KIND = 2
    scale: ArrayLike | None = None
    bias: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Normalise(Step):
    """y = (x - mean) / sqrt(variance + epsilon) * scale + bias, over each row."""

    _KIND = 3
    scale: ArrayLike | None = None
    bias: ArrayLike | None = None
    epsilon: float = 1e-5


@dataclass(frozen=True, eq=False)
class _WithSource(Step):
    source: int


class Add(_WithSource):
    """y = x + the input of step number `source`. 0 adds the model's input."""

    _KIND = 4


@dataclass(frozen=True, eq=False)
class Slice(Step):
    """y = x[first : first + count]."""

    _KIND = 5
    first: int
    count: int


@dataclass(frozen=True, eq=False)
class Clip(Step):
    """y = x, clamped between `low` and `high`."""

    _KIND = 6
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True, eq=False)
class ZeroNan(Step):
    """y = x, but 0 for NaN."""

    _KIND = 7


@dataclass(frozen=True, eq=False)
class ReplaceInfinity(Step):
    """y = x, but `low` for minus infinity and `high` for infinity. Either may be NaN."""

    _KIND = 8
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True, eq=False)
class RmsNormalise(Step):
    """y = x / sqrt(mean(x ** 2) + epsilon) * scale + bias, over each row."""

    _KIND = 9
    scale: ArrayLike | None = None
    bias: ArrayLike | None = None
    epsilon: float = 1e-5


@dataclass(frozen=True, eq=False)
class _UnitNormalise(Step):
    scale: ArrayLike | None = None
    bias: ArrayLike | None = None
    epsilon: float = 0
    low: float = -math.inf


class L2Normalise(_UnitNormalise):
    """y = x / max(sqrt(sum(x ** 2)) + epsilon, low) * scale + bias, over each row."""

    _KIND = 10


class L1Normalise(_UnitNormalise):
    """y = x / max(sum(abs(x)) + epsilon, low) * scale + bias, over each row."""

    _KIND = 11


class MaxNormalise(_UnitNormalise):
    """y = x / max(max(abs(x)) + epsilon, low) * scale + bias, over each row."""

    _KIND = 12


@dataclass(frozen=True, eq=False)
class Mask(Step):
    """y = x * scale + bias, but y = bias where scale is 0. The bias may hold minus infinity."""

    _KIND = 13
    scale: ArrayLike | None = None
    bias: ArrayLike | None = None


class Recall(_WithSource):
    """y = the input of step number `source`, which starts another branch."""

    _KIND = 14


class Concatenate(_WithSource):
    """y = the input of step number `source`, followed by x."""

    _KIND = 15


class Multiply(_WithSource):
    """y = x * the input of step number `source`, element by element."""

    _KIND = 16


class Maximum(_WithSource):
    """y = the larger of x and the input of step number `source`; NaN if either is."""

    _KIND = 17


class Minimum(_WithSource):
    """y = the smaller of x and the input of step number `source`; NaN if either is."""

    _KIND = 18


def input_width_of(steps: Sequence[Step]) -> int:
    """The width of the first array among the steps, unless the width changes before it."""
    for step in steps:
        if isinstance(step, Slice | Concatenate):
            break
        for name in ("weights", "scale", "bias"):
            if shape := np.shape(step.fields().get(name, 0)):
                return int(shape[-1])
    raise ArgumentError("these steps do not show the input's width: give input_width")

"""The steps of a pipeline over grids."""

import operator
from collections.abc import Iterable, Mapping
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

Cells: TypeAlias = NDArray[np.uint8]
GridStep: TypeAlias = str | Mapping[int, int] | Iterable[SupportsIndex]
GridSteps: TypeAlias = str | Iterable[GridStep]


def _step_text(step: GridStep) -> str:
    if isinstance(step, str):
        return step
    if isinstance(step, Mapping):
        entries = [f"{operator.index(old)}={operator.index(new)}" for old, new in step.items()]
    elif isinstance(step, Iterable):
        entries = [str(operator.index(new)) for new in step]
    else:
        raise TypeError(f"a step is a string, a dict or a table, not {type(step).__name__}")
    return "recolour:" + (":".join(entries) or "0")


def as_text(steps: GridSteps) -> str:
    """Returns the steps as text for trivet_grid_pipeline_parse."""
    if isinstance(steps, str):
        return steps
    return _step_text(steps) if isinstance(steps, Mapping) else ",".join(map(_step_text, steps))

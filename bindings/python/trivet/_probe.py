"""Times a device's raw copies, launches and matrix products, and measures its energy use."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError
from ._resource import Resource

# In the order of the C enums.
_COPIES = (None, "to_device", "to_host", "on_device")
_HOSTS = ("page_locked", "pageable", "gathered")


@dataclass(frozen=True)
class ProbeTask:
    """`copies` of `bytes` each, a product of matrices of `order`, both at once, or a launch."""

    copy: Literal["to_device", "to_host", "on_device"] | None = None
    bytes: int = 0
    copies: int = 1
    host: Literal["page_locked", "pageable", "gathered"] = "page_locked"
    order: int = 0
    use_blas: bool = False

    def _fields(self) -> tuple[int, ...]:
        if self.copy not in _COPIES or self.host not in _HOSTS:
            raise ArgumentError(f"copy is one of {_COPIES}, and host one of {_HOSTS}")
        kinds = _COPIES.index(self.copy), _HOSTS.index(self.host)
        return *kinds, self.bytes, self.copies, self.order, self.use_blas


class Probe(Resource):
    """Made by Runtime.probe."""

    def __init__(self, handle: _native.Handle) -> None:
        self._handle = handle

    def check(self, task: ProbeTask) -> bool:
        """Runs the task on generated data, and says whether the result is exact."""
        return _native.probe_check(self._handle, task._fields())

    def time(self, task: ProbeTask, count: int = 1) -> NDArray[np.float64]:
        """The seconds of each of `count` repeats. Check the task first, which fills its memory."""
        return _native.probe_time(self._handle, task._fields(), count)


class Meter(Resource):
    """Made by Runtime.meter. Its `source` is "nvml", "rapl" or "hwmon"."""

    def __init__(self, handle: _native.Handle, source: str) -> None:
        self._handle = handle
        self.source = source

    def read(self) -> float:
        """Joules since the meter was made. Measure over seconds, reading ten times a second."""
        return _native.meter_read(self._handle)

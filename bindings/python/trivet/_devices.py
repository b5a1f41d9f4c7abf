"""The records in which a runtime describes its devices, its memory and its calls."""

from dataclasses import dataclass
from itertools import count

from . import _native


@dataclass(frozen=True)
class Device:
    """One device, or one backend that has none, in which case `reason` says why."""

    name: str
    backend: str
    state: str
    description: str
    driver: str
    reason: str
    same_as: str
    screens_only: bool
    memory_bytes: int
    compute_units: int


@dataclass(frozen=True)
class PoolStats:
    """Sums over host, page-locked and device memory."""

    requests: int
    reused: int
    used_bytes: int
    kept_bytes: int
    peak_bytes: int
    locked_bytes: int
    device_bytes: int
    resident_host_bytes: int
    resident_device_bytes: int


@dataclass(slots=True)
class Report:
    """Pass one as `report=` to learn which device ran a call, and why."""

    device: str = ""
    reason: str = ""


def cpu_kernels() -> list[str]:
    """The CPU kernels that this machine can run, fastest first. All give the same answers."""
    names = []
    for index in count():
        if (name := _native.cpu_kernel_name(index)) is None:
            break
        names.append(name)
    return names

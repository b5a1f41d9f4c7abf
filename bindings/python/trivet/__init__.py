"""Exact vector search, agent routing and small neural models, on CUDA, OpenCL or the CPU.

rt = trivet.Runtime()
scores, ids = rt.table(vectors).search(queries, k=10)
"""

from . import _native, steps
from ._agents import Agents
from ._devices import Device, PoolStats, Report, cpu_kernels
from ._encoder import Encoder, TextReport
from ._errors import (
    ArgumentError,
    BusyError,
    ClosedError,
    DeviceError,
    DeviceTimeoutError,
    Error,
    ExistsError,
    FileError,
    FileNote,
    FormatError,
    LimitError,
    NotFoundError,
    OutOfMemoryError,
    RequestCancelledError,
    TextWarning,
    UnavailableError,
    UnsupportedError,
    WrongTypeError,
)
from ._files import Reader, Writer
from ._files._file import File
from ._filter import Filter
from ._model import Model
from ._policy import Policy
from ._probe import Meter, Probe, ProbeTask
from ._queue import Queue
from ._results import Pick, Picks, SearchResult
from ._roster import AgentInfo, Roster
from ._roster._holds import ExpiredHolds, Hold, HoldCount
from ._runtime import Runtime
from ._snapshot import Snapshot
from ._table import Table
from ._tasks import Tasks

__version__: str = _native.version
DEFAULT_ENCODER: str = _native.default_encoder
PROMETHEUS_CONTENT_TYPE: str = _native.prometheus_content_type

__all__ = [
    "DEFAULT_ENCODER",
    "PROMETHEUS_CONTENT_TYPE",
    "AgentInfo",
    "Agents",
    "ArgumentError",
    "BusyError",
    "ClosedError",
    "Device",
    "DeviceError",
    "DeviceTimeoutError",
    "Encoder",
    "Error",
    "ExistsError",
    "ExpiredHolds",
    "File",
    "FileError",
    "FileNote",
    "Filter",
    "FormatError",
    "Hold",
    "HoldCount",
    "LimitError",
    "Meter",
    "Model",
    "NotFoundError",
    "OutOfMemoryError",
    "Pick",
    "Picks",
    "Policy",
    "PoolStats",
    "Probe",
    "ProbeTask",
    "Queue",
    "Reader",
    "Report",
    "RequestCancelledError",
    "Roster",
    "Runtime",
    "SearchResult",
    "Snapshot",
    "Table",
    "Tasks",
    "TextReport",
    "TextWarning",
    "UnavailableError",
    "UnsupportedError",
    "Writer",
    "WrongTypeError",
    "cpu_kernels",
    "steps",
]

"""The runtime, from which everything else is made."""

import json
import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _native
from .._arguments._attributes import Attributes, are_columns, columns_of
from .._arguments._columns import as_array
from .._arguments._grids import Cells, GridSteps, as_text
from .._devices import Device, PoolStats, Report
from .._encoder import Encoder
from .._encoder._collection import Encoders, EncoderSource
from .._errors import ArgumentError, WrongTypeError
from .._files._file import AnyFile
from .._model import Model
from .._probe import Meter, Probe
from .._queue import Queue
from .._resource import Resource
from .._roster import Roster
from .._roster._agents import AgentSource
from .._roster._making import Settings, make_roster
from .._snapshot import Snapshot, opened
from .._table import Labels, RowIds, RowNames, Rows, Table
from .._table_making import make_table
from .._types import Floats, Metric, Names, Path, Precision, Record
from ..steps import Step, input_width_of
from . import _mailbox

_Child = TypeVar("_Child", bound=Resource)


def _listed(names: Names) -> list[str]:
    """Splits a comma-separated string, as on the command line, or copies a list."""
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)


class Runtime(Resource):
    """Devices, workers, the memory pool and the kernel cache. One serves a whole process.

    `backend` is "auto", one name ("cuda", "opencl", "cpu"), or a strict order of fallback
    ("cuda,cpu"). `device` is a name ("cuda:1") or a number; several of them, or "all", share the
    work. An option that is None has the C library's default. `on_log(level, message)`, with a
    level from `logging`, and `on_event(device)` are called on a thread of their own, shortly after
    the fact.
    """

    def __init__(
        self,
        backend: Names = "auto",
        *,
        device: str | int | Iterable[str | int] | None = None,
        device_memory_bytes: int | None = None,
        always_shard: bool = False,
        even_shares: bool = False,
        threads: int | None = None,
        fallback: bool = True,
        cpu_kernel: str | None = None,
        use_amx: bool = True,
        timeout_ms: int | None = None,
        retry_ms: int | None = None,
        pool_bytes: int | None = None,
        cache_directory: Path | None = None,
        cache_bytes: int | None = None,
        on_log: _mailbox.OnLog | None = None,
        on_event: _mailbox.OnEvent | None = None,
    ) -> None:
        self._listener = _mailbox.Listener(on_log, on_event) if on_log or on_event else None
        self._children: list[weakref.ref[Resource]] = []
        if isinstance(device, Iterable) and not isinstance(device, str):
            device = ",".join(map(str, device))
        self._handle = _native.runtime_create(
            ",".join(_listed(backend)),
            None if device is None else str(device),
            fallback,
            threads,
            cpu_kernel,
            use_amx,
            timeout_ms,
            retry_ms,
            pool_bytes,
            None if cache_directory is None else os.fsencode(cache_directory),
            cache_bytes,
            self._listener.address if self._listener else 0,
            always_shard,
            even_shares,
            device_memory_bytes,
        )

    def close(self) -> None:
        """Closes everything that was made from it too. Arrays from its pool stay valid."""
        super().close()
        for reference in self._children.copy():
            if (child := reference()) is not None:
                child.close()
        if self._listener:
            _mailbox.deliver()

    def _adopt(self, child: _Child) -> _Child:
        # Unlike a WeakSet, a list can be copied while another thread adds to it.
        self._children.append(weakref.ref(child, self._children.remove))
        return child

    def encoder(
        self,
        source: Path = _native.default_encoder,
        *,
        precision: Precision = "int16",
        query_prefix: str | None = None,
        document_prefix: str | None = None,
    ) -> Encoder:
        """A sentence encoder from a sentence-transformers folder, or by its name on the hub.

        A model that is not in Hugging Face's cache is fetched into it. A prefix that is None comes
        from the model's files, if they have one.
        """
        return self._adopt(Encoder(self, source, precision, query_prefix, document_prefix))

    def table(
        self,
        vectors: Rows | Record | Sequence[Record] | None = None,
        *,
        ids: RowIds | None = None,
        names: RowNames | None = None,
        tags: Iterable[Names] | None = None,
        attributes: Attributes | Names | None = None,
        dimension: int | None = None,
        metric: Metric = "cosine",
        storage: DTypeLike = "float32",
        expected_rows: int = 0,
        encoder: EncoderSource | None = None,
    ) -> Table:
        """A table of vectors or texts, as by Table.insert, or an empty one.

        `vectors` may also be dicts in any shape that `trivet search` reads. A lone str is a path if
        there is such a file. With `storage` float16, rows are rounded on insertion, and answers are
        exact for the rounded rows. `encoder` is an Encoder, a folder or a name on the hub. Without
        it, a table of texts has the default one, and refuses vectors.

        `attributes` maps names to columns of numbers, for a Filter's ranges. Names alone declare
        them, and take the keys or columns of those names from a file or dicts.
        """
        has_columns = attributes is None or are_columns(attributes)
        columns = columns_of(attributes if has_columns else None)
        declared = [] if attributes is None or has_columns else _listed(attributes)
        if not all(isinstance(name, str) for name in declared):
            raise WrongTypeError("attributes: expected a dict from names to columns, or only names")
        labels = Labels(ids, names, tags, columns)
        shape = dimension, expected_rows, metric, storage
        return self._adopt(make_table(Encoders(self), vectors, labels, declared, *shape, encoder))

    def roster(
        self,
        agents: AgentSource = (),
        *,
        dimension: int | None = None,
        attributes: Names | None = None,
        storage: DTypeLike = "float32",
        blend: float | None = None,
        encoder: EncoderSource | None = None,
    ) -> Roster:
        """A roster of dicts, Agents or a file. The dimension and attributes default to theirs.

        Dicts may be in any shape that `trivet route` reads, such as a list of tools.
        `encoder` is an Encoder, a folder or a name on the hub. Without it, agents that have only
        texts get the default one when similarity first needs it. `blend` is how far each skill is
        drawn towards the mean of its agent's skills. The default is 0.5 for agents given as text,
        and 0 for those given as vectors.
        """
        names = None if attributes is None else _listed(attributes)
        settings = Settings(dimension, names, storage, blend)
        return self._adopt(make_roster(Encoders(self), agents, settings, encoder))

    def load_table(
        self,
        source: Path | Snapshot,
        *,
        expected_rows: int = 0,
        attributes: Names = (),
        encoder: EncoderSource | None = None,
    ) -> Table:
        """Loads a saved table, and adds any of `attributes` that it lacks.

        Without `encoder`, it loads its own when a text first needs it.
        """
        if are_columns(attributes):
            raise WrongTypeError("attributes: give only names here, and the values to Table.update")
        with opened(source, "table") as saved:
            names = _listed(attributes)
            made = _native.table_load(self._handle, saved, expected_rows, names, encoder is None)
        table = Table(Encoders(self), *made)
        table._name_encoder(encoder)
        return self._adopt(table)

    def load_roster(
        self,
        source: Path | Snapshot,
        *,
        attributes: Names = (),
        blend: float | None = None,
        encoder: EncoderSource | None = None,
    ) -> Roster:
        """As `load_table`, for a roster with its holds.

        A `blend` replaces the saved one, and drops a fitted head.
        """
        with opened(source, "roster") as saved:
            names = _listed(attributes)
            made = _native.roster_load(self._handle, saved, names, blend, encoder is None)
        roster = Roster(Encoders(self), *made)
        roster._name_encoder(encoder)
        return self._adopt(roster)

    def model(
        self,
        source: Path | Snapshot | Sequence[Step],
        *,
        output_name: str | None = None,
        activations: Names = (),
        layers: Names = (),
        epsilon: float = 1e-5,
        input_width: int | None = None,
        allow_blas: bool = False,
    ) -> Model:
        """A model from a file or a snapshot, or from a list of `trivet.steps`.

        `output_name` picks one of an ONNX model's outputs. For safetensors, where the file does
        not say: `activations` names what follows each layer, `layers` picks and orders the layers,
        and `epsilon` is for normalisations. `allow_blas` lets OpenBLAS and cuBLAS run wide layers,
        whose last bits may then differ between devices and batch sizes.
        """
        if isinstance(source, str | bytes | os.PathLike):
            words = _listed(activations), _listed(layers)
            made = _native.model_load(
                self._handle, os.fsencode(source), output_name, *words, epsilon, allow_blas
            )
        elif activations or layers or output_name is not None:
            raise ArgumentError("activations, layers and output_name are for files, not steps")
        elif isinstance(source, Snapshot):
            with source._lock:
                made = _native.model_restore(self._handle, source._handle, allow_blas)
        else:
            steps = list(source)
            if not all(isinstance(step, Step) for step in steps):
                raise TypeError("a model is made from a path, or from a list of trivet.steps")
            width = input_width_of(steps) if input_width is None else input_width
            fields = [step.fields() for step in steps]
            made = _native.model_create(self._handle, width, fields, allow_blas)
        model = Model(self, *made)
        if input_width not in (None, model.input_width):
            raise ArgumentError(f"the model takes {model.input_width} inputs, not {input_width}")
        return self._adopt(model)

    def cosine(
        self,
        a: ArrayLike | AnyFile,
        b: ArrayLike | AnyFile,
        *,
        all_pairs: bool = False,
        out: Floats | None = None,
        pooled: bool = False,
        report: Report | None = None,
    ) -> Floats:
        """The cosine of each row of `a` with the same row of `b`, or with every row of it."""
        target = self._handle if pooled and out is None else out
        return _native.cosine(self._handle, a, b, all_pairs, target, report, None)

    @overload
    def grids(
        self, grids: NDArray[Any], steps: GridSteps, *, report: Report | None = None
    ) -> Cells: ...

    @overload
    def grids(
        self, grids: Iterable[ArrayLike], steps: GridSteps, *, report: Report | None = None
    ) -> list[Cells]: ...

    def grids(
        self, grids: Iterable[ArrayLike], steps: GridSteps, *, report: Report | None = None
    ) -> Cells | list[Cells]:
        """Each grid after `steps`, such as "rot90,flipud,gt:5", as uint8.

        An array of one grid or of many gives an array, and a list of grids gives a list. In a list
        of steps, a dict or a table recolours.
        """
        return _native.grid_run(self._handle, grids, as_text(steps), report, None)

    def queue(
        self,
        *,
        capacity: int | None = None,
        capacity_bytes: int | None = None,
        batch_rows: int | None = None,
        threads: int | None = None,
        borrow_inputs: bool = False,
    ) -> Queue:
        """A queue of awaitable calls. An option that is None has the C library's default.

        Past `capacity` requests, or `capacity_bytes` of their inputs, it raises BusyError. It runs
        `threads` batches at once, of up to `batch_rows` each. `borrow_inputs` reads input arrays in
        place, without copying them.
        """
        made = _native.queue_create(self._handle, capacity, capacity_bytes, batch_rows, threads)
        return self._adopt(Queue(self, *made, borrow_inputs))

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """An array in the pool's memory, not cleared. A GPU reads such inputs much faster."""
        wanted = np.dtype(dtype)
        return _native.pool_array(self._handle, shape, wanted.num).view(wanted)

    def array(self, values: ArrayLike) -> Floats:
        """A float32 copy of `values` in the pool's memory."""
        source = as_array(values, "values")
        copy = self.empty(source.shape)
        np.copyto(copy, source)
        return copy

    def warm_up(self) -> None:
        """Starts devices, uploads and compiles now. Without it, the CPU answers at first."""
        _native.runtime_warm_up(self._handle)

    def devices(self) -> list[Device]:
        """Every device in order of preference, and an entry for each backend that has none."""
        return [Device(*fields) for fields in _native.runtime_devices(self._handle)]

    def stats(self) -> dict[str, Any]:
        """The devices' health and all counters, with the keys of the JSON form.

        It loads no driver and waits for no device, so an event loop may call it.
        """
        figures: dict[str, Any] = json.loads(self.stats_text("json"))
        return figures

    def stats_text(
        self,
        format: Literal["prometheus", "json"] = "prometheus",
        *,
        labels: Mapping[str, str] | None = None,
    ) -> str:
        """The statistics as text, with `labels` on every sample."""
        if format not in ("prometheus", "json"):
            raise ArgumentError(f'the format is "prometheus" or "json", not {format!r}')
        return _native.stats_text(self._handle, format == "json", list(dict(labels or ()).items()))

    def probe(self, *, bytes: int | None = None, order: int | None = None) -> Probe:
        """Times tasks of up to `bytes` and `order`. It needs a named backend and no fallback."""
        return self._adopt(Probe(_native.probe_create(self._handle, bytes, order)))

    def meter(self, device: str) -> Meter:
        """A device's energy meter. Where there is none, UnavailableError says why."""
        return Meter(*_native.meter_create(self._handle, device))

    def pool_stats(self) -> PoolStats:
        """How much memory is in use, and how often it was reused."""
        return PoolStats(*_native.pool_stats(self._handle))

    def trim(self, keep_bytes: int = 0) -> None:
        """Frees the pool's unused memory until at most `keep_bytes` is left."""
        _native.pool_trim(self._handle, keep_bytes)

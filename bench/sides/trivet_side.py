"""Trivet, through its Python package."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import compress
from typing import Literal, cast

import numpy as np
import trivet
from numpy.typing import NDArray

from .. import data
from ..work import AbsentError, Encode, Floats, Predict, Route, Run, Search, Side, Variant, Work

VERSION = f"{trivet.__version__}, CPU kernels {' '.join(trivet.cpu_kernels())}"

Loaded = trivet.Table | trivet.Model | trivet.Roster | trivet.Encoder


def backends() -> list[str]:
    """The CPU, and those whose devices `auto` would use."""
    with trivet.Runtime() as runtime:
        usable = {
            each.backend for each in runtime.devices() if each.state not in ("missing", "unused")
        }
    return sorted(usable)


def best_kernel() -> str:
    return trivet.cpu_kernels()[0]


def run_program(folder: str, name: str, *arguments: object) -> float:
    """The first figure that one of this folder's C programs prints."""
    program = shutil.which(name, path=folder)
    if not program:
        raise AbsentError(f"{folder} has no program {name}: run make, or give --programs")
    return float(subprocess.check_output([program, *map(str, arguments)], text=True).split()[0])


def peak(folder: str, threads: int, avx2: bool, what: str | int) -> float:
    return run_program(folder, "peak", "avx2" if avx2 else best_kernel(), threads, what)


def new_runtime(side: Side) -> trivet.Runtime:
    kernel = "avx2" if side.avx2 else side.cpu_kernel
    if kernel and kernel not in trivet.cpu_kernels():
        raise AbsentError(f"this processor has no kernel {kernel}")
    try:
        return trivet.Runtime(side.backend, threads=side.threads, cpu_kernel=kernel)
    except trivet.UnavailableError as error:
        raise AbsentError(str(error)) from None


def _table(runtime: trivet.Runtime, work: Search) -> trivet.Table:
    tags = None
    if work.tags:
        has = zip(*(data.rows_with(tag, work.table.rows) for tag in data.ROW_TAGS), strict=True)
        tags = [list(compress(data.ROW_TAGS, row)) for row in has]
    return runtime.table(data.table(work.table), tags=tags)


def _roster(runtime: trivet.Runtime, work: Route) -> trivet.Roster:
    agents = data.roster(work)
    return runtime.roster(
        trivet.Agents(
            agents.vectors,
            tags=[list(compress(data.AGENT_TAGS, row)) for row in agents.has_tag.T],
            attributes=dict(zip(data.WEIGHTS, agents.attributes.T, strict=True)),
            capacity=work.capacity,
        )
    )


def load(runtime: trivet.Runtime, side: Side, work: Work) -> Loaded:
    if isinstance(work, Encode):
        precision = cast(Literal["int16", "int8"], side.precision)
        return runtime.encoder(work.folder, precision=precision)
    if isinstance(work, Search):
        return _table(runtime, work)
    if isinstance(work, Route):
        return _roster(runtime, work)
    *hidden, last = data.layers(work)
    steps = [trivet.steps.Dense(*layer, activation="relu") for layer in hidden]
    steps.append(trivet.steps.Dense(*last, activation="softmax"))
    return runtime.model(steps, allow_blas=side.blas)


def _outputs(batch: int, k: int) -> tuple[Floats, NDArray[np.int64]]:
    return np.empty((batch, k), np.float32), np.empty((batch, k), np.int64)


def _search(table: trivet.Table, work: Search, queries: Floats) -> Variant:
    each = [trivet.Filter(require=tag) for tag in work.tags]
    filters: trivet.Filter | list[trivet.Filter] | None = each[0] if each else None
    if len(each) > 1:
        filters = [each[at % len(each)] for at in range(len(queries))]
    k, out = work.k, _outputs(len(queries), work.k)
    return Variant(
        "",
        queries,
        lambda: table.search(queries, k, filter=filters, out=out),
        tuple,
        lambda found: found.device,
    )


def _route(roster: trivet.Roster, work: Route, vectors: Floats) -> Variant:
    each = [trivet.Filter(require=tag) for tag in data.AGENT_TAGS]
    tasks = trivet.Tasks(
        vectors, filter=[each[at] for at in data.required_tags(work, len(vectors))]
    )
    policy, k = trivet.Policy(weights=data.WEIGHTS), work.k
    return Variant(
        "",
        vectors,
        (lambda: roster.assign(tasks, policy, keep_holds=False))
        if work.capacity
        else (lambda: roster.score(tasks, k, policy)),
        lambda picks: (picks.scores, picks.positions),
        lambda picks: picks.device,
    )


def _predict(model: trivet.Model, inputs: Floats, outputs: Floats) -> Variant:
    def device(_: Floats) -> str:
        report = trivet.Report()
        model.predict(inputs, outputs, report=report)
        return report.device

    return Variant("", inputs, lambda: model.predict(inputs, outputs), lambda y: (y,), device)


def _encode(encoder: trivet.Encoder, work: Encode, out: Floats) -> Variant:
    ids = np.zeros((len(out), work.tokens), np.uint32)
    texts = np.empty((len(out), 1), object)
    column = texts[:, 0]

    def call(report: trivet.Report | None = None) -> Floats:
        if work.spelled:
            return encoder.encode(column.tolist(), out=out, report=report)
        return encoder.encode_tokens(ids, out=out, report=report)

    def device(_: Floats) -> str:
        report = trivet.Report()
        call(report)
        return report.device

    return Variant("", texts if work.spelled else ids, call, lambda y: (y,), device)


def variant(runtime: trivet.Runtime, loaded: Loaded, run: Run) -> Variant:
    def empty(width: int) -> Floats:
        shape = run.batch, width
        return runtime.empty(shape) if run.side.pooled else np.empty(shape, np.float32)

    match loaded, run.work:
        case trivet.Table(), Search():
            return _search(loaded, run.work, empty(loaded.dimension))
        case trivet.Roster(), Route():
            return _route(loaded, run.work, empty(loaded.dimension))
        case trivet.Model(), Predict():
            return _predict(loaded, empty(loaded.input_width), empty(loaded.output_width))
        case trivet.Encoder(), Encode():
            return _encode(loaded, run.work, empty(loaded.dimension))
    raise TypeError(f"{loaded} does not do {run.work}")


_runtime = cache(new_runtime)


@lru_cache(maxsize=6)
def _warm(side: Side, work: Work) -> tuple[trivet.Runtime, Loaded]:
    runtime = _runtime(replace(side, blas=False, precision=""))
    loaded = load(runtime, side, work)
    runtime.warm_up()
    return runtime, loaded


def variants(run: Run) -> Iterator[Variant]:
    # One encoder serves texts of every form.
    work = Encode(run.work.folder, 0) if isinstance(run.work, Encode) else run.work
    runtime, loaded = _warm(replace(run.side, name="", pooled=False), work)
    only = variant(runtime, loaded, run)
    # A first call at this size may leave a kernel to compile in the background.
    only.inputs[...] = data.batches(run.work, run.batch)[0]
    only.call()
    runtime.warm_up()
    yield only

"""PyTorch on CUDA: page-locked buffers, and the whole call, with its copies, in one CUDA graph."""

import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from .. import data
from ..work import AbsentError, Encode, Floats, Predict, Route, Run, Search, Variant, Vectors
from . import torch_encoder

if not torch.cuda.is_available():
    raise AbsentError("PyTorch finds no CUDA device")

VERSION = f"{torch.__version__} on {torch.cuda.get_device_name()}"
PADDING = 128  # cuBLAS's fastest kernels need an aligned number of rows

torch.set_grad_enabled(False)
torch.set_float32_matmul_precision("highest")  # no TF32

Formula = Callable[[Tensor], Sequence[Tensor]]


def _capture(body: Callable[[], object]) -> Callable[[], None]:
    """A call that replays `body` and waits for it."""
    stream = torch.cuda.current_stream()
    side_stream = torch.cuda.Stream()
    side_stream.wait_stream(stream)
    with torch.cuda.stream(side_stream):
        body()  # cuBLAS sets itself up at first use, which a graph cannot hold
    side_stream.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side_stream):
        body()
    replay, wait = graph.replay, stream.synchronize

    def call(_held: object = body) -> None:  # the graph does not keep its tensors alive
        replay()
        wait()

    return call


def _variant(
    name: str, formula: Formula, batch: int, width: int, dtype: torch.dtype = torch.float32
) -> Variant:
    source = torch.zeros(batch, width, dtype=dtype, pin_memory=True)
    inputs = source.cuda()
    outputs = [
        torch.empty(each.shape, dtype=each.dtype, pin_memory=True) for each in formula(inputs)
    ]

    def body() -> None:
        inputs.copy_(source, non_blocking=True)
        for output, result in zip(outputs, formula(inputs), strict=True):
            output.copy_(result, non_blocking=True)

    return Variant(
        name, source.numpy(), _capture(body), lambda _: tuple(each.numpy() for each in outputs)
    )


def _padded(rows: Floats, dtype: torch.dtype = torch.float32, fill: float = 0.0) -> Tensor:
    count = -(-len(rows) // PADDING) * PADDING
    padded = torch.full((count, *rows.shape[1:]), fill, dtype=dtype, device="cuda")
    padded[: len(rows)] = torch.from_numpy(rows).cuda()
    return padded


@lru_cache(maxsize=2)
def _table(vectors: Vectors, half: bool) -> Tensor:
    return _padded(data.table(vectors), torch.float16 if half else torch.float32)


def _top_by_groups(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The best k lie in the k groups with the best maxima, and topk is slow on long rows."""
    groups = scores.view(len(scores), -1, PADDING)
    chosen = groups.amax(2).topk(min(k, groups.shape[1]), sorted=False).indices
    members = groups.gather(1, chosen[:, :, None].expand(-1, -1, PADDING))
    best, at = members.flatten(1).topk(k)
    return best, torch.add(at % PADDING, chosen.gather(1, at // PADDING), alpha=PADDING)


def _search(work: Search, run: Run) -> Iterator[Variant]:
    table = _table(work.table, run.side.half)

    def formula(queries: Tensor) -> Sequence[Tensor]:
        scores = queries.to(table.dtype) @ table.T
        scores[:, work.table.rows :].fill_(-torch.inf)
        return _top_by_groups(scores, work.k) if run.side.grouped else scores.topk(work.k)

    yield _variant("", formula, run.batch, work.table.dimension)


def _route(work: Route, run: Run) -> Iterator[Variant]:
    agents = data.roster(work)
    vectors, attributes = _padded(agents.vectors), _padded(agents.attributes)
    closed = np.where(agents.has_tag.T, 0, -np.inf).astype(np.float32)
    barrier = _padded(closed, fill=-torch.inf).T.contiguous()
    weights = torch.from_numpy(agents.weights).cuda()
    # Left on the device, although a daemon would have to send them with each batch.
    required = torch.from_numpy(data.required_tags(work, run.batch)).cuda()

    def formula(tasks: Tensor) -> Sequence[Tensor]:
        terms = (barrier + attributes @ weights).index_select(0, required)
        return tuple(terms.addmm_(tasks, vectors.T).topk(work.k))

    yield _variant("", formula, run.batch, work.agents.dimension)


def _predict(work: Predict, run: Run) -> Iterator[Variant]:
    *hidden, last = [
        [torch.from_numpy(part).cuda() for part in layer] for layer in data.layers(work)
    ]

    def formula(fused: bool, x: Tensor) -> Sequence[Tensor]:
        for weights, bias in hidden:
            x = (
                torch._addmm_activation(bias, x, weights.T)
                if fused
                else torch.addmm(bias, x, weights.T).relu_()
            )
        return (torch.addmm(last[1], x, last[0].T).softmax(1),)

    for name, fused in (("", False), ("ReLU fused by cuBLASLt", True)):
        yield _variant(name, partial(formula, fused), run.batch, work.widths[0])


def _encode(work: Encode, run: Run) -> Iterator[Variant]:
    formula = torch_encoder.formula(work.folder, run.side.precision, run.side.compiled, "cuda")
    yield _variant("", formula, run.batch, work.tokens, torch.int32)


def variants(run: Run) -> Iterator[Variant]:
    if isinstance(run.work, Encode):
        return _encode(run.work, run)
    if isinstance(run.work, Search):
        return _search(run.work, run)
    return _route(run.work, run) if isinstance(run.work, Route) else _predict(run.work, run)


def _shortest(body: Callable[[], object], tries: int) -> float:
    return min(timeit.repeat(_capture(body), number=1, repeat=tries))


def _on_device(body: Callable[[], object], repeats: int) -> float:
    """Seconds for `body`, with one launch and wait amortised over `repeats` runs."""
    return _shortest(lambda: [body() for _ in range(repeats)], 6) / repeats


def round_trip() -> float:
    """Seconds to launch an all but empty kernel and wait for it."""
    value = torch.zeros(1, device="cuda")
    return _shortest(value.zero_, 200)


def read_time(size: int) -> float:
    """Seconds to read `size` bytes, from the cache if they fit, less the time to read none."""
    times = [
        _on_device(partial(torch.sum, torch.ones(1 + count // 4096, 1024, device="cuda"), 1), 20)
        for count in (size, 0)
    ]
    return max(0.0, times[0] - times[1])


def upload_bandwidth() -> float:
    """Bytes a second from page-locked memory."""
    source = torch.zeros(2**26, dtype=torch.uint8, pin_memory=True)
    return len(source) / _on_device(partial(source.cuda().copy_, source, non_blocking=True), 2)


def peak(kind: str) -> float:
    """Operations a second, in int8 or float32."""
    size = 8192 if kind == "int8" else 4096
    matrix = torch.randint(-100, 100, (size, size), device="cuda", dtype=getattr(torch, kind))
    multiply = torch._int_mm if kind == "int8" else torch.mm
    return 2 * size**3 / _on_device(partial(multiply, matrix, matrix.T), 2)

"""The comparisons, and their targets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .work import Comparison, Encode, Predict, Probe, Route, Run, Search, Side, Vectors, Work

Rows = Iterator[Comparison | Probe]
Targets = Mapping[int, float | None]  # by batch

NARROW = Predict((32, 64, 32, 16, 8))
WIDE = Predict((384, 1024, 1024, 128))
DECADES = (1, 10, 100, 1000, 10_000)
CPU_SHAPES = ((1, 16), (32, 16), (8, 128))  # texts x tokens
GPU_SHAPES = ((1, 16), (32, 16), (1024, 16), (256, 128))


@dataclass(frozen=True)
class Plan:
    """What the command line chose. `shrink` divides every table and batch, for trying it out."""

    threads: int
    backends: Sequence[str]
    embeddings: Sequence[Path]
    shrink: int = 1
    encoder: Path | None = None
    cpu_kernels: Sequence[str] = ()  # for the encoder

    def vectors(self, rows: int, dimension: int = 384, kind: str | Path = "gaussian") -> Vectors:
        return Vectors(max(min(rows, 1024), rows // self.shrink), dimension, kind)

    def search(self, kind: str = "gaussian") -> Search:
        return Search(self.vectors(62_423, kind=kind))

    def route(self) -> Route:
        return Route(self.vectors(4462))

    def run(self, side: Side, work: Work, batch: int) -> Run:
        return Run(side, work, max(1, batch // self.shrink))

    def trivet(self, backend: str, pooled: bool = True) -> Side:
        """On a GPU, pool buffers correspond to PyTorch's page-locked ones."""
        pooled &= backend != "cpu"
        return Side(backend + " pool" * pooled, "trivet", self.threads, backend, pooled=pooled)

    def both_memories(self, backend: str) -> list[Side]:
        return list(dict.fromkeys([self.trivet(backend), self.trivet(backend, pooled=False)]))

    def peer(self, library: str) -> Side:
        return Side(library, library, self.threads)

    def torch(self) -> Side:
        return Side("torch float32", "torch", self.threads, "cuda")

    def exact_peers(self, backend: str) -> list[Side]:
        """USearch takes many times longer than these, so only the search suite runs it."""
        return [self.peer("faiss"), self.peer("numpy")] if backend == "cpu" else [self.torch()]

    def against(
        self, title: str, work: Work, ours: Side, peers: Sequence[Side], targets: Targets
    ) -> Rows:
        """Targets on a GPU are for pool buffers."""
        held = ours.pooled or ours.backend == "cpu"
        for batch, target in targets.items():
            others = tuple(self.run(peer, work, batch) for peer in peers)
            yield Comparison(title, self.run(ours, work, batch), others, target if held else None)

    def cost(self, title: str, work: Work, plain: Work, side: Side, targets: Targets) -> Rows:
        for batch, most in targets.items():
            others = (self.run(side, plain, batch),)
            yield Comparison(title, self.run(side, work, batch), others, most, "cost")


def _shape(vectors: Vectors) -> str:
    return f"{vectors.rows:,} x {vectors.dimension}"


def search(plan: Plan) -> Rows:
    """Top 10 of 62,423 x 384, against FAISS, NumPy, USearch and PyTorch"""
    work = plan.search()
    title = _shape(work.table)
    if "cpu" in plan.backends:
        cpu = plan.trivet("cpu")
        peers = [*plan.exact_peers("cpu"), plan.peer("usearch")]
        for peer in peers:
            targets = (
                {1: 6, 100: 4, 1000: 4}
                if peer.library == "faiss"
                else dict.fromkeys((1, 100, 1000))
            )
            yield from plan.against(title, work, cpu, [peer], targets)
        yield from plan.against(
            f"{title}, fastest peer", work, cpu, peers, {1: 6, 100: 3, 1000: 2.5}
        )
    if "cuda" in plan.backends:
        for side in plan.both_memories("cuda"):
            targets = {1: 3, 10: None, 100: 5, 1000: 9, 10_000: 10}
            yield from plan.against(title, work, side, [plan.torch()], targets)
        half = replace(plan.torch(), name="torch float16", half=True)
        yield from plan.against(
            title, work, plan.trivet("cuda"), [half], dict.fromkeys(DECADES, 2.5)
        )
        for peer in (plan.torch(), half):
            grouped = replace(peer, name=f"{peer.name}, two-stage top k", grouped=True)
            yield from plan.against(
                title, work, plan.trivet("cuda"), [grouped], dict.fromkeys((1, 100, 1000, 10_000))
            )
    if "opencl" in plan.backends:
        for side in plan.both_memories("opencl"):
            yield from plan.against(
                title, work, side, [plan.torch()], dict.fromkeys((1, 100, 1000), 1.5)
            )


def large(plan: Plan) -> Rows:
    """Top 10 of 1,000,000 x 768 on CUDA, against PyTorch"""
    work = Search(plan.vectors(1_000_000, 768))
    if "cuda" in plan.backends:
        for side in plan.both_memories("cuda"):
            yield from plan.against(
                _shape(work.table), work, side, [plan.torch()], {1: 3.5, 1000: 10}
            )


def avx2(plan: Plan) -> Rows:
    """Search with both sides held to AVX2, against FAISS and NumPy"""
    if "cpu" in plan.backends:
        ours = replace(plan.trivet("cpu"), name="cpu avx2", avx2=True)
        peers = [replace(peer, avx2=True) for peer in plan.exact_peers("cpu")]
        work = plan.search()
        yield from plan.against(_shape(work.table), work, ours, peers, {1: 3, 1000: 1.2})


def models(plan: Plan) -> Rows:
    """Prediction, against ONNX Runtime and PyTorch, and one forward pass from C"""
    narrow, wide = ("-".join(map(str, work.widths)) for work in (NARROW, WIDE))
    for backend in plan.backends:
        peers = [plan.peer("onnxruntime") if backend == "cpu" else plan.torch()]
        narrow_targets: Targets = {
            "cpu": {1: 3.0, 32: 2.0, 4462: 2.0},
            "cuda": {4462: 1.8, 1_048_576: 1.3},
        }.get(backend) or dict.fromkeys((4462, 1_048_576))
        wide_targets = dict.fromkeys((32, 4462), {"cpu": 1, "cuda": 0.7}.get(backend))
        for side in plan.both_memories(backend):
            yield from plan.against(narrow, NARROW, side, peers, narrow_targets)
            yield from plan.against(wide, WIDE, side, peers, wide_targets)
        if backend != "opencl":
            side = plan.trivet(backend)
            side = replace(side, name=f"{side.name}, BLAS", blas=True)
            targets = dict.fromkeys((32, 4462), 1 if backend == "cuda" else None)
            yield from plan.against(wide, WIDE, side, peers, targets)
    if "cpu" in plan.backends:
        yield Probe(
            f"{narrow} from C", "forward_from_c", Run(plan.trivet("cpu"), NARROW, 1), "us", 1
        )


def _encodings(
    plan: Plan, ours: Side, peers: Sequence[Side], targets: Mapping[tuple[int, int], float | None]
) -> Rows:
    """With no peers, it is Trivet from text against Trivet from token ids."""
    assert plan.encoder
    for (texts, tokens), target in targets.items():
        work = Encode(plan.encoder, tokens)
        others = tuple(plan.run(side, work, texts) for side in peers or [ours])
        run = plan.run(ours, replace(work, spelled=not peers), texts)
        yield Comparison(f"{texts} x {tokens}" + ", from text" * (not peers), run, others, target)


def _in(precision: str, side: Side) -> Side:
    return replace(side, name=f"{side.name} {precision}", precision=precision)


def _encoder_on_cpu(plan: Plan, kernel: str) -> Rows:
    ours = replace(plan.trivet("cpu"), name=f"cpu {kernel}", cpu_kernel=kernel)
    int16, int8 = _in("int16", ours), _in("int8", ours)
    onnx, llama = plan.peer("onnxruntime"), plan.peer("llama")
    floats = [_in("float32", onnx), plan.peer("openvino")]
    floats += [_in("float32", llama), _in("float16", llama)]
    for side, peers, target in (
        (int16, floats, {"avx2": 1.3}.get(kernel)),
        (int16, floats[:1], {"amx": 2.5}.get(kernel)),
        (int8, [_in("int8", onnx)], {"vnni": 1.3, "amx": 1.3}.get(kernel)),
    ):
        yield from _encodings(plan, side, peers, dict.fromkeys(CPU_SHAPES, target))
    for side in (int16, int8):
        yield from _encodings(plan, side, [], {(1, 16): None, (32, 16): 0.8, (8, 128): 0.8})


def _encoder_on_gpu(plan: Plan, backend: str) -> Rows:
    int16, int8 = (_in(precision, plan.trivet(backend)) for precision in ("int16", "int8"))
    half = replace(plan.torch(), name="torch float16", precision="float16")
    compiled = replace(half, name="torch compiled float16", compiled=True)
    pairs: list[tuple[Side, Side, Sequence[float | None]]] = [
        (int16, plan.torch(), (2.5, None, 4, 3)),
        (int8, half, [None] * 4),
        (int8, compiled, (1.3, None, 1.6, 1)),
    ]
    if backend == "opencl":
        pairs = [(int16, plan.torch(), [None] * 4), (int8, plan.torch(), (None, None, 1, None))]
    for side, peer, targets in pairs:
        yield from _encodings(plan, side, [peer], dict(zip(GPU_SHAPES, targets, strict=True)))
    for side in (int16, int8):
        yield from _encodings(plan, side, [], {(1, 16): None, (1024, 16): 0.8, (256, 128): 0.8})


def encoder(plan: Plan) -> Rows:
    """Texts x tokens to vectors, against ONNX Runtime, OpenVINO, llama.cpp and PyTorch"""
    for backend in plan.backends if plan.encoder else ():
        if backend != "cpu":
            yield from _encoder_on_gpu(plan, backend)
            continue
        for kernel in plan.cpu_kernels:
            yield from _encoder_on_cpu(plan, kernel)


def routing(plan: Plan) -> Rows:
    """The best 10 of 4,462 agents with tags and 4 attributes, against NumPy and PyTorch"""
    work = plan.route()
    for backend in plan.backends:
        peers = [plan.peer("numpy") if backend == "cpu" else plan.torch()]
        targets = dict.fromkeys((1, 32, 1000), None if backend == "opencl" else 4)
        for side in plan.both_memories(backend):
            yield from plan.against(_shape(work.agents), work, side, peers, targets)


def assign(plan: Plan) -> Rows:
    """Assigning 10,000 tasks to 4,462 agents, against finding each one's best on the CPU"""
    for title, alike in (("varied tasks", False), ("all prefer the same agents", True)):
        scoring = replace(plan.route(), k=1, alike=alike)
        on_cpu = plan.run(plan.trivet("cpu"), scoring, 10_000)
        # Alike tasks all require one tag, which half of the agents have.
        work = replace(scoring, capacity=6 if alike else 3)
        for backend in plan.backends:
            yield Comparison(
                title, plan.run(plan.trivet(backend), work, 10_000), (on_cpu,), 3, "cost"
            )


def tables(plan: Plan) -> Rows:
    """Real embeddings and tables that share a direction, against Gaussian data of that shape"""
    works = {
        "common direction": plan.search("common"),
        "outlier dimensions": plan.search("outlier"),
    }
    for folder in plan.embeddings:
        rows, dimension = np.load(folder / "train.npy", mmap_mode="r").shape
        works[folder.resolve().name] = Search(plan.vectors(rows, dimension, folder))
    for name, work in works.items():
        plain = Search(replace(work.table, kind="gaussian"))
        title = f"{name}, {_shape(work.table)}"
        for backend in plan.backends:
            yield from plan.cost(title, work, plain, plan.trivet(backend), {1: 1.3, 1000: 1.3})


def filters(plan: Plan) -> Rows:
    """Search with a filter, against search with none"""
    for title, tags, most in (
        ("passes half", ("half",), 1.2),
        ("another for each query", ("most", "half", "third"), 1.2),
        ("passes 1%", ("rare",), 1.0),
    ):
        work = replace(plan.search(), tags=tags)
        for backend in plan.backends:
            yield from plan.cost(
                title, work, plan.search(), plan.trivet(backend), {1: most, 1000: most}
            )


def hard(plan: Plan) -> Rows:
    """Tables that defeat the screen, and k = 1,000, against FAISS and NumPy, or PyTorch"""
    for title, work in (
        ("20 tight clusters", plan.search("clusters")),
        ("equal rows", plan.search("equal")),
        ("sorted, worst first", plan.search("sorted")),
        ("k = 1,000", replace(plan.search(), k=1000)),
    ):
        for backend in plan.backends:
            peers = plan.exact_peers(backend)
            yield from plan.against(title, work, plan.trivet(backend), peers, {1: 1, 1000: 1})


def memory(plan: Plan) -> Rows:
    """A table's bytes against its allowance, and the pool's scratch"""
    work = replace(plan.search(), tags=("half",))
    for backend in plan.backends:
        side = plan.trivet(backend, pooled=False)
        yield Probe("table, of its allowance", "table_memory", plan.run(side, work, 1), "", 1)
        for batch in (10_000, 100_000):
            yield Probe("peak scratch", "scratch", plan.run(side, plan.search(), batch), "MiB")
        yield Probe("pool misses when steady", "pool_misses", plan.run(side, work, 100), "", 0)


def growth(plan: Plan) -> Rows:
    """Ten times the rows, and ten times the batch (linear is 10; a tenth more is let pass)"""
    work = plan.search()
    longer = Search(replace(work.table, rows=work.table.rows * 10))
    for backend in plan.backends:
        side = plan.trivet(backend)
        yield from plan.cost("ten times the rows", longer, work, side, {1000: 11})
        few = plan.run(side, work, 1000)
        yield Comparison(
            "ten times the batch", replace(few, batch=few.batch * 10), (few,), 11, "cost"
        )


def scaling(plan: Plan) -> Rows:
    """More threads, against one"""
    if "cpu" not in plan.backends:
        return
    counts = sorted({2**power for power in range(plan.threads.bit_length())} | {plan.threads})
    one, *more = (replace(plan.trivet("cpu"), threads=count) for count in counts)
    for title, work, batches in (
        ("search", plan.search(), (1, 1000)),
        ("routing", plan.route(), (1000,)),
        ("wide model", WIDE, (4462,)),
    ):
        for side in more:
            yield from plan.against(
                f"{title}, {side.threads} threads", work, side, [one], dict.fromkeys(batches)
            )


def auto(plan: Plan) -> Rows:
    """auto against the best single backend, and its first answer with an empty kernel cache"""
    ours = plan.trivet("auto", pooled=False)
    singles = [plan.trivet(backend, pooled=False) for backend in plan.backends]
    for title, work in (
        ("search", plan.search()),
        ("routing", plan.route()),
        ("narrow model", NARROW),
        ("wide model", WIDE),
    ):
        for batch in DECADES:
            others = tuple(plan.run(side, work, batch) for side in singles)
            yield Comparison(title, plan.run(ours, work, batch), others, 1.15, "cost", slack=1e-6)
        yield Probe(f"{title}, first answer", "first_answer", Run(ours, work, 1), "ms", 5)


SUITES: dict[str, Callable[[Plan], Rows]] = {
    suite.__name__: suite
    for suite in (
        search,
        large,
        avx2,
        models,
        encoder,
        routing,
        assign,
        tables,
        filters,
        hard,
        memory,
        growth,
        scaling,
        auto,
    )
}

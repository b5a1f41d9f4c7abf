"""ONNX Runtime on the CPU."""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from .. import data
from ..work import Encode, Predict, Run, Variant
from . import onnx_encoder

VERSION = onnxruntime.__version__


def _graph(work: Predict) -> onnx.GraphProto:
    nodes, constants, value = [], [], "x"
    for at, layer in enumerate(data.layers(work), 2):
        names = [f"weights{at}", f"bias{at}"]
        constants += [numpy_helper.from_array(*pair) for pair in zip(layer, names, strict=True)]
        nodes.append(helper.make_node("Gemm", [value, *names], [f"sum{at}"], transB=1))
        activation, value = ("Softmax", "y") if at == len(work.widths) else ("Relu", f"layer{at}")
        nodes.append(helper.make_node(activation, [f"sum{at}"], [value]))
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
        for name, width in (("x", work.widths[0]), ("y", work.widths[-1]))
    )
    return helper.make_graph(nodes, "bench", [x], [y], constants)


def _start(model: bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@lru_cache(maxsize=2)
def _session(work: Predict, threads: int) -> Any:
    opsets = [helper.make_opsetid("", 17)]
    model = helper.make_model(_graph(work), opset_imports=opsets, ir_version=8)
    return _start(model.SerializeToString(), threads)


@lru_cache(maxsize=4)
def encoder_session(folder: Path, precision: str, fused: bool, threads: int) -> Any:
    fusions = {"attention", "norm", "gelu"} if fused else set()
    return _start(onnx_encoder.serialised(folder, precision == "int8", fusions), threads)


def _encode(work: Encode, run: Run) -> Iterator[Variant]:
    ids = np.zeros((run.batch, work.tokens), np.int32)
    for name, fused in (("as exported", False), ("fused", True)):
        session = encoder_session(work.folder, run.side.precision, fused, run.side.threads)
        yield Variant(name, ids, partial(session.run, ["vectors"], {"ids": ids}))


def _predict(work: Predict, run: Run) -> Iterator[Variant]:
    x = np.empty((run.batch, work.widths[0]), np.float32)
    y = np.empty((run.batch, work.widths[-1]), np.float32)
    for threads in {1, run.side.threads}:
        session = _session(work, threads)
        yield Variant(f"{threads} threads", x, partial(session.run, ["y"], {"x": x}))
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
        binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
        call = partial(session.run_with_iobinding, binding)
        yield Variant(f"{threads} threads, bound", x, call, lambda _: (y,))


def variants(run: Run) -> Iterator[Variant]:
    assert isinstance(run.work, Encode | Predict)
    return _encode(run.work, run) if isinstance(run.work, Encode) else _predict(run.work, run)

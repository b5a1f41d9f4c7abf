"""A sentence encoder as an ONNX graph, from "ids" to "vectors", for ONNX Runtime and OpenVINO.

The graph is written straight from the weights, which takes a fraction of an export's time. It has
no mask, since a batch's texts are equally long.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from .. import bert

# ONNX Runtime's own operators, which its optimiser for transformers puts in an exported graph.
FUSED = {"Attention", "QAttention", "SkipLayerNormalization", "BiasGelu", "DynamicQuantizeMatMul"}


def _quantised(weight: NDArray[np.float32]) -> list[NDArray[Any]]:
    """Codes, and a scale and zero point for each column. Without VNNI, 8 bits would saturate."""
    scales = (np.abs(weight).max(0) / 63).clip(1e-30)
    return [np.rint(weight / scales).astype(np.int8), scales, np.zeros(len(scales), np.int8)]


class _Graph:
    def __init__(self, model: bert.Model, is_int8: bool, fusions: set[str]) -> None:
        self.model, self.is_int8, self.fusions = model, is_int8, fusions
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Inputs are names or constants. Returns the output's name, or a list of several."""
        names = []
        for each in inputs:
            if not isinstance(each, str):
                name = f"constant{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(np.asarray(each), name))
            names.append(each if isinstance(each, str) else name)
        made = [f"value{len(self.nodes)}.{at}" for at in range(outputs)]
        domain = "com.microsoft" if operator in FUSED else None
        self.nodes.append(helper.make_node(operator, names, made, domain=domain, **attributes))
        return made if outputs > 1 else made[0]

    def product(self, x: str, pair: bert.Pair) -> Any:
        if self.is_int8:
            return self.add("DynamicQuantizeMatMul", x, *_quantised(pair[0].T))
        return self.add("MatMul", x, pair[0].T)

    def dense(self, x: str, pair: bert.Pair) -> Any:
        if self.is_int8:
            return self.add("DynamicQuantizeMatMul", x, *_quantised(pair[0].T), pair[1])
        return self.add("Add", self.product(x, pair), pair[1])

    def norm(self, x: str, pair: bert.Pair) -> Any:
        return self.add("LayerNormalization", x, *pair, epsilon=self.model.epsilon)

    def add_and_norm(self, x: str, skipped: str, dense: bert.Pair, norm: bert.Pair) -> Any:
        if "norm" not in self.fusions:
            return self.norm(self.add("Add", self.dense(x, dense), skipped), norm)
        inputs = self.product(x, dense), skipped, *norm, dense[1]
        return self.add("SkipLayerNormalization", *inputs, epsilon=self.model.epsilon)

    def expand(self, x: str, pair: bert.Pair) -> Any:
        if "gelu" in self.fusions:
            return self.add("BiasGelu", self.product(x, pair), pair[1])
        return self.add("Gelu", self.dense(x, pair))

    def attend(self, x: str, pair: bert.Pair) -> Any:
        heads, (weight, bias) = self.model.heads, pair
        if "attention" in self.fusions and self.is_int8:
            inputs, scale, zero = self.add("DynamicQuantizeLinear", x, outputs=3)
            codes, scales, zeros = _quantised(weight.T)
            operands = inputs, codes, bias, scale, scales, "", zero, zeros
            return self.add("QAttention", *operands, num_heads=heads)
        if "attention" in self.fusions:
            return self.add("Attention", x, weight.T, bias, num_heads=heads)
        size = self.model.width // heads
        orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
        parts = zip(np.split(weight, 3), np.split(bias, 3), strict=True)
        split = [self.add("Reshape", self.dense(x, part), [0, 0, heads, size]) for part in parts]
        query, key, value = (
            self.add("Transpose", part, perm=order)
            for part, order in zip(split, orders, strict=True)
        )
        scores = self.add("Div", self.add("MatMul", query, key), np.float32(math.sqrt(size)))
        mixed = self.add("MatMul", self.add("Softmax", scores), value)
        return self.add("Reshape", self.add("Transpose", mixed, perm=orders[0]), [0, 0, -1])


def serialised(folder: Path, is_int8: bool, fusions: set[str]) -> bytes:
    """`fusions` may have "attention", "norm" and "gelu". With none, float32 is standard ONNX."""
    model = bert.model(folder)
    graph = _Graph(model, is_int8, fusions)
    positions = graph.add("Slice", model.positions, [0], graph.add("Shape", "ids", start=1))
    x = graph.add("Add", graph.add("Gather", model.words, "ids"), positions)
    x = graph.norm(x, model.embedded)
    for layer in model.layers:
        x = graph.add_and_norm(graph.attend(x, layer.project), x, layer.merge, layer.attended)
        x = graph.add_and_norm(graph.expand(x, layer.expand), x, layer.contract, layer.finished)
    mean = graph.add("ReduceMean", x, [1], keepdims=0)
    graph.add("Div", mean, graph.add("ReduceL2", mean, [1]))
    graph.nodes[-1].output[0] = "vectors"
    ids = helper.make_tensor_value_info("ids", TensorProto.INT32, ["texts", "tokens"])
    vectors = helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["texts", model.width])
    whole = helper.make_graph(graph.nodes, "encoder", [ids], [vectors], graph.constants)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(whole, opset_imports=opsets, ir_version=9).SerializeToString())

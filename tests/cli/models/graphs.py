"""ONNX models from a line of text, and their comparison with ONNX Runtime."""

import re

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

onnxruntime.set_default_logger_severity(4)

CONSTANT = re.compile(
    r"(?<![\w.])(?:([RP])(\d+(?:x\d+)*)|([FIB])(\[[^]]*\]|-?[\d.]+(?:e-?\d+)?|-inf))"
)


def graph(body, shape="N,4", opset=17, dtype="f4", inputs="", outputs="y"):
    """The nodes, parted by semicolons, lead from x to y.

    R4x3 stands for random weights and P3 for positive ones; F0.5, I[1,2] and the booleans
    B[0,1] are literal.
    """
    random = np.random.default_rng(0)
    weights = []

    def name_constant(match):
        if match[1]:
            values = random.normal(size=[int(size) for size in match[2].split("x")])
            values = (np.abs(values) + 0.5 if match[1] == "P" else values).astype(dtype)
        else:
            literal = re.findall(r"[^][, ]+", match[4]) if "[" in match[4] else match[4]
            values = np.array(literal).astype(dtype if match[3] == "F" else "i8")
            values = values != 0 if match[3] == "B" else values
        weights.append(numpy_helper.from_array(values, f"c{len(weights)}"))
        return weights[-1].name

    nodes = CONSTANT.sub(name_constant, body).replace(";", "\n")
    kind = {"f2": "float16", "f4": "float", "f8": "double"}[dtype]
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": {opset}, "ai.onnx.ml": 1]>'
        f"graph ({kind}[{shape}] x{inputs}) => ({outputs}) {{ {nodes} }}"
    )
    model.graph.initializer.extend(weights)
    return model


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options)


def reference(model, output=None, draw=None):
    """Some rows of input, and the rows that ONNX Runtime makes of them."""
    session = session_of(model)
    random = np.random.default_rng(1)
    types = {"tensor(float)": "f4", "tensor(double)": "f8", "tensor(float16)": "f2"}
    feeds = {}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else 7 for size in port.shape]
        values = draw(random, shape) if draw else 2 * random.normal(size=shape)
        feeds[port.name] = values.astype("f4").astype(types[port.type])
    x = next(iter(feeds.values()))
    y = session.run([output] if output else None, feeds)[0]
    if isinstance(y, list):  # of ZipMap's dictionaries
        y = np.array([list(each.values()) for each in y])
    return x.reshape(len(x), -1), y.reshape(len(x), -1)


def assert_close(found, expected, tolerance=1e-5):
    """NaN and the infinities must be in the same places."""
    expected = expected.astype("f8")
    assert found.shape == expected.shape
    finite = np.isfinite(expected)
    assert np.array_equal(found[~finite], expected[~finite], equal_nan=True)
    found, expected = found[finite], expected[finite]
    assert np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)


def predict(trivet, model, x, *options):
    """The program's result, and its outputs if it succeeded."""
    if isinstance(model, onnx.ModelProto):
        trivet.write("m.onnx", model.SerializeToString())
        model = "m.onnx"
    trivet.write("x.npy", x)
    result = trivet.run("predict --input x.npy --output y.npy", f"--model={model}", *options)
    assert result.returncode in (0, 1), result.stderr
    return result, None if result.returncode else np.load("y.npy")


def predict_either_way(trivet, model, x, last_axis, *options):
    """The outputs for each row of x, also if the model takes vectors along the last axis."""
    result, found = predict(trivet, model, x, *options)
    if found is None and "m.onnx: " not in result.stderr:
        result, found = predict(trivet, model, x.reshape(-1, last_axis), *options)
        assert found is not None, result.stderr
    return None if found is None else found.reshape(len(x), -1)


def assert_matches(trivet, model, *options, output=None, tolerance=1e-5, draw=None):
    x, expected = reference(model, output, draw)
    result, found = predict(trivet, model, x, *options)
    assert found is not None, result.stderr
    assert_close(found, expected, tolerance)


def outputs_of(trivet, model, x):
    result, found = predict(trivet, model, np.array(x, "f4"))
    assert found is not None, result.stderr
    return found


def assert_refused(trivet, model, *phrases, options=""):
    content = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    trivet.write("m.onnx", content)
    trivet.write("x.npy", np.ones((2, 4)))
    line = f"predict --model m.onnx --input x.npy --output out.npy {options}"
    trivet.refuses(line, "m.onnx: ", *phrases)

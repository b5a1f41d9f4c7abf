import shutil
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

TESTS = Path(__file__).parent.parent / "cli/models"
sys.path.append(str(TESTS))

import test_onnx_functions  # noqa: E402
import test_onnx_graphs  # noqa: E402
import test_onnx_layers  # noqa: E402


def linear(name, outputs, inputs, dtype="f4"):
    return {
        f"{name}.weight": np.eye(outputs, inputs, dtype=dtype),
        f"{name}.bias": np.ones(outputs, dtype),
    }


def vectors(name, width, *parts):
    return {f"{name}.{part}": np.ones(width, "f4") for part in parts}


save_file({"weight": np.ones((1, 2))}, "bare", {"activations": "none"})
save_file(
    linear(0, 3, 2) | linear(2, 2, 3, "f2") | linear(10, 1, 2, "f8"),
    "sequential",
    {"activations": "leaky_relu:0.2,gelu,softmax"},
)
save_file(
    linear("hidden", 3, 2) | vectors("norm", 3, "weight", "bias") | linear("output", 1, 3),
    "named",
    {"activations": '["selu", "none", "softplus:5"]'},
)
save_file(
    linear("fc1", 2, 2)
    | linear("unused", 2, 2)
    | vectors("bn1", 2, "weight", "bias", "running_mean", "running_var")
    | {"bn1.num_batches_tracked": np.array(7)},
    "batch-norm",
    {"activations": "elu:2,silu", "layers": "fc1,bn1"},
)

graphs = [
    *(test_onnx_graphs.READ | test_onnx_layers.READ | test_onnx_functions.READ).values(),
    *(model for model, _ in test_onnx_layers.BY_HAND),
    *(test_onnx_layers.graph(old, "N,2,2,2", opset=6) for old, _ in test_onnx_layers.OLD),
]
for at, model in enumerate(graphs):
    Path(f"graph-{at}").write_bytes(model.SerializeToString())
for path in TESTS.glob("exports/*.onnx"):
    shutil.copy(path, ".")

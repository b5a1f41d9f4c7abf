"""Models that others' exporters wrote, and ONNX's own tests."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import (
    assert_close,
    assert_matches,
    assert_refused,
    predict,
    predict_either_way,
    reference,
)
from onnx import numpy_helper

EXPORTS = sorted((Path(__file__).parent / "exports").glob("*.onnx"))
NODE_TESTS = Path("/usr/share/libonnx-testdata/data/node")

# With their weights made constant, an MLP expresses these. Any other may be refused.
EXPRESSED = """
add_bcast batchnorm_epsilon batchnorm_example cast_DOUBLE_to_FLOAT cast_FLOAT16_to_DOUBLE
cast_FLOAT16_to_FLOAT cast_FLOAT_to_DOUBLE castlike_DOUBLE_to_FLOAT castlike_DOUBLE_to_FLOAT16
castlike_FLOAT16_to_DOUBLE castlike_FLOAT16_to_FLOAT castlike_FLOAT_to_DOUBLE
castlike_FLOAT_to_FLOAT16 clip clip_default_inbounds clip_default_max clip_default_min clip_example
clip_inbounds clip_outbounds clip_splitbounds div_bcast div_example dropout_default
dropout_default_mask dropout_default_mask_ratio dropout_default_old dropout_default_ratio
dropout_random_old elu elu_default elu_example flatten_axis0 flatten_axis1 flatten_axis2
flatten_axis3 flatten_default_axis flatten_negative_axis1 flatten_negative_axis2
flatten_negative_axis3 flatten_negative_axis4 gemm_alpha gemm_beta gemm_default_no_bias
gemm_default_scalar_bias gemm_default_single_elem_vector_bias gemm_default_vector_bias
gemm_default_zero_bias gemm_transposeB identity layer_normalization_2d_axis1
layer_normalization_2d_axis_negative_1 layer_normalization_3d_axis1_epsilon
layer_normalization_3d_axis2_epsilon layer_normalization_3d_axis_negative_1_epsilon
layer_normalization_3d_axis_negative_2_epsilon layer_normalization_4d_axis1
layer_normalization_4d_axis3 layer_normalization_4d_axis_negative_1
layer_normalization_4d_axis_negative_3 layer_normalization_default_axis leakyrelu leakyrelu_default
leakyrelu_example logsoftmax_axis_2 logsoftmax_default_axis logsoftmax_example_1
logsoftmax_large_number logsoftmax_negative_axis matmul_2d mul_bcast mul_example neg neg_example
relu reshape_extended_dims reshape_negative_dim reshape_negative_extended_dims reshape_one_dim
reshape_reduced_dims reshape_reordered_all_dims reshape_reordered_last_dims
reshape_zero_and_negative_dim reshape_zero_dim sigmoid sigmoid_example slice_default_axes
slice_default_steps slice_end_out_of_bounds slice_neg slice_negative_axes softmax_axis_2
softmax_default_axis softmax_example softmax_large_number softmax_negative_axis split_equal_parts_1d
split_equal_parts_2d split_equal_parts_default_axis split_variable_parts_1d split_variable_parts_2d
split_variable_parts_default_axis squeeze squeeze_negative_axes sub_bcast sub_example sum_example
sum_one_input sum_two_inputs tanh tanh_example transpose_all_permutations_0 unsqueeze_axis_0
unsqueeze_axis_1 unsqueeze_axis_2 unsqueeze_axis_3 unsqueeze_negative_axes unsqueeze_three_axes
unsqueeze_two_axes unsqueeze_unsorted_axes
abs max_example max_one_input max_two_inputs min_example min_one_input min_two_inputs selu
selu_default selu_example
"""


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.stem)
def test_exports(trivet, path):
    outputs = [port.name for port in onnx.load(path).graph.output]
    if path.stem.startswith("sklearn"):
        assert_matches(trivet, path, output=outputs[-1])
    else:
        for output in outputs:
            assert_matches(trivet, path, f"--output-name={output}", output=output)


@pytest.mark.parametrize("name", ["flax", "keras2", "sklearn_two_classes", "keras3_jax_blocks"])
def test_every_backend_gives_the_same_bits(trivet, backend, name):
    [path] = [each for each in EXPORTS if each.stem == name]
    x, _ = reference(path)
    result, found = predict(trivet, path, x, backend)
    assert f"ran on {backend.split('=')[1]}" in result.stderr
    assert found.tobytes() == predict(trivet, path, x)[1].tobytes()


@pytest.fixture
def public(public_data):
    return public_data / "models"


@pytest.mark.parametrize(
    "name",
    [
        "dnnv_mnist",
        "godot_defendthegoal",
        "omlt_keras_sigmoid",
        "torch211_external/mlp",
        "unitree_g1",
    ],
)
def test_public_models(trivet, public, name):
    assert_matches(trivet, public / f"{name}.onnx")


def test_ml_agents(trivet, public):
    path, output = public / "mlagents_3dball.onnx", "deterministic_continuous_actions"
    assert_matches(trivet, path, f"--output-name={output}", output=output)
    ball, basic = path.read_bytes(), (public / "mlagents_basic.onnx").read_bytes()
    assert_refused(trivet, ball, f"(continuous_actions, {output})")
    assert_refused(trivet, basic, "2 outputs")
    advice = 'second input: "action_masks"', 'name the output "logits"', "--output-name"
    assert_refused(trivet, basic, *advice, options="--output-name discrete_actions")
    _, logits = predict(trivet, public / "mlagents_basic.onnx", np.eye(20), "--output-name=logits")
    assert logits.shape == (20, 3)


def passes_node_test(trivet, folder):
    """False if it is refused. A wrong result fails."""
    model = onnx.load(folder / "model.onnx")
    ports = [*model.graph.input, model.graph.output[0]]
    if not model.graph.input or not all(port.type.HasField("tensor_type") for port in ports):
        return False
    data = folder / "test_data_set_0"
    stored = {each.name for each in model.graph.initializer}
    for at, port in enumerate(model.graph.input[1:], start=1):
        if port.name in stored:
            continue
        model.graph.initializer.append(onnx.load_tensor(data / f"input_{at}.pb"))
        model.graph.initializer[-1].name = port.name
    x, y = (numpy_helper.to_array(onnx.load_tensor(data / f"{at}put_0.pb")) for at in ("in", "out"))
    # These tests store bfloat16 as integers.
    if x.dtype.kind != "f" or not x.size or not x.ndim or "BFLOAT16" in folder.name:
        return False
    rows = len(x) if x.ndim > 1 else 1
    output = f"--output-name={ports[-1].name}"
    found = predict_either_way(trivet, model, x.reshape(rows, -1), x.shape[-1], output)
    if found is None:
        return False
    print(folder.name)
    # A model of float16 is run in float32.
    tolerance = 1e-5 if y.dtype.itemsize > 2 else 1e-3
    assert_close(found, y.reshape(rows, -1), tolerance)
    return True


def test_node_tests(trivet, sample):
    if not NODE_TESTS.exists():
        pytest.skip("libonnx-testdata is not installed")
    # Later releases of the package rename some.
    present = {each.name for each in NODE_TESTS.iterdir()}
    expressed = {f"test_{name}" for name in EXPRESSED.split()} & present
    assert len(expressed) > 90
    names = [*expressed, *sample(sorted(present - expressed), 10, 100)]
    passed = {name for name in names if passes_node_test(trivet, NODE_TESTS / name)}
    assert expressed - passed == set()


@pytest.mark.parametrize("name", ["Linear", "SELU", "Softplus", "GLU", "BatchNorm2d_eval"])
def test_exports_in_opset_6(trivet, name):
    if not NODE_TESTS.exists():
        pytest.skip("libonnx-testdata is not installed")
    assert passes_node_test(trivet, NODE_TESTS.parent / f"pytorch-converted/test_{name}")


def test_gelu_node_tests(trivet, public):
    folders = list((public / "onnx-gelu").glob("test_*"))
    assert [passes_node_test(trivet, each) for each in folders] == [True] * 4

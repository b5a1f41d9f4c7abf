"""How an ONNX model and its weights may be stored."""

import os

import numpy as np
import onnx
import pytest
from graphs import assert_close, assert_matches, assert_refused, graph, predict, reference
from onnx import TensorProto, helper
from safetensors.numpy import save

LINE = "predict --input x.npy --output out.npy --model "


def two_layers():
    return graph("h = Gemm(x, R4x3, R3); a = Relu(h); y = MatMul(a, R3x2)")


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "INT32", "INT64"])
def test_numbers_of_each_type(trivet, kind, raw):
    code = getattr(TensorProto, kind)
    values = np.array([3, -2, 0, 96]).astype(helper.tensor_dtype_to_np_dtype(code))
    model = graph("f = Cast<to=1>(w); y = Add(x, f)")
    stored = values.tobytes() if raw else values
    model.graph.initializer.append(helper.make_tensor("w", code, [4], stored, raw))
    assert predict(trivet, model, np.zeros((1, 4)))[1].tolist() == [[3, -2, 0, 96]]


def test_weights_that_are_also_listed_as_inputs(trivet):
    model = two_layers()
    for each in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(each.name, 1, each.dims))
    assert_matches(trivet, model)


def test_a_model_from_a_pipe(trivet):
    model = graph("y = MatMul(x, R600x1000)", "N,600")
    x, expected = reference(model)
    trivet.write("x.npy", x)
    trivet.ok(LINE + "-", input=model.SerializeToString())
    assert_close(np.load("out.npy"), expected)


def test_a_file_that_is_cut_off_anywhere_is_refused(trivet):
    model = two_layers()
    del model.opset_import[1]
    whole = model.SerializeToString()
    for length in range(3, len(whole), 11):
        assert_refused(trivet, whole[:length], "cut off")


def test_a_file_past_the_limit_is_not_read(trivet):
    trivet.write("m.onnx", two_layers().SerializeToString())
    trivet.write("x.npy", np.ones((1, 4)))
    os.truncate("m.onnx", 2**31)
    trivet.refuses(LINE + "m.onnx", "past the limit of 2147483647 bytes")


def test_a_tensor_that_claims_more_than_it_holds(trivet):
    model = two_layers()
    model.graph.initializer[0].dims[1] = 2**40
    assert_refused(trivet, model, '"c0" holds 12 numbers')


def test_options_of_the_other_format_are_refused(trivet):
    for option in ("--activations relu,none", "--layers a", "--epsilon 0.1"):
        assert_refused(trivet, two_layers(), "has its own", options=option)
    weights = save({"weight": np.ones((2, 4))}, {"activations": "none"})
    assert_refused(trivet, weights, "only ONNX", options="--output-name y")


@pytest.fixture
def folder(trivet):
    """Holds m.onnx and its weights."""
    made = trivet.folder / "model"
    (made / "parts").mkdir(parents=True)
    onnx.save(
        two_layers(),
        made / "m.onnx",
        save_as_external_data=True,
        location="parts/w.data",
        size_threshold=0,
    )
    trivet.write("x.npy", np.ones((1, 4)))
    return made


def set_entry(folder, key, value):
    model = onnx.load(folder / "m.onnx", load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        if entry.key == key:
            entry.value = value
    (folder / "m.onnx").write_bytes(model.SerializeToString())


def test_weights_in_a_second_file(trivet, folder):
    x, expected = reference(two_layers())
    assert_close(predict(trivet, folder / "m.onnx", x)[1], expected)
    # As in Hugging Face's cache.
    (trivet.folder / "blobs").mkdir()
    for name in ("m.onnx", "parts/w.data"):
        (folder / name).symlink_to((folder / name).rename(trivet.folder / "blobs" / name[-4:]))
    assert_close(predict(trivet, "model/m.onnx", x)[1], expected)


def test_weights_outside_the_folder_are_not_read(trivet, folder):
    outside = (folder / "parts/w.data").rename(trivet.folder / "model.data")
    (folder / "link").symlink_to(outside)
    for location in ("../model.data", str(outside), "parts/../../model.data", "link", "../none"):
        set_entry(folder, "location", location)
        trivet.refuses(LINE + "model/m.onnx", "outside the model's folder")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("location", "gone.data", '"gone.data": cannot open'),
        ("location", "parts", "not a plain file"),
        ("location", "fifo", "not a plain file"),
        ("location", "pointer", "Git LFS"),
        ("offset", "70", "cut off"),
        ("offset", "-1", "no offset"),
        ("length", "44", "its shape needs 48"),
    ],
)
def test_bad_second_files(trivet, folder, key, value, cause):
    os.mkfifo(folder / "fifo")
    (folder / "pointer").write_text("version https://git-lfs.github.com/spec/v1\n" * 9)
    set_entry(folder, key, value)
    trivet.refuses(LINE + "model/m.onnx", '"c0"', cause)


def test_a_piped_model_has_no_second_file(trivet, folder):
    trivet.refuses(LINE + "-", "no folder", input=(folder / "m.onnx").read_bytes())

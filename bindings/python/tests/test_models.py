"""Models, and the files that they and vectors come in."""

import os
from pathlib import Path

import numpy as np
import pytest
import trivet
from safetensors.numpy import save_file
from trivet import steps


def test_every_kind_of_step(rt, random):
    x, weights = random.normal(size=(5, 6)), random.normal(size=(6, 6))
    scale, bias = random.normal(size=(2, 6))
    model = rt.model(
        [
            steps.ScaleShift(scale, bias),
            steps.Dense(weights, bias, activation="leaky_relu", alpha=0.2),
            steps.Add(1),
            steps.Normalise(bias=bias, epsilon=0.5),
            steps.Clip(high=0.75),
            steps.Slice(2, 3),
            steps.Activation("tanh"),
        ]
    )
    shifted = x * scale + bias
    y = shifted @ weights.T + bias
    y = np.where(y > 0, y, 0.2 * y) + shifted
    y = (y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 0.5) + bias
    report = trivet.Report()
    outputs = model.predict(x, report=report)
    np.testing.assert_allclose(outputs, np.tanh(np.minimum(y, 0.75)[:, 2:5]), atol=1e-5)
    assert (model.input_width, model.output_width, report.device) == (6, 3, "cpu")
    assert model.predict(x[3].astype(np.float32)).tolist() == outputs[3].tolist()


@pytest.mark.parametrize(
    ("source", "options", "kind", "message"),
    [
        ([steps.Dense([[1]], activation="rleu")], {}, trivet.ArgumentError, '"rleu".* relu, '),
        ([steps.Dense([[np.nan]])], {}, trivet.ArgumentError, "step 0"),
        ([steps.Dense([[1]]), steps.Dense([[1, 2]])], {}, trivet.ArgumentError, "step 1"),
        ([steps.Clip()], {}, trivet.ArgumentError, "input_width"),
        ([steps.Dense([[1]])], {"activations": "relu"}, trivet.ArgumentError, "for files"),
        ([np.eye(2)], {}, TypeError, r"trivet\.steps"),
        ("no such file", {}, OSError, "no such file"),
        (__file__, {}, trivet.FormatError, "test_models"),
    ],
)
def test_models_that_are_refused(rt, source, options, kind, message):
    with pytest.raises(kind, match=message):
        rt.model(source, **options)


def test_safetensors(rt, random, tmp_path):
    first, second = random.normal(size=(2, 4, 4)).astype(np.float32)
    x, path = random.normal(size=(3, 4)), tmp_path / "módel.safetensors"
    save_file({"0.weight": first, "2.weight": second}, path)
    for activations in ["relu, none", ["relu", "none"]]:
        outputs = rt.model(path, activations=activations).predict(x)
        np.testing.assert_allclose(outputs, np.maximum(x @ first.T, 0) @ second.T, atol=1e-5)
    only = rt.model(str(path), activations="none", layers="2")
    np.testing.assert_allclose(only.predict(x), x @ second.T, atol=1e-5)
    with pytest.raises(trivet.Error, match="activation"):
        rt.model(path)


def test_onnx(rt):
    path = Path(__file__).parents[3] / "tests/cli/models/exports/sklearn_three_classes.onnx"
    x = np.arange(10.0).reshape(2, 5)
    logits = rt.model(path, output_name="add_result2").predict(x)
    expected = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(rt.model(path).predict(x), expected, rtol=1e-5)
    with pytest.raises(trivet.Error, match="ArgMax"):
        rt.model(path, output_name="output_label")


def test_reader_of_a_named_tensor(tmp_path):
    save_file({"a": np.ones((2, 3)), "b": np.eye(2)}, tmp_path / "t")
    assert trivet.Reader(tmp_path / "t", tensor="b").read().tolist() == [[1, 0], [0, 1]]
    with pytest.raises(trivet.ArgumentError, match="2 tensors"):
        trivet.Reader(tmp_path / "t")


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "u2"])
def test_reader(tmp_path, dtype):
    values = np.arange(15).reshape(5, 3)
    np.save(tmp_path / "x.npy", np.asfortranarray(values.astype(dtype)))
    with trivet.Reader(tmp_path / "x.npy") as reader:
        assert (reader.rows, reader.columns) == (5, 3)
        parts = [reader.read(2), reader.read(), reader.read()]
    assert [part.shape for part in parts] == [(2, 3), (3, 3), (0, 3)]
    assert {part.dtype for part in parts} == {np.dtype(np.float32)}
    assert np.concatenate(parts).tolist() == values.tolist()
    with trivet.Reader(tmp_path / "x.npy") as reader:
        reader.skip(3)
        assert reader.read().tolist() == values[3:].tolist()


def test_a_writer_commits_only_after_success(tmp_path):
    path = tmp_path / "x.npy"
    with trivet.Writer(path, 2) as writer:
        writer.write([[1, 2]])
        writer.write([3, 4])
        assert not path.exists()

    def write_too_wide():
        with trivet.Writer(path, 2) as again:
            again.write([5, 6])
            again.write([7, 8, 9])

    with pytest.raises(trivet.ArgumentError):
        write_too_wide()
    assert np.load(path).tolist() == [[1, 2], [3, 4]]
    assert os.listdir(tmp_path) == ["x.npy"]


def test_descriptors():
    source, sink = os.pipe()
    with open(sink, "wb"), trivet.Writer(sink, 2, rows=1) as writer:
        writer.write([1, 2])
        writer.commit()
    with open(source, "rb"):
        assert trivet.Reader(source).read(1).tolist() == [[1, 2]]


def test_steps_that_replace_nan_and_infinity(rt):
    steps = [trivet.steps.ZeroNan(), trivet.steps.ReplaceInfinity(-2, 3)]
    inputs = [np.nan, -np.inf, np.inf, 7]
    assert rt.model(steps, input_width=4).predict(inputs).tolist() == [0, -2, 3, 7]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([trivet.steps.RmsNormalise(scale=[1, 2], epsilon=3.5)], [0.75, -2]),
        ([trivet.steps.L2Normalise()], [0.6, -0.8]),
        ([trivet.steps.L1Normalise(low=10)], [0.3, -0.4]),
        ([trivet.steps.MaxNormalise(bias=[1, 1])], [1.75, 0]),
        ([trivet.steps.Mask(bias=[-np.inf, 0], activation="softmax")], [0, 1]),
        ([trivet.steps.Activation("softplus", alpha=2)], [3, np.log1p(np.exp(-4))]),
        ([trivet.steps.Activation("selu")], [3.152103, -1.725899]),
        ([trivet.steps.Dense([[1, 1]]), trivet.steps.Recall(0)], [3, -4]),
        ([trivet.steps.Dense([[1, 1]]), trivet.steps.Concatenate(0)], [3, -4, -1]),
        ([trivet.steps.Multiply(0)], [9, 16]),
        ([trivet.steps.ScaleShift([2, 2]), trivet.steps.Maximum(0)], [6, -4]),
        ([trivet.steps.ScaleShift([2, 2]), trivet.steps.Minimum(0)], [3, -8]),
    ],
)
def test_norms_masks_and_branches(rt, steps, expected):
    found = rt.model(steps, input_width=2).predict([3, -4])
    np.testing.assert_allclose(found, expected, rtol=1e-6)

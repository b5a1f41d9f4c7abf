"""`trivet predict`, and the safetensors files that it takes."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

PREDICT = "predict --model m --input x.npy --output y.npy"


@pytest.fixture(autouse=True)
def x(trivet, random):
    inputs = random.normal(size=(9, 4)).astype(np.float32)
    trivet.write("x.npy", inputs)
    return inputs.astype(np.float64)


def linear(name, inputs, outputs, bias=True):
    random = np.random.default_rng(list(name.encode()))
    tensors = {f"{name}.weight": random.normal(size=(outputs, inputs)) / 2}
    if bias:
        tensors[f"{name}.bias"] = random.normal(size=outputs)
    return {key: value.astype(np.float32) for key, value in tensors.items()}


def vectors(name, width, *parts):
    random = np.random.default_rng(list(name.encode()))
    return {f"{name}.{part}": random.uniform(0.5, 2, width).astype(np.float32) for part in parts}


def apply(tensors, name, x):
    return x @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)


def expect(trivet, options, expected):
    trivet.ok(f"{PREDICT} {options}")
    np.testing.assert_allclose(np.load("y.npy"), expected, rtol=1e-4, atol=1e-5)


def edit_header(content, edit):
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    edit(header)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + content[end:]


def as_stored(tensors, dtype):
    """The file, and the values that it holds."""
    if dtype != "bfloat16":
        rounded = {name: value.astype(dtype) for name, value in tensors.items()}
        return save(rounded), rounded
    bits = {name: value.view(np.uint32) >> 16 for name, value in tensors.items()}
    content = edit_header(
        save({name: value.astype(np.uint16) for name, value in bits.items()}),
        lambda header: [entry.update(dtype="BF16") for entry in header.values()],
    )
    return content, {name: (value << 16).view(np.float32) for name, value in bits.items()}


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64"])
@pytest.mark.parametrize("pattern", ["{}", "net.{}", "fc{}"])
def test_layers_run_in_numeric_order(trivet, x, pattern, dtype, bias):
    names = [pattern.format(number) for number in range(0, 12, 2)]
    tensors = {key: value for name in names for key, value in linear(name, 4, 4, bias).items()}
    content, stored = as_stored(tensors, dtype)
    trivet.write("m", content)
    for name in names:
        x = np.tanh(apply(stored, name, x))
    expect(trivet, "--activations " + ",".join(["tanh"] * 6), x)


@pytest.mark.parametrize("stored", ["relu,softmax", "ReLU, Softmax", '["relu", "softmax"]'])
def test_activations_from_the_file_and_from_the_caller(trivet, x, stored):
    tensors = linear("0", 4, 6) | linear("2", 6, 3)
    trivet.write("m", save(tensors, {"activations": stored, "format": "pt"}))
    hidden = apply(tensors, "0", x)
    powers = np.exp(apply(tensors, "2", np.maximum(hidden, 0)))
    expect(trivet, "", powers / powers.sum(axis=1, keepdims=True))
    leaky = apply(tensors, "2", np.where(hidden > 0, hidden, 0.25 * hidden))
    expect(trivet, "--activations leaky_relu:0.25,none", leaky)
    expect(trivet, "--activations leaky_relu:0.25,none --blas", leaky)


def test_selu_and_softplus(trivet, x):
    tensors = linear("0", 4, 6) | linear("2", 6, 3)
    trivet.write("m", save(tensors))
    hidden = apply(tensors, "0", x)
    last = apply(tensors, "2", 1.050701 * np.where(hidden > 0, hidden, 1.673263 * np.expm1(hidden)))
    soft = np.logaddexp(0, last)
    expect(trivet, "--activations selu,softplus", soft)
    expect(trivet, "--activations selu,softplus:1", np.where(last > 1, last, soft))


def test_named_layers_whose_shapes_give_their_order(trivet, x):
    tensors = linear("stem", 4, 6) | vectors("norm", 6, "weight", "bias") | linear("head", 6, 2)
    trivet.write("m", save(tensors))
    hidden = apply(tensors, "stem", x)
    hidden -= hidden.mean(axis=1, keepdims=True)
    for option, epsilon in [("", 1e-5), ("--epsilon 0.5", 0.5)]:
        normal = hidden / np.sqrt(hidden.var(axis=1, keepdims=True) + epsilon)
        scaled = np.maximum(normal * tensors["norm.weight"] + tensors["norm.bias"], 0)
        expect(trivet, f"--activations none,relu,none {option}", apply(tensors, "head", scaled))


@pytest.mark.parametrize("affine", [(), ("weight", "bias")])
def test_batch_norm(trivet, x, affine):
    tensors = linear("0", 4, 6) | vectors("1", 6, "running_mean", "running_var", *affine)
    trivet.write("m", save(tensors | {"1.num_batches_tracked": np.array(5)}))
    centred = apply(tensors, "0", x) - tensors["1.running_mean"]
    normal = centred / np.sqrt(tensors["1.running_var"] + 1e-5)
    expected = normal * tensors.get("1.weight", 1) + tensors.get("1.bias", 0)
    expect(trivet, "--activations none,none", expected)


def test_the_caller_settles_an_order_in_doubt(trivet, x):
    tensors = linear("encoder", 4, 2) | linear("decoder", 2, 4)
    trivet.write("m", save(tensors))
    trivet.refuses(f"{PREDICT} --activations none,none", "several orders", "--layers")
    code = apply(tensors, "encoder", x)
    expect(
        trivet, "--activations none,none --layers encoder,decoder", apply(tensors, "decoder", code)
    )
    trivet.write("m", save(tensors | {"log_std": np.zeros(2)}, {"layers": "encoder"}))
    expect(trivet, "--activations none", code)
    trivet.refuses(f"{PREDICT} --activations none --layers coder", '"coder.weight"')


@pytest.mark.parametrize(
    ("option", "phrase"),
    [
        ("", "does not name its activations"),
        ("", "for example: --activations"),
        ("--activations relu", "2 layers (0, 2)"),
        ("--activations relu,relu,relu", "2 layers (0, 2)"),
        ("--activations relu,", 'unknown activation ""'),
        ("--activations relu,mish", "the choices are none, relu"),
        ("--activations relu:2,none", "take an alpha"),
        ("--activations elu:x,none", "should be a number"),
    ],
)
def test_activations_are_never_guessed(trivet, option, phrase):
    trivet.write("m", save(linear("0", 4, 6) | linear("2", 6, 3)))
    trivet.refuses(f"{PREDICT} {option}", "m: ", phrase)


FIRST = linear("0", 4, 6)
GOOD = save(FIRST | linear("2", 6, 3))
BAD_MODELS = {
    "cut off at byte 30": GOOD[:30],
    "the tensors should take": GOOD[:-1],
    "more follows": GOOD + b"x",
    "claims to be 1099511627776 bytes": (1 << 40).to_bytes(8, "little") + GOOD[8:],
    "header is damaged": GOOD[:9] + b"!" + GOOD[10:],
    "which is not 3 x 6 F64": edit_header(GOOD, lambda h: h["2.weight"].update(dtype="F64")),
    "is I32": edit_header(GOOD, lambda h: h["2.weight"].update(dtype="I32")),
    "lacks a sound": edit_header(GOOD, lambda h: h["2.bias"].update(shape=[-3])),
    "begins at offset": edit_header(GOOD, lambda h: h["2.bias"].update(data_offsets=[0, 12])),
    "limit on a width": edit_header(GOOD, lambda h: h["2.weight"].update(shape=[2**62, 6])),
    "holds no tensors": save({}),
    "ONNX": b"\x08\x08\x12\x07pytorch\x1a\x032.1",
    "pickle": pickle.dumps(FIRST),
    ".pt": b"PK\3\4" + bytes(60),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    'layer "2" takes 5 inputs, but "0" gives 6': save(FIRST | linear("2", 5, 3)),
    "do not form one chain": save(FIRST | linear("actor", 6, 3) | linear("critic", 6, 1)),
    '"1.weight" has 3 dimensions': save(FIRST | {"1.weight": np.ones((2, 6, 3))}),
    "RMSNorm or PReLU": save(FIRST | vectors("1", 6, "weight")),
    "without running statistics": save(FIRST | vectors("bn1", 6, "weight", "bias")),
    "lacks running_mean or running_var": save(FIRST | vectors("1", 6, "running_mean")),
    '"rnn.weight_ih_l0"': save(FIRST | {"rnn.weight_ih_l0": np.ones((4, 6))}),
    "outputs x inputs": save(FIRST | {"2.weight": np.ones((6, 3)), "2.bias": np.ones(3)}),
    "is NaN (the steps, from 0, are the layers 0, 2)": save(
        FIRST | {"2.weight": np.full((3, 6), np.nan)}
    ),
}


@pytest.mark.parametrize("cause", BAD_MODELS)
def test_bad_models_are_refused(trivet, cause):
    trivet.write("m", BAD_MODELS[cause])
    trivet.refuses(f"{PREDICT} --activations relu,none", "m: ", cause)


def test_the_output_may_replace_the_input(trivet):
    trivet.write("m", save(linear("0", 4, 2), {"activations": "none"}))
    trivet.ok("predict --model m --input x.npy --output x.npy")
    assert np.load("x.npy").shape == (9, 2)


def test_inputs_of_the_wrong_width(trivet):
    trivet.write("m", save(linear("0", 5, 2), {"activations": "none"}))
    trivet.refuses(PREDICT, "x.npy", "dimension 4", "needs 5")


def test_floats_print_in_their_shortest_form(trivet, random):
    values = random.integers(0, 2**32, 20_000, dtype=np.uint32).view(np.float32)
    values = np.append(values[np.isfinite(values)], np.float32([0.1, 1, 1e-45, 3.4028235e38, 0]))
    trivet.write("m", save({"weight": np.ones((1, 1), np.float32)}, {"activations": "none"}))
    trivet.write("x.npy", np.append(values, np.float32("nan")).reshape(-1, 1))
    piped = Path("m").read_bytes()
    answers = trivet.answers("predict --model - --input x.npy", input=piped)
    assert [answer["outputs"] for answer in answers] == [[float(str(v))] for v in values] + [[None]]

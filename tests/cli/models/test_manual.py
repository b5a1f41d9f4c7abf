"""The listing in docs/models.md, run in float32, gives the library's bits."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from graphs import graph, predict

F = np.float32


def bits(x):
    return int(F(x).view(np.uint32))


def fma(a, b, c):
    product, c = float(F(a)) * float(F(b)), float(F(c))
    total = product + c
    # Rounding to odd keeps the second rounding from going wrong.
    lost = math.fsum([product, c, -total])
    if lost and not np.float64(total).view(np.int64) & 1:
        total = math.nextafter(total, lost * math.inf)
    return F(total)


def poly(x, coefficients):
    value, *rest = map(float.fromhex, coefficients.split())
    for coefficient in rest:
        value = fma(value, x, coefficient)
    return value


@pytest.fixture(scope="module")
def listing():
    names = {"bits": bits, "fma": fma, "poly": poly, "sqrt": np.sqrt}
    names["from_bits"] = lambda whole: np.uint32(whole % 2**32).view(F)
    names["hex"] = lambda text: F(float.fromhex(text))
    page = (Path(__file__).parents[3] / "docs/models.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    return names


@pytest.mark.parametrize(
    ("node", "formula"),
    [
        ("LeakyRelu<alpha=0.3>(x)", "[leaky_relu(v, 0.3) for v in x]"),
        ("Elu<alpha=0.7>(x)", "[elu(v, 0.7) for v in x]"),
        ("Tanh(x)", "map(tanh, x)"),
        ("Sigmoid(x)", "map(sigmoid, x)"),
        ("Swish(x)", "map(silu, x)"),
        ("Gelu(x)", "map(gelu, x)"),
        ('Gelu<approximate="tanh">(x)', "map(gelu_tanh, x)"),
        ("Softmax(x)", "softmax(x)"),
        ("LogSoftmax(x)", "log_softmax(x)"),
        ("MatMul(x, F[" + "0.3," * 39 + "0.3])", "[dense(x, [0.3] * 40, 0)]"),
        ("LayerNormalization(x, F0.3, F0.1)", "normalise(x, [0.3] * 40, [0.1] * 40, F(1e-5))"),
        ("Selu(x)", "map(selu, x)"),
        ("Softplus(x)", "[softplus(v, 20) for v in x]"),
        ("RMSNormalization(x, F0.3)", "normalise(x, [0.3] * 40, [0] * 40, F(1e-5), rms=True)"),
        ("LpNormalization<p=1>(x)", "divide_by(l1_norm, x, [1] * 40, [0] * 40, F(0), F(0))"),
        ("ai.onnx.ml.Normalizer(x)", "divide_by(max_norm, x, [1] * 40, [0] * 40, F(0), F(0))"),
        (
            "Div(x, d); n = ReduceL2(x, I[1]); e = Add(n, F0.1); d = Max(e, F0.3)",
            "divide_by(l2_norm, x, [1] * 40, [0] * 40, F(0.1), F(0.3))",
        ),
    ],
)
def test_the_listing(trivet, random, listing, node, formula):
    rows = (random.normal(size=(9, 40)) * np.geomspace(0.01, 30, 9)[:, None]).astype(F)
    result, found = predict(trivet, graph(f"y = {node}", "N,40", opset=24), rows)
    assert found is not None, result.stderr
    expected = np.array([list(eval(formula, listing | {"x": x, "F": F})) for x in rows], F) + F(0)
    assert found.tobytes() == expected.tobytes()

"""RMS and unit normalisation, softplus, SELU and masks, in each of their spellings."""

import numpy as np
import pytest
from graphs import assert_matches, assert_refused, graph, outputs_of

SQUARES = "q = Mul(x, x); t = ReduceSum(q, I[1]);"
MEAN = "q = Pow(x, F2); t = ReduceMean<axes=[-1]>(q);"
ROOT = MEAN + "e = Add(t, F0.3); s = Sqrt(e);"
NORM = "n = ReduceL2<axes=[1]>(x);"
SCALED = "z = Mul(x, F2); s = Softplus(z); d = Div(s, F2);"
ELU = "p = Greater(x, F0); z = Where(p, F0, x); e = Exp(z); m = Sub(e, F1);"
SELU = "a = Mul(F1.67326319, w); b = Where(p, x, a); y = Mul(F1.05070102, b)"
EXPM1 = "e = Exp(x); m = Sub(e, F1);"
CAPPED = "c = Min(x, F20); e = Exp(c); a = Add(e, F1); s = Log(a);"
CENTRED = "g = ReduceMax<axes=[1]>(z); c = Sub(z, g);"
SHARES = "t = ReduceSum(w, I[1]); y = Div(w, t)"
LOGITS = "h = Gemm(x, R4x4, R4);"
LOWEST = "-3.4028234e38"

# Each spelling must give the bits of the first in its group.
SPELLINGS = {
    "rms": [
        "y = RMSNormalization<epsilon=0.3>(x, R4)",
        "y = SimplifiedLayerNormalization<epsilon=0.3, axis=-1>(x, R4)",
        ROOT + "w = Identity(R4); u = Div(x, s); y = Mul(w, u)",
        ROOT + "r = Reciprocal(s); u = Mul(x, r); y = Mul(u, R4)",
        ROOT + "r = Div(F1, s); g = Mul(r, R4); y = Mul(x, g)",
        ROOT + "g = Mul(x, R4); y = Div(g, s)",
        SQUARES + "m = Div(t, F4); e = Add(m, F0.3); r = Pow(e, F-0.5); u = Mul(r, x);"
        "y = Mul(u, R4)",
        MEAN + "e = Add(t, F0.3); r = Div(F1, e); s = Sqrt(r); u = Mul(x, s); y = Mul(u, R4)",
        MEAN + "e = Add(t, F0.3); r = Reciprocal(e); s = Sqrt(r); u = Mul(x, s); y = Mul(u, R4)",
        "q = Mul(x, x); e = Add(q, F0.3); t = ReduceMean<axes=[1]>(e); s = Sqrt(t); u = Div(x, s);"
        "y = Mul(u, R4)",
        NORM + "q = Pow(n, F2); t = Div(q, F4); e = Add(t, F0.3); s = Sqrt(e); u = Div(x, s);"
        "y = Mul(u, R4)",
    ],
    "rms without epsilon": [
        "y = RMSNormalization<epsilon=0.0>(x, F[1,1,1,1])",
        MEAN + "s = Sqrt(t); y = Div(x, s)",
    ],
    "l2": [
        "y = LpNormalization(x)",
        'y = ai.onnx.ml.Normalizer<norm="L2">(x)',
        NORM + "y = Div(x, n)",
        SQUARES + "n = Sqrt(t); y = Div(x, n)",
        "a = Abs(x); q = Pow(a, F2); t = ReduceSum(q, I[1]); n = Pow(t, F0.5); y = Div(x, n)",
    ],
    "l2 above a bound": [
        NORM + "c = Clip(n, F4); s = Shape(x); e = Expand(c, s); y = Div(x, e)",
        SQUARES + "c = Max(t, F16); n = Sqrt(c); r = Reciprocal(n); y = Mul(x, r)",
        SQUARES + "n = Sqrt(t); r = Reciprocal(n); c = Min(r, F0.25); y = Mul(x, c)",
    ],
    "l1": [
        "y = LpNormalization<p=1, axis=1>(x)",
        'y = ai.onnx.ml.Normalizer<norm="L1">(x)',
        "n = ReduceL1<axes=[1]>(x); y = Div(x, n)",
        "a = Abs(x); b = Pow(a, F1); n = ReduceSum(b, I[1]); y = Div(x, n)",
    ],
    "softplus": [
        "y = Softplus(x)",
        "e = Exp(x); s = Add(F1, e); y = Log(s)",
        "s = Softplus(x); p = Greater(x, F20); y = Where(p, x, s)",
        CAPPED + "p = Greater(x, F20); y = Where(p, x, s)",
    ],
    "log-sigmoid": ["n = Neg(x); s = Softplus(n); y = Neg(s)", "s = Sigmoid(x); y = Log(s)"],
    "softmax": ["y = Softmax(x)", "z = Identity(x);" + CENTRED + "y = Softmax(c)"],
    "log-softmax": ["y = LogSoftmax(x)", "z = Identity(x);" + CENTRED + "y = LogSoftmax(c)"],
    "masked softmax": [
        "z = Add(x, F[0,-inf,0,-inf]); y = Softmax(z)",
        "z = Add(x, F[0,-inf,0,-inf]);" + CENTRED + "y = Softmax(c)",
        "z = Where(B[1,0,1,0], x, F-inf);" + CENTRED + "y = Softmax(c)",
        "z = Min(x, F[inf,-inf,inf,-inf]); y = Softmax(z)",
        "e = Exp(x); w = Mul(e, F[1,0,1,0]);" + SHARES,
        "z = Identity(x);" + CENTRED + "e = Exp(c); w = Mul(F[1,0,1,0], e);" + SHARES,
        "z = Identity(x);" + CENTRED + "e = Exp(c); w = Where(B[1,0,1,0], e, F0);" + SHARES,
        "e = Exp(x); v = Where(B[0,1,0,0], F0, e); w = Mul(v, F[1,1,1,0]);" + SHARES,
    ],
    "elu": [
        "y = Elu(x)",
        EXPM1 + "a = Max(x, F0); b = Min(F0, m); y = Add(a, b)",
        EXPM1 + "p = Greater(m, F0); y = Where(p, x, m)",
    ],
    "softplus with a low threshold": [
        SCALED + "p = Greater(z, F1); y = Where(p, x, d)",
        SCALED + "p = Greater(x, F0.5); y = Where(p, x, d)",
        SCALED + "p = LessOrEqual(z, F1); y = Where(p, d, x)",
        "z = Mul(x, F2); c = Min(z, F1); s = Softplus(c); d = Div(s, F2); p = Greater(z, F1);"
        "y = Where(p, x, d)",
    ],
    "selu": [
        "y = Selu(x)",
        "e = Elu<alpha=1.67326319>(x); y = Mul(e, F1.05070102)",
        ELU + "w = Identity(m);" + SELU,
        EXPM1 + "a = Max(F0, x); w = Mul(F1.67326319, m); b = Min(F0, w); s = Add(a, b);"
        "y = Mul(F1.05070102, s)",
        "a = Relu(x); e = Exp(x); m = Sub(F1, e); r = Relu(m); b = Mul(F1.67326319, r);"
        "s = Sub(a, b); y = Mul(F1.05070102, s)",
        # With Kahan's exp(x) - 1, as jax2onnx has it.
        ELU + "l = Log(e); r = Div(z, l); k = Mul(m, r); u = Equal(m, F-1); v = Equal(e, F[inf]);"
        "o = Or(u, v); g = Where(o, m, k); n = Equal(e, F1); w = Where(n, z, g);" + SELU,
    ],
}
FIRST_OF = {body: group[0] for group in SPELLINGS.values() for body in group}


def spelled(body):
    return graph(body, opset=23 if "RMS" in body else 17)


MASKS = [
    "m = Add(h, F[0,-inf,0,-inf]);",
    "m = Sub(h, F[0,inf,0,inf]);",
    "m = Add(h, F[0,-1e9,0,-1e9]);",
    f"a = Add(h, F[0,{LOWEST},0,{LOWEST}]); m = Add(a, F[0,{LOWEST},0,0]);",
    "a = Add(h, F[0,-inf,0,0]); b = Div(a, F0.7); m = Add(F[0,0,0,-inf], b);",
    "l = Log(F[1,0,1,0]); m = Add(h, l);",
    "k = Where(B[0,1,0,1], F-inf, F0); m = Add(h, k);",
    "m = Where(B[0,1,0,1], F-inf, h);",
    "m = Where(B[1,0,1,0], h, F-1e9);",
    "k = Equal(I[1,0,1,0], I0); m = Where(k, F[5,-inf,5,-1e30], h);",
    "c = Cast<to=9>(F[2,0,1,0]); k = Not(c); m = Where(k, F-inf, h);",
    "k = And(B[1,0,1,1], B[1,1,1,0]); s = Shape(h); f = Expand(F-inf, s); m = Where(k, h, f);",
    "s = Shape(h); e = Expand(F[0,1,0,1], s); k = Cast<to=9>(e); m = Where(k, F-inf, h);",
    "a = Add(h, F[0,-inf,0,0]); m = Where(B[0,1,0,1], F-inf, a);",
]

READ = {
    **{body: spelled(body) for body in FIRST_OF},
    "rms over two axes": graph("y = RMSNormalization<axis=1>(x, R2x3)", "N,2,3", opset=23),
    "rms with epsilon outside the root": graph(
        NORM + "r = Mul(n, F0.5); e = Add(r, F0.3); y = Div(x, e)"
    ),
    "a norm with epsilon under the root": graph(
        SQUARES + "e = Add(t, F3); n = Sqrt(e); y = Div(x, n)"
    ),
    "a norm that is bounded and then raised": graph(
        NORM + "c = Max(n, F4); e = Add(c, F2); d = Mul(e, F3); y = Div(x, d)"
    ),
    "the largest magnitude": graph("a = Abs(x); n = ReduceMax<axes=[1]>(a); y = Div(x, n)"),
    "the largest of values above 0": graph("s = Sigmoid(x); y = ai.onnx.ml.Normalizer(s)"),
    "probabilities over their sum": graph("s = Sigmoid(x); t = ReduceSum(s, I[1]); y = Div(s, t)"),
    "masked probabilities": graph("s = Softmax(x); w = Mul(s, F[1,0,1,0]);" + SHARES),
    "chosen probabilities": graph("s = Softmax(x); w = Where(B[1,0,1,0], s, F0.1);" + SHARES),
    "mixed probabilities": graph(
        "s = Softmax(x); r = Max(x, F0); a = Add(s, r); w = Add(a, P4);" + SHARES
    ),
    "weighted exponentials": graph("e = Exp(x); w = Mul(e, F[0.5,0,3,1]);" + SHARES),
    "a softmax with a gain": graph(
        "e = Exp(x); w = Mul(e, P4); t = ReduceSum(e, I[1]); y = Div(w, t)"
    ),
    "a norm of shifted magnitudes": graph(
        "a = Abs(x); b = Mul(a, F3); c = Add(b, F2); n = ReduceSum(c, I[1]); y = Div(x, n)"
    ),
    "the root of a scaled reciprocal": graph(
        SQUARES + "e = Add(t, F1); r = Div(F3, e); s = Sqrt(r); y = Mul(x, s)"
    ),
    "a cosine classifier": graph(
        "w = Identity(R3x4); n = ReduceL2<axes=[1]>(w); c = Clip(n, F1e-12); s = Shape(w);"
        "e = Expand(c, s); u = Div(w, e); v = LpNormalization(x); y = Gemm<transB=1>(v, u)"
    ),
    "sums of constants": graph(
        "a = ReduceL1<axes=[0,2], keepdims=0>(R2x4x3); b = ReduceSum(R3x4, I[0]);"
        "c = ReduceSumSquare(R2x2); m = Mul(x, a); s = Add(m, b); y = Div(s, c)"
    ),
    "a mask for a fixed batch": graph(
        "k = Expand(B[0,1,0,0], I[3,4]); f = Expand(F-inf, I[3,4]); m = Where(k, f, x);"
        "y = Softmax(m)",
        "3,4",
    ),
    "rms inside a residual": graph(ROOT + "u = Div(x, s); m = MatMul(u, R4x4); y = Add(x, m)"),
    "softplus with a beta": graph(SCALED + "p = Greater(z, F20); y = Where(p, x, d)"),
    "softplus in two parts": graph(
        "r = Relu(x); a = Abs(x); n = Neg(a); e = Exp(n); s = Add(e, F1); l = Log(s); y = Add(r, l)"
    ),
    "mish": graph("y = Mish(x)", opset=18),
    "selu with other constants": graph("y = Selu<alpha=2.0, gamma=3.0>(x)"),
    "a mask between two branches": graph("t = Tanh(x); y = Where(B[1,0,0,1], t, x)"),
    "a mask in a spelled softmax": graph(
        "h = Add(x, F[0,-inf,0,0]); m = ReduceMax<axes=[1]>(h); c = Sub(h, m); e = Exp(c);"
        "t = ReduceSum(e, I[1]); y = Div(e, t)"
    ),
    **{mask: graph(LOGITS + mask + "y = LogSoftmax(m)") for mask in MASKS},
}


@pytest.mark.parametrize("name", READ)
def test_what_is_read_matches(trivet, name):
    assert_matches(trivet, READ[name])


@pytest.mark.parametrize("body", [body for body, first in FIRST_OF.items() if body != first])
def test_a_spelling_has_the_bits_of_the_named_operator(trivet, random, body):
    x = 2 * random.normal(size=(50, 4))
    found, named = (outputs_of(trivet, spelled(each), x) for each in (body, FIRST_OF[body]))
    assert found.tobytes() == named.tobytes()


@pytest.mark.parametrize("test", ["Greater", "GreaterOrEqual"])
def test_softplus_at_its_threshold(trivet, test):
    model = graph(f"s = Softplus(x); p = {test}(x, F1); y = Where(p, x, s)")
    assert_matches(trivet, model, draw=lambda *_: np.array([[1, 0.9999999, 1.0000001, -1]]))


@pytest.mark.parametrize("name", ["rms", "rms without epsilon", "l2", "l2 above a bound", "l1"])
def test_a_row_of_zeros_stays_so(trivet, name):
    assert outputs_of(trivet, spelled(SPELLINGS[name][0]), [[0] * 4]).tolist() == [[0] * 4]


def test_the_max_normaliser_divides_by_the_largest_magnitude(trivet):
    found = outputs_of(trivet, graph("y = ai.onnx.ml.Normalizer(x)"), [[1, -4, 2, 0]])
    assert found.tolist() == [[0.25, -1, 0.5, 0]]


@pytest.mark.parametrize("mask", MASKS)
def test_a_masked_action_gets_exactly_zero(trivet, random, mask):
    model, x = graph(LOGITS + mask + "y = Softmax(m)"), random.normal(size=(9, 4))
    assert_matches(trivet, model)
    found = outputs_of(trivet, model, x)
    assert not found[:, 1::2].any()
    assert found[:, ::2].all()
    trivet.ok("save --model m.onnx --output saved")
    assert outputs_of(trivet, "saved", x).tobytes() == found.tobytes()


@pytest.mark.parametrize("mask", ["m = Add(x, F[0,-inf,0,-inf]);", "m = Where(B[0,1,0,1], F0, x);"])
def test_a_mask_treats_special_values_as_the_graph_defines(trivet, mask):
    rows = np.array([[np.nan, np.nan, np.inf, np.inf], [-np.inf, -np.inf, 1, 2]])
    assert_matches(trivet, graph(mask + "y = Identity(m)"), draw=lambda *_: rows)


@pytest.mark.parametrize(
    "body",
    [
        *SPELLINGS["elu"][:2],
        *SPELLINGS["selu"][3:5],
        *SPELLINGS["softplus"][2:],
        *(f"y = {bound}(x, F[inf,-inf,1,inf])" for bound in ("Min", "Max")),
    ],
)
def test_extreme_values_come_out_as_the_graph_defines(trivet, body):
    rows = np.repeat([[np.nan], [np.inf], [-np.inf], [100], [-100], [0]], 4, axis=1)
    assert_matches(trivet, graph(body), draw=lambda *_: rows)


@pytest.mark.parametrize("low", ["-1e100", "-1.7976931348623157e308"])
@pytest.mark.parametrize(
    "mask", ["m = Add(x, F{});", "k = Where(B[0,0,0,1], F-inf, x); m = Add(k, F{});"]
)
def test_a_finite_mask_of_float64_stays_finite(trivet, low, mask):
    model = graph(mask.format(low) + "y = Softmax(m)", dtype="f8")
    assert_matches(trivet, model)


def test_a_mask_of_float32_may_overflow(trivet):
    assert_matches(trivet, graph(f"m = Mul(F[0,{LOWEST},0,0], F2); y = Add(x, m)"))


def test_a_mask_that_is_an_input_is_refused_with_advice(trivet):
    model = graph(LOGITS + "m = Add(mask, h); y = Softmax(m)", inputs=", float[N,4] mask")
    advice = 'second input: "mask" beside "x"', "as a constant", 'name the output "h"'
    assert_refused(trivet, model, *advice, "--output-name")


PART = "only as a part of"
REFUSED = [
    (graph("y = LpNormalization<axis=0>(x)"), "across the rows"),
    (graph("y = LpNormalization<axis=1>(x)", "N,2,2"), "not the whole of a row"),
    (graph("y = LpNormalization<p=3>(x)"), "must be 1 or 2"),
    (graph('y = ai.onnx.ml.Normalizer<norm="L3">(x)'), "must be L1, L2 or MAX"),
    (graph("y = RMSNormalization<axis=0>(x, R4)", opset=23), "across the rows"),
    (graph(SQUARES + "y = Div(x, t)"), PART),
    (graph(NORM + "t = Tanh(x); y = Div(t, n)"), PART),
    (graph(NORM + "e = Sub(n, F0.1); y = Div(x, e)"), PART),
    (graph(NORM + "c = Clip(n, F1, F2); y = Div(x, c)"), PART),
    (graph(ROOT + "d = Add(s, F0.1); y = Div(x, d)"), PART),
    (graph(ROOT + "d = Max(s, F2); y = Div(x, d)"), PART),
    (graph("t = ReduceSum(x, I[1]); y = Div(x, t)"), PART),
    (graph("t = ReduceMax<axes=[1]>(x); y = Div(x, t)"), PART),
    (graph("e = Exp(x); s = Add(F2, e); y = Log(s)"), PART),
    (graph(SCALED + "p = Greater(z, F20); y = Where(p, z, d)"), PART),
    (graph(SCALED + "p = Less(z, F20); y = Where(p, x, d)"), PART),
    (graph(CAPPED + "p = Greater(x, F21); y = Where(p, x, s)"), PART),
    (graph(EXPM1 + "y = Max(x, m)"), PART),
    (graph(EXPM1 + "y = Min(m, F0)"), PART),
    (graph("e = Exp(x); w = Mul(e, F[1,-1,1,1]);" + SHARES), PART),
    (graph("e = Exp(x); w = Where(B[1,0,1,0], e, F1);" + SHARES), PART),
    (graph("s = Softmax(x); w = Mul(s, F[1,-1,1,1]);" + SHARES), PART),
    (graph("s = Softmax(x); w = Where(B[1,0,1,0], s, F-1);" + SHARES), PART),
    (graph("z = Identity(x);" + CENTRED + "w = Mul(c, R4); y = Softmax(w)"), PART),
    (
        graph(NORM + "e = Add(n, F1); q = Mul(e, e); a = Add(q, F1); s = Sqrt(a); y = Div(x, s)"),
        PART,
    ),
    (
        graph("p = Greater(x, F0); m = Where(p, x, F-inf); y = Softmax(m)"),
        "mask depends on the input",
    ),
    (graph("y = Add(x, F[0,inf,0,0])"), "not finite"),
    (graph("y = Where(B[0,1,0,0], F[nan], x)"), "not finite"),
    (graph("y = Cast<to=9>(x)"), "into booleans"),
    (graph("k = Reshape(B[0,1], I[2,1]); y = Where(k, F0, x)", "2,4"), "another for each row"),
]


@pytest.mark.parametrize(("model", "cause"), REFUSED)
def test_the_rest_is_refused(trivet, model, cause):
    assert_refused(trivet, model, cause)

"""Each way to write a layer gives ONNX Runtime's result, and each near miss is refused."""

import re

import numpy as np
import pytest
from graphs import assert_close, assert_matches, assert_refused, graph, predict, reference
from onnx.reference import ReferenceEvaluator

ERF = "a = Div(x, F1.41421356); e = Erf(a); g = Add(e, F1);"
TANH = (
    "c = Pow(x, F3); d = Mul(c, F0.044715); s = Add(x, d); a = Mul(s, F0.79788456);"
    "t = Tanh(a); g = Add(t, F1);"
)
CENTRE = "m = ReduceMean<axes=[-1]>(x); c = Sub(x, m);"
SPREAD = "v = ReduceMean<axes=[1]>(q); e = Add(v, F0.3); s = Sqrt(e);"
SQUARES = "q = Mul(x, x); a = ReduceMean<axes=[1]>(q); b = Mul(m, m); d = Sub(a, b);"
GUARDED = "v = Max(d, F0); e = Add(v, F0.3); s = Sqrt(e); r = Reciprocal(s);"
POWERS = "m = ReduceMax<axes=[1]>(x); c = Sub(x, m); e = Exp(c); t = ReduceSum(e, I[1]);"
ABOVE = "p = Greater(x, F0);"
BELOW = "s = Shape(x); z = Expand(F0, s); l = Where(p, z, x); e = Exp(l); d = Sub(e, F1);"
SIZE = "s = Shape(x); n = Gather(s, I[0]);"

READ = {
    "nothing": graph("y = Identity(x)"),
    "a scale that cancels": graph("a = Mul(x, F2); y = Div(a, F2)"),
    "gemm": graph("y = Gemm<alpha=0.5, beta=-2.0>(x, R4x3, R1x3)"),
    "gemm, transposed": graph("y = Gemm<transB=1>(x, R3x4)"),
    "gemm that adds its input": graph("y = Gemm<beta=1.0>(x, R4x4, x)"),
    "weights that are worked out": graph(
        "t = Transpose(R3x4); w = Mul(t, R3); j = Concat<axis=1>(w, R4x2); y = MatMul(x, j)"
    ),
    "part of the weights": graph("w = Slice(R4x9, I[7], I[0], I[1], I[-2]); y = MatMul(x, w)"),
    "a vector of weights": graph("y = MatMul(x, R4)"),
    "constants on the left": graph("a = Sub(R4, x); b = Mul(R1x4, a); c = Neg(b); y = Add(F3, c)"),
    "alphas": graph("a = LeakyRelu<alpha=0.3>(x); b = Elu<alpha=2.0>(a); y = PRelu(b, F[0.1])"),
    "default alphas": graph("a = Elu(x); y = LeakyRelu(a)"),
    "silu": graph("s = Sigmoid(x); y = Mul(s, x)"),
    "silu of a scaled value": graph("a = Mul(x, F1.702); s = Sigmoid(a); y = Mul(x, s)"),
    "silu of silu": graph("s = Sigmoid(x); a = Mul(x, s); t = Sigmoid(a); y = Mul(a, t)"),
    "a gain inside silu": graph("s = Sigmoid(x); g = Mul(s, R4); y = Mul(g, x)"),
    "swish": graph("y = Swish<alpha=0.5>(x)", opset=24),
    "gelu, halved last": graph(ERF + "p = Mul(x, g); y = Mul(p, F0.5)"),
    "gelu, halved first": graph(ERF + "h = Mul(x, F0.5); y = Mul(h, g)"),
    "gelu, with half a gate": graph(ERF + "h = Div(g, F2); y = Mul(h, x)"),
    "gelu with another root": graph(ERF.replace("1.41421356", "1.4") + "y = Mul(x, g)"),
    "tanh gelu": graph(TANH + "h = Mul(F0.5, x); y = Mul(h, g)"),
    "tanh gelu, factored": graph(
        "q = Mul(x, x); d = Mul(q, F0.044715); e = Add(d, F1); f = Mul(x, F0.79788456);"
        "a = Mul(e, f); t = Tanh(a); g = Add(t, F1); y = Mul(x, g)"
    ),
    "nearly a tanh gelu": graph(TANH.replace("0.044715", "0.05") + "y = Mul(x, g)"),
    "nearly a silu": graph("a = Add(x, F1); s = Sigmoid(a); y = Mul(x, s)"),
    "a gate on another value": graph("a = Relu(x); s = Sigmoid(a); y = Mul(x, s)"),
    "gelu as a residual": graph(ERF + "p = Mul(x, g); h = Mul(p, F0.5); y = Add(x, h)"),
    "clips": graph("a = Clip(x, , F1); b = Max(F-1, a); y = Min(b, F[0.5])"),
    "a clip whose bounds cross": graph("y = Clip(x, F2, F1)"),
    "an old clip": graph("y = Clip<min=-1.0>(x)", opset=8),
    "batch normalisation": graph("y = BatchNormalization<epsilon=0.1>(x, R4, R4, R4, P4)"),
    "channels": graph("y = BatchNormalization(x, R3, R3, R3, P3)", "N,3,2,2"),
    "layer normalisation": graph("y = LayerNormalization<axis=1>(x, R2x3, R2x3)", "N,2,3"),
    "spelled normalisation": graph(CENTRE + "q = Pow(c, F2);" + SPREAD + "y = Div(c, s)"),
    "by a reciprocal": graph(
        CENTRE + "q = Mul(c, c);" + SPREAD + "r = Reciprocal(s); y = Mul(r, c)"
    ),
    "a mean of squares less a squared mean": graph(CENTRE + SQUARES + GUARDED + "y = Div(c, s)"),
    "a gain on the reciprocal": graph(CENTRE + SQUARES + GUARDED + "g = Mul(r, R4); y = Mul(c, g)"),
    "a mean that is taken off last": graph(
        CENTRE + SQUARES + GUARDED + "g = Mul(r, R4); h = Mul(m, g); k = Sub(R4, h);"
        "p = Mul(x, g); y = Add(p, k)"
    ),
    "an unbiased variance": graph(
        CENTRE + "q = ReduceSumSquare<axes=[1]>(c); v = Div(q, F3); e = Add(v, F0.3);"
        "r = Pow(e, F-0.5); y = Mul(c, r)"
    ),
    "spelled softmax": graph(POWERS + "y = Div(e, t)"),
    "spelled log-softmax": graph(POWERS + "l = Log(t); y = Sub(c, l)"),
    "less a log-sum-exp": graph("l = ReduceLogSumExp<axes=[1]>(x); y = Sub(x, l)"),
    "spelled leaky relu": graph(ABOVE + "l = Mul(x, F0.2); y = Where(p, x, l)"),
    "spelled elu": graph(ABOVE + BELOW + "a = Mul(d, F0.7); y = Where(p, x, a)"),
    "elu by masks, as tf2onnx has it": graph(
        ABOVE + "n = Not(p); u = Cast<to=1>(p); v = Cast<to=1>(n); e = Elu(x); a = Mul(F0.5, e);"
        "l = Mul(a, v); h = Mul(u, e); y = Add(h, l)"
    ),
    "leaky relu from below": graph("p = Less(x, F0); l = Mul(x, F0.2); y = Where(p, l, x)"),
    "leaky relu, mirrored": graph(ABOVE + "l = Mul(x, F0.2); y = Where(p, l, x)"),
    "leaky relu as the larger": graph("l = Mul(x, F0.2); y = Max(x, l)"),
    "leaky relu in two halves": graph(
        "a = Relu(x); n = Neg(x); b = Relu(n); l = Mul(b, F0.2); y = Sub(a, l)"
    ),
    "relu by a choice": graph("p = LessOrEqual(x, F0); y = Where(p, F0, x)"),
    "relu by a mask": graph("p = GreaterOrEqual(x, F0); m = Cast<to=1>(p); y = Mul(x, m)"),
    "relu by zeros like it": graph("s = Shape(x); z = ConstantOfShape(s); y = Max(x, z)"),
    "spelled sigmoid": graph("n = Neg(x); e = Exp(n); d = Add(e, F1); y = Reciprocal(d)"),
    "silu by a division": graph("n = Neg(x); e = Exp(n); d = Add(F1, e); y = Div(x, d)"),
    "the log of a softmax": graph("s = Softmax(x); y = Log(s)"),
    "the power of a log-softmax": graph("s = LogSoftmax(x); y = Exp(s)"),
    "a deviation that is kept from 0": graph(
        "c = Clip(R4, F0.2, F0.5); l = Max(c, R4); s = Min(l, P4); y = Div(x, s)"
    ),
    "an axis as a remainder": graph("a = Mod(I[-1], I[3]); y = Slice(x, a, I[9], I[1])"),
    "a scaled shortcut": graph("s = Mul(x, F1.4); a = Tanh(x); b = Mul(a, F0.3); y = Sub(b, s)"),
    "shortcuts that are summed first": graph(
        "a = Tanh(x); b = MatMul(a, R4x4); c = Relu(b); s = Sub(x, a); t = Add(s, b); y = Add(t, c)"
    ),
    "hard sigmoid": graph("y = HardSigmoid<alpha=0.3>(x)"),
    "a row that is expanded": graph("s = Shape(x); g = Expand(R4, s); y = Mul(g, x)"),
    "zeros like the input": graph("s = Shape(x); z = ConstantOfShape(s); y = Sub(z, x)"),
    "a residual from before an activation": graph(
        "h = Gemm(x, R4x3, R3); a = Relu(h); b = MatMul(a, R3x3); y = Add(h, b)"
    ),
    "a residual from before a bias": graph("h = MatMul(x, R4x3); b = Add(h, R3); y = Add(b, h)"),
    "a residual from between two scales": graph("h = Mul(x, F2); b = Div(h, F2); y = Add(b, h)"),
    "nested residuals": graph("a = Tanh(x); b = Relu(a); y = Sum(b, a, x)"),
    "differences": graph("a = Tanh(x); b = Sub(a, x); c = Relu(b); y = Sub(b, c)"),
    "a value twice": graph("y = Add(x, x)"),
    "slices": graph("a, b = Split<axis=1>(x, I[1,3]); y = Slice(b, I[-2], I[99], I[-1])"),
    "an uneven split": graph("a, y = Split<axis=1, num_outputs=2>(x)", "N,5", opset=18),
    "one column": graph("y = Gather<axis=1>(x, I-1)"),
    "a column by the transpose": graph("t = Transpose(x); y = Gather(t, I2)"),
    "an average": graph("a = Tanh(x); b = Relu(a); y = Mean(x, a, b)"),
    "whole planes": graph("y = Gather<axis=1>(x, I[1,2])", "N,4,3"),
    "the only row": graph("a = Gather(x, I0); b = MatMul(a, R4x2); y = Unsqueeze(b, I[0])", "1,4"),
    "a computed shape": graph(
        SIZE + "t = Concat<axis=0>(n, I[-1]); f = Reshape(x, t); y = MatMul(f, R6x2)", "N,2,3"
    ),
    "a batch fixed at 5": graph("f = Reshape(x, I[5,6]); y = Softmax(f)", "5,2,3"),
    "an old softmax": graph("y = Softmax(x)", "N,2,3", opset=11),
    "an image's channels": graph("a = Sub(x, R3x1x1); y = Flatten(a)", "N,3,2,2"),
    "axes of 1": graph(
        "u = Unsqueeze(x, I[-1]); t = Transpose<perm=[0,2,1]>(u); d = Dropout(t, F0.5);"
        "m = MatMul(d, R4x1); y = Squeeze(m, I[1,2])"
    ),
    "float64": graph("a = Gemm(x, R4x3, R3); y = Tanh(a)", dtype="f8"),
    "a branch that is not needed": graph("z = Sin(x); y = Relu(x)"),
}


@pytest.mark.parametrize("name", READ)
def test_what_is_read_matches(trivet, name):
    assert_matches(trivet, READ[name])


SPECIAL = np.array([[np.nan, -np.inf, np.inf, -0.0], [-2, 0, 3, 1e-40]], "f4")
TESTS = [
    *(f"p = {test}(x, F0);" for test in ("Greater", "GreaterOrEqual", "Less", "LessOrEqual")),
    "p = GreaterOrEqual(F0, x);",
    "q = Less(x, F0); p = Not(q);",
    "q = GreaterOrEqual(x, F0); p = Not(q);",
]
CHOICES = [
    "y = Where(p, x, F0)",
    "y = Where(p, F0, x)",
    "l = Mul(x, F0.2); y = Where(p, x, l)",
    "l = Mul(x, F0); y = Where(p, l, x)",
    "m = Cast<to=1>(p); y = Mul(x, m)",
    "a = Where(p, x, F0); b = Where(p, F0, x); l = Mul(b, F0.2); y = Add(a, l)",
    "a = Where(p, x, F0); m = Cast<to=1>(p); y = Mul(a, m)",
]
BOUNDS = [
    *(f"y = {bound}(x, F{value})" for bound in ("Max", "Min") for value in (0, 1)),
    *(
        f"l = Mul(x, F{slope}); y = {bound}({operands})"
        for bound in ("Max", "Min")
        for slope in (0, 0.2, 3)
        for operands in ("x, l", "l, x")
    ),
    *(
        f"y = {bound}({operands})"
        for bound in ("Max", "Min")
        for operands in ("x", "F1, x, F-1", "x, R4", "R4, F0.5, x", "x, x, x")
    ),
    "h = Tanh(x); n = Neg(x); y = Max(h, n, F0.5)",
    "y = Abs(x)",
    "y = Softplus(x)",
    "y = Selu(x)",
    "y = Clip(x, F-1, F2)",
    "y = HardSigmoid(x)",
    "y = Relu(x)",
    "y = LeakyRelu<alpha=0.0>(x)",
    ABOVE + "n = Less(x, F0); l = Mul(x, F0.2); b = Where(n, l, F0); y = Where(p, x, b)",
    ABOVE + "n = Less(x, F0); l = Where(n, x, F0); e = Exp(l); d = Sub(e, F1); y = Where(p, x, d)",
]
SPELLED = {body: graph(body) for body in [a + b for a in TESTS for b in CHOICES] + BOUNDS} | {
    name: model for name, model in READ.items() if re.search(r"\b(r?elu|clips)\b", name)
}


@pytest.mark.parametrize("name", SPELLED)
def test_special_values_come_out_as_the_graph_defines(trivet, name):
    model = SPELLED[name]
    result, found = predict(trivet, model, SPECIAL)
    assert found is not None, result.stderr
    with np.errstate(all="ignore"):
        defined = ReferenceEvaluator(model).run(None, {"x": SPECIAL})[0]
    for expected in (defined, reference(model, draw=lambda *_: SPECIAL)[1]):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-30)


@pytest.mark.parametrize(
    ("ending", "row"),
    [(CHOICES[0], [0, 0, np.inf, 0]), (CHOICES[4], [np.nan, np.nan, np.inf, 0])],
)
def test_a_saved_graph_keeps_its_special_values(trivet, ending, row):
    trivet.write("m.onnx", graph(ABOVE + ending).SerializeToString())
    trivet.ok("save --model m.onnx --output saved")
    np.testing.assert_array_equal(predict(trivet, "saved", SPECIAL)[1][0], row)


@pytest.mark.parametrize("shape", ["N,3,4", "1,N,4", "2,3,5,4"])
def test_a_model_for_tokens_takes_the_last_axis_as_its_row(trivet, shape):
    model = graph("n = LayerNormalization(x, R4); m = MatMul(n, R4x2); y = Softmax(m)", shape)
    x, expected = reference(model)
    assert_close(predict(trivet, model, x.reshape(-1, 4))[1], expected.reshape(-1, 2))


def test_float16_weights_are_converted(trivet):
    body = (
        "f = Cast<to=10>(x); h = Gemm(f, R4x4, R4);" + TANH.replace("(x,", "(h,") + "y = Mul(h, g)"
    )
    assert_matches(trivet, graph(body, dtype="f2"), tolerance=2e-3)


def test_a_large_mean_costs_no_digits(trivet):
    model = graph("y = ai.onnx.ml.Scaler<offset=[1000000.0], scale=[0.37]>(x)")
    assert_matches(trivet, model, draw=lambda random, shape: random.normal(1e6, 3, shape))


def test_nodes_may_come_in_any_order(trivet):
    assert_matches(trivet, graph("y = Add(a, b); b = Relu(a); a = MatMul(x, R4x3)"))


def test_gelu_by_erfc(trivet, random):
    """ONNX Runtime does not know the operator."""
    x = random.normal(size=(50, 4))
    body = "h = Mul(F0.5, x); n = Neg(x); a = Mul(n, F0.70710677); e = Erfc(a); y = Mul(h, e)"
    _, named = predict(trivet, graph("y = Gelu(x)", opset=20), x)
    assert predict(trivet, graph(body), x)[1].tobytes() == named.tobytes()


def test_a_spelled_activation_has_the_bits_of_the_named_one(trivet, random):
    x = random.normal(size=(50, 4))
    for spelled, way in ((ERF, "none"), (TANH, "tanh")):
        _, named = predict(trivet, graph(f'y = Gelu<approximate="{way}">(x)', opset=20), x)
        _, found = predict(trivet, graph(spelled + "p = Mul(x, g); y = Mul(p, F0.5)"), x)
        assert found.tobytes() == named.tobytes()


PART = "only as a part of"
REFUSED = [
    (graph("[wave] y = Sin(x)"), 'node "wave" (Sin): Sin is not among'),
    (graph("y = com.example.Relu(x)"), 'makes "y" (Relu): com.example.Relu is not among'),
    (graph("y = Relu<slope=1.0>(x)"), 'attribute "slope" is not read'),
    (graph("y = Elu<alpha=1>(x)"), "wrong type"),
    (graph("y = Relu(x, x)"), "cannot have 2 inputs"),
    (graph("y = Relu(x)", opset=5), "opset 5"),
    (graph("y = Relu(x)", opset=30), "opset 30"),
    (graph("y = Dropout(x)", opset=6), "training mode"),
    (graph("y = Dropout(x, F0.5, I1)"), "training mode"),
    (graph("y = BatchNormalization<training_mode=1>(x, R4, R4, R4, P4)"), "training mode"),
    (graph("a, y = Dropout(x)"), '"y" is not computed'),
    (graph("y = Softmax<axis=0>(x)"), "across the rows"),
    (graph("y = Softmax<axis=0>(x)", "4,4"), "across the rows"),
    (graph("s = Softmax(x); y = Add(s, R2x2)", "N,2,2"), "2 of a row's 4 values"),
    (graph("y = Softmax<axis=1>(x)", "N,2,2"), "not the whole of a row"),
    (
        graph("m = MatMul(x, R2x2); f = Flatten(m); y = Softmax(f)", "N,2,2"),
        "2 of a row's 4 values",
    ),
    (graph("y = MatMul(R4x4, x)", "4,4"), "its first input"),
    (graph("y = MatMul(x, x)", "4,4"), '"x" must be a constant'),
    (graph("y = MatMul(x, R5x2)"), "take 5 inputs, and it is given 4"),
    (graph("y = Gemm<transA=1>(x, R4x4)", "4,4"), "transA"),
    (graph("y = Transpose(x)", "4,4"), "reorders"),
    (graph("t = Transpose(x); y = Gather<axis=1>(t, I2)", "4,4"), "reorders"),
    (graph("t = Transpose(x); y = Gather(t, I[1,2])", "4,4"), "across the rows"),
    (graph("y = Add(x, R4x4)", "4,4"), "another for each row"),
    (graph("y = Add(x, R3x1)", "N,1,2"), "repeats a row's values"),
    (graph("y = Div(x, F[1,1,0,1])"), "not finite"),
    (graph("y = Reshape(x, I[1,4])"), "any size"),
    (graph("y = Slice(x, I[0], I[1], I[0])"), "across the rows"),
    (graph("y = Slice(x, I[0], I[4], I[1], I[2])"), "one stretch"),
    (graph("y = Gather<axis=1>(x, I[4])"), "past its axis"),
    (graph(SIZE + "f = Cast<to=1>(n); y = Div(x, f)"), "size of the batch"),
    (graph(SIZE + "m = Sub(n, I1); y = Slice(x, I[0], m, I[1])"), "size of the batch"),
    (graph(SIZE + "y = Slice(x, I[0], n, I[1])"), "size of the batch"),
    (graph(SIZE + "y = Gather<axis=1>(x, n)"), "size of the batch"),
    (graph(SIZE + "m = Neg(n); y = Expand(x, m)"), "size of the batch"),
    (graph("a = ReduceSum<keepdims=0>(x, I[1]); b = ReduceSum(x, I[1]); y = Mul(a, b)"), "mixes"),
    (graph("r = Reshape(x, I[1,1,-1]); y = Conv(r, R1x1x4)"), "mixes"),
    (graph("y = Cast<to=7>(x)"), "into integers"),
    (graph("h = Cast<to=10>(x); y = Cast<to=1>(h)"), "rounds to 16 bits"),
    (graph("y = PRelu(x, R4)"), "one number for the whole"),
    (graph("y = Div(F1, x)"), PART),
    (graph("y = Erf(x)"), PART),
    (graph(ERF.replace("F1)", "F1.1)") + "y = Mul(x, g)"), PART),
    (graph(CENTRE + "q = Mul(x, x);" + SPREAD + "y = Div(c, s)"), PART),
    (graph("m = ReduceMean<axes=[0]>(x); y = Sub(x, m)"), "across the rows"),
    (graph("m = ReduceMean(x); y = Sub(x, m)"), "across the rows"),
    (graph("m = ReduceMean<axes=[1]>(x); y = Sub(x, m)", "N,2,2"), "not the whole of a row"),
    (graph(CENTRE + SQUARES.replace("(m, m)", "(m, a)") + GUARDED + "y = Mul(c, r)"), PART),
    (graph(CENTRE + SQUARES + GUARDED.replace("F0)", "F0.1)") + "y = Mul(c, r)"), PART),
    (graph(CENTRE + SQUARES + GUARDED + "y = Mul(x, r)"), PART),
    (
        graph(POWERS.replace("ReduceSum(e, I[1])", "ReduceMean<axes=[1]>(e)") + "y = Div(e, t)"),
        PART,
    ),
    (graph(POWERS + "l = Log(t); y = Sub(x, l)"), PART),
    (graph("p = Greater(x, F1); l = Mul(x, F0.2); y = Where(p, x, l)"), PART),
    (graph("p = Greater(x, R4); y = Where(p, x, F0)"), "with one number"),
    (graph(ABOVE + "y = Where(p, x, F1)"), PART),
    (graph(ABOVE + "h = Tanh(x); y = Where(p, x, h)"), PART),
    (
        graph(  # 1 at 0, and ReLU elsewhere
            ABOVE + "n = Less(x, F0); l = Cast<to=1>(n); z = Sub(F1, l); y = Where(p, x, z)"
        ),
        PART,
    ),
    (
        graph(  # 1 at NaN, and ReLU elsewhere
            ABOVE + "n = LessOrEqual(x, F0); l = Cast<to=1>(n); z = Sub(F1, l); y = Where(p, x, z)"
        ),
        PART,
    ),
    (graph("e = Exp(x); d = Add(e, F2); y = Div(F1, d)"), PART),
    (graph("y = Mod<fmod=1>(x, F2)"), "constant integers"),
    (graph(ABOVE + "l = Mul(x, R4); y = Where(p, x, l)"), PART),
    (graph(ABOVE + BELOW.replace("F1", "F2") + "y = Where(p, x, d)"), PART),
    (graph(ABOVE + "y = Cast<to=1>(p)"), PART),
    (graph("s = Shape(x); y = ConstantOfShape(s)"), PART),
    (graph("m = ReduceMean<axes=[1]>(x); f = Reshape(m, I[4]); y = Sub(x, f)", "4,4"), "mixes"),
    (graph("y = Add(x, z)", inputs=", float[N,4] z"), 'second input: "z" beside "x"'),
    (graph("y = Relu(x)", "N,T,4"), 'axis 1 of its input "x"'),
    (graph("y = Relu(x)", "N,65537"), "past the limit of 65536"),
    (graph("y = Identity(R4)"), "does not depend on an input"),
    (graph("y = Add(x, y)"), "its own output"),
    (graph("y = Add(x, w)"), 'nothing makes its input "w"'),
    (graph("y = Relu(x); y = Tanh(x)"), 'two tensors are named "y"'),
    (graph("w = Mul(R60000x1, R60000); y = MatMul(x, w)"), "times the memory"),
]


@pytest.mark.parametrize(("model", "cause"), REFUSED)
def test_the_rest_is_refused(trivet, model, cause):
    assert_refused(trivet, model, cause)


@pytest.mark.parametrize("count", [1025, 20_000])
def test_too_many_steps_are_refused(trivet, count):
    body = "".join(f"h{at + 1} = Tanh(h{at});" for at in range(count))
    assert_refused(trivet, graph(f"h0 = Identity(x); {body} y = Identity(h{count})"), "1024")
    branches = "".join(f"h{at} = Tanh(x);" for at in range(count))
    names = ", ".join(f"h{at}" for at in range(count))
    assert_refused(trivet, graph(f"{branches} y = Sum({names})"), "1024")


def test_one_of_several_outputs_must_be_named(trivet):
    model = graph("h = Relu(x); y = Tanh(h); z = Sigmoid(h)", outputs="y, z")
    assert_refused(trivet, model, "2 outputs (y, z)", "--output-name")
    assert_refused(trivet, model, 'no tensor "w"', "y, z", options="--output-name w")
    assert_matches(trivet, model, "--output-name=z", output="z")
    _, hidden = predict(trivet, model, np.array([[-1.0, 2, -3, 4]]), "--output-name=h")
    assert hidden.tolist() == [[0, 2, 0, 4]]


def test_constants_and_state_that_passes_through_are_no_outputs(trivet):
    body = "y = Tanh(x); version = Identity(F[3]); kept = Identity(state)"
    model = graph(body, inputs=", float[N] state", outputs="version, y, kept")
    assert_matches(trivet, model, output="y")

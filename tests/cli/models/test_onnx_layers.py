"""Dense layers in their other spellings, opset 6, and models with several branches."""

import numpy as np
import pytest
from graphs import assert_close, assert_matches, assert_refused, graph, outputs_of
from onnx import helper
from onnx.reference import ReferenceEvaluator

WEIGHTS = "coefficients=[1.0,2.0,-3.0,0.5,-1.0,0.0,-1.0,2.0]"
REGRESSOR = f"y = ai.onnx.ml.LinearRegressor<{WEIGHTS}, targets=2"
CLASSIFIER = f"l, p = ai.onnx.ml.LinearClassifier<{WEIGHTS}, intercepts=[0.5,1.0]"
INTEGERS = ", classlabels_ints=[0,1]"
TWO = "a = Gemm(x, R4x3, R3); b = Gemm(x, R4x3, R3);"
VALUE = "a = Gemm(x, R4x3, R3); v = Gemm(x, R4x1, R1); m = ReduceMean<axes=[1]>(a);"

READ = {
    "a kernel over a line": graph("y = Conv(x, R5x2x3, R5)", "N,2,3"),
    "a kernel over an image": graph("y = Conv<strides=[2,3]>(x, R5x2x3x4)", "N,2,3,4"),
    "a valid kernel": graph('y = Conv<auto_pad="VALID">(x, R5x2x3)', "N,2,3"),
    "a kernel over a volume": graph("y = Conv<pads=[0,0,0,0,0,0]>(x, R5x2x3x1x2, R5)", "1,2,3,1,2"),
    "kernels of one place": graph(
        'a = Conv<auto_pad="SAME_UPPER">(x, R5x4x1x1, R5); r = Relu(a);'
        "b = Conv<dilations=[2,2]>(r, R3x5x1x1, R3); y = Softmax<axis=1>(b)",
        "N,4,1,1",
    ),
    "channels last": graph(
        "t = Transpose<perm=[0,3,1,2]>(x); y = Conv(t, R5x4x2x3, R5)", "N,2,3,4"
    ),
    "a row that is transposed and flattened": graph(
        "t = Transpose<perm=[0,2,1]>(x); f = Flatten(t); y = MatMul(f, R6x2)", "2,2,3"
    ),
    "a regressor without intercepts": graph(REGRESSOR + ">(x)"),
    **{
        f"a regressor with {way}": graph(
            REGRESSOR + f', intercepts=[0.5,1.0], post_transform="{way}">(x)'
        )
        for way in ("NONE", "LOGISTIC", "SOFTMAX")
    },
    **{
        f"a classifier with {way}": graph(
            CLASSIFIER + INTEGERS + f', post_transform="{way}">(x);'
            'y = ai.onnx.ml.Normalizer<norm="L1">(p)'
        )
        for way in ("NONE", "LOGISTIC", "SOFTMAX")
    },
    "one class's score": graph(
        CLASSIFIER + INTEGERS + ">(x); y = ai.onnx.ml.ArrayFeatureExtractor(p, I1)"
    ),
    **{
        f"branches that meet in {join}": graph(TWO + f"r = Relu(b); y = {join}(a, r)")
        for join in ("Add", "Sub", "Mul", "Sum", "Mean", "Max", "Min", "Concat<axis=1>")
    },
    **{
        f"three branches that meet in {join}": graph(
            TWO + f"c = MatMul(x, R4x3); t = Tanh(c); y = {join}(t, a, b)"
        )
        for join in ("Sum", "Mean", "Max", "Min", "Concat<axis=-1>")
    },
    "shortcuts in a row": graph(
        TWO + "r = Relu(a); c = MatMul(r, R3x3); h = Add(c, b); d = MatMul(h, R3x5); t = Tanh(d);"
        "e = MatMul(h, R3x5); f = BatchNormalization(e, R5, R5, R5, P5); y = Add(f, t)"
    ),
    "a shortcut inside a branch": graph(
        TWO + "r = Relu(a); c = MatMul(r, R3x2); d = MatMul(a, R3x2); s = Sub(c, d);"
        "e = MatMul(s, R2x3); y = Add(b, e)"
    ),
    "branches that start with what could be folded": graph(
        "h = MatMul(x, R4x3); a = Add(h, R3); b = Relu(h); c = Mul(h, F2); y = Sum(a, b, c)"
    ),
    "a branch whose scale cancels": graph(
        "a = Tanh(x); b = Mul(x, F2); c = Div(b, F2); y = Concat<axis=1>(a, c, a)"
    ),
    "a tiny shortcut": graph("s = Mul(x, F1e-9); a = Tanh(x); b = Relu(a); y = Add(s, b)"),
    "the input again": graph("a = MatMul(x, R4x3); c = Concat<axis=1>(a, x); y = MatMul(c, R7x2)"),
    "a value beside itself": graph("y = Concat<axis=1>(x, x)", "N,2,3"),
    "a gated unit": graph(TWO + "s = Sigmoid(a); g = Mul(a, s); y = Mul(g, b)"),
    "a gate of one value": graph("a = MatMul(x, R4x1); s = Sigmoid(a); y = Mul(x, s)"),
    "a square": graph("y = Mul(x, x)"),
    "value and advantages": graph(VALUE + "s = Add(v, a); y = Sub(s, m)"),
    "value and centred advantages": graph(VALUE + "c = Sub(a, m); y = Add(v, c)"),
    "one value against a row": graph("y = Add(x, R3)", "N,1"),
}


@pytest.mark.parametrize("name", READ)
def test_what_is_read_matches(trivet, name):
    assert_matches(trivet, READ[name])


def shaped(values, *shape):
    return f"Reshape(F{values}, I{list(shape)})"


W = [1, 2, 3, -1, 0, -1]
GEMM = f"w = {shaped(W, 2, 3)}; y = Gemm<broadcast=1, transB=1>(a, w, F[0.5,1])"
BY_HAND = [
    (
        graph(
            f"a = Sub(x, F1); w = {shaped(W, 2, 1, 1, 3)}; c = Conv(a, w, F[0.5,1]); r = Relu(c);"
            f"v = {shaped([2, 7], 1, 2, 1, 1)}; e = Conv(r, v, F[1]); y = Flatten(e)",
            "N,1,1,3",
            opset=8,
        ),
        [42],
    ),
    (graph("a = Sub<broadcast=1>(x, F[1,1,1]);" + GEMM, "1,3", opset=6), [20.5, -5]),
    (graph("a = Sub<broadcast=1>(x, F[1,1,1]);" + GEMM, "1,1,1,3", opset=6), [20.5, -5]),
    (
        graph(
            "y = ai.onnx.ml.LinearRegressor<coefficients=[1.0,2.0,3.0,-1.0,0.0,-1.0],"
            "intercepts=[0.5,1.0], targets=2>(x)",
            "N,3",
        ),
        [26.5, -7],
    ),
    (
        graph(
            "l, p = ai.onnx.ml.LinearClassifier<coefficients=[0.5,0.0,0.0,0.0,0.5,0.0,0.0,0.0,0.5],"
            'intercepts=[0.0,0.0,-1.0], classlabels_ints=[0,1,2], post_transform="SOFTMAX">(x);'
            'y = ai.onnx.ml.Normalizer<norm="L1">(p)',
            "N,3",
        ),
        [0.186324, 0.307196, 0.506480],
    ),
    (graph('a = ai.onnx.ml.Normalizer<norm="L2">(x);' + GEMM, "N,3"), [4.214286, -0.142857]),
    (
        graph(
            f"w = {shaped(W, 2, 3)}; v = {shaped([1, 0, 0, 0, 1, 0], 2, 3)};"
            "a = Gemm<transB=1>(x, w, F[0.5,1]); c = Gemm<transB=1>(x, v, F[0.5,1]); y = Add(a, c)",
            "N,3",
        ),
        [29, -3],
    ),
]


@pytest.mark.parametrize(("model", "expected"), BY_HAND)
def test_models_worked_by_hand(trivet, model, expected):
    np.testing.assert_allclose(outputs_of(trivet, model, [[2, 3, 6]])[0], expected, atol=1e-6)


# ONNX Runtime does not run opset 6, so each is paired with the same graph in a later opset.
OLD = [
    *(
        (f"y = {sign}<broadcast=1{axis}>(x, P{old})", f"y = {sign}(x, P{new})")
        for sign in ("Add", "Sub", "Mul", "Div")
        for axis, old, new in [
            ("", "2", "2"),
            (", axis=1", "2", "2x1x1"),
            (", axis=1", "2x2", "2x2x1"),
            (", axis=2", "2", "2x1"),
            (", axis=3", "1x1", "1"),
        ]
    ),
    ("y = Pow<broadcast=1>(x, F2)", "y = Mul(x, x)"),
    ("p = Greater<broadcast=1>(x, F0); m = Cast<to=1>(p); y = Mul(x, m)", "y = Relu(x)"),
    ("y = Dropout<is_test=1, ratio=0.5>(x)", "y = Identity(x)"),
    (
        "y = BatchNormalization<is_test=1>(x, R2, R2, R2, P2)",
        "y = BatchNormalization(x, R2, R2, R2, P2)",
    ),
    (
        "f = Flatten(x); g = Gemm<broadcast=1>(f, R8x1, R1); v = Reshape(g, I[-1]);"
        "y = Add<broadcast=1, axis=0>(x, v)",
        "f = Flatten(x); g = Gemm(f, R8x1, R1); v = Reshape(g, I[-1,1,1,1]); y = Add(x, v)",
    ),
]


@pytest.mark.parametrize(("old", "new"), OLD)
def test_opset_6(trivet, random, old, new):
    x = random.normal(size=(5, 2, 2, 2)).astype("f4")
    expected = ReferenceEvaluator(graph(new, "N,2,2,2")).run(None, {"x": x})[0]
    found = outputs_of(trivet, graph(old, "N,2,2,2", opset=6), x.reshape(5, 8))
    assert_close(found, expected.reshape(5, 8))


@pytest.mark.parametrize("way", ["NONE", "LOGISTIC", "SOFTMAX"])
@pytest.mark.parametrize("labels", ["ints=[3,7]", 'strings=["no","yes"]'])
def test_one_score_for_two_classes(trivet, random, labels, way):
    model = graph(
        "l, y = ai.onnx.ml.LinearClassifier<coefficients=[0.1,0.2,0.3,0.1], intercepts=[0.5],"
        f'classlabels_{labels}, post_transform="{way}">(x)'
    )
    x = random.normal(size=(5, 4)).astype("f4")
    assert_close(outputs_of(trivet, model, x), ReferenceEvaluator(model).run(None, {"x": x})[0])


@pytest.mark.parametrize("opsets", [{}, {"": 1}])
def test_a_linear_model_needs_no_main_opset_and_its_label_is_no_output(trivet, opsets):
    model = graph(CLASSIFIER + INTEGERS + ">(x)", outputs="int64[N] l, float[N,2] p")
    del model.opset_import[:]
    model.opset_import.extend(
        helper.make_opsetid(*each) for each in (opsets | {"ai.onnx.ml": 1}).items()
    )
    assert outputs_of(trivet, model, [[1, 1, 1, 2]]).tolist() == [[1.5, 3]]


REFUSED = [
    (graph("y = Conv(x, R5x2x2)", "N,2,3"), "covers 2 of the 3 places along axis 2"),
    (graph("y = Conv<group=2>(x, R4x1x3)", "N,2,3"), "it has groups"),
    (graph("y = Conv<pads=[0,1]>(x, R4x2x3)", "N,2,3"), "it pads its input"),
    (graph('y = Conv<auto_pad="SAME_LOWER">(x, R4x2x3)', "N,2,3"), "it pads its input"),
    (graph("y = Conv<dilations=[2]>(x, R4x2x3)", "N,2,3"), "dilated"),
    (graph("y = Conv(x, R4x3x3)", "N,2,3"), "take 9 inputs, and it is given 6"),
    (graph("y = Conv(x, R4x2x3, R3)", "N,2,3"), "one number for each output"),
    (graph("y = Conv(x, R4x4)"), "its input has 2 axes"),
    (graph("y = Transpose<perm=[0,2,1]>(x)", "N,2,2"), "only just before a dense layer"),
    (graph("t = Transpose<perm=[1,0,2]>(x); y = Conv(t, R1x2x2)", "2,2,2"), "reorders the values"),
    (graph("y = Add<broadcast=1, axis=1>(x, R4x2)", opset=6), "does not fit from axis 1"),
    (graph("y = Add<broadcast=1, axis=0>(x, R4)", "4,4", opset=6), "another for each row"),
    (graph("y = BatchNormalization(x, R4, R4, R4, P4)", opset=6), "training mode"),
    (graph(REGRESSOR + ', post_transform="PROBIT">(x)'), "post_transform is PROBIT"),
    (graph(REGRESSOR + ', post_transform="SOFTMAX_ZERO">(x)'), "post_transform is SOFTMAX_ZERO"),
    (graph(REGRESSOR + ">(x)", "N,2"), "2 targets, and coefficients for 4"),
    (graph(REGRESSOR + ">(x)", "N,3"), "8 coefficients and 0 intercepts do not fit 3 inputs"),
    (graph(REGRESSOR + ", intercepts=[1.0]>(x)"), "8 coefficients and 1 intercepts"),
    (graph("y = ai.onnx.ml.LinearRegressor(x)"), "0 coefficients"),
    (graph(CLASSIFIER + ">(x); y = Identity(l)"), '"l" is not computed'),
    (graph(CLASSIFIER.replace("l, p", "y") + ">(x)"), "two outputs"),
    (graph("y = Concat<axis=0>(x, x)", "2,4"), "across the rows"),
    (graph("y = Concat<axis=1>(x, R1x2)", "1,4"), "joins a constant"),
    (graph("y = Concat<axis=1>(x, x)", "N,40000"), "80000 values, past the limit"),
    (graph(TWO + "y = Div(a, b)"), "only as a part of"),
]


@pytest.mark.parametrize(("model", "cause"), REFUSED)
def test_the_rest_is_refused(trivet, model, cause):
    assert_refused(trivet, model, cause)

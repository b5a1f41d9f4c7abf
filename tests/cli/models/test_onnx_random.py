"""Random graphs give ONNX Runtime's result or a refusal, and never another function."""

import os
from random import Random

import numpy as np
from graphs import assert_close, graph, predict_either_way, reference

# Every size is 1, 2 or 4, so that axes are easily taken for one another.
SHAPES = ["N,4", "N,4", "4,4", "1,4", "N,1", "2,2", "N,2,2", "N,1,4", "N,4,1", "2,2,2", "1,2,2"]
CHOICES = {
    "{c}": ["F2", "F0.5", "F1", "F-1", "R1", "R2", "R4", "P4", "R1x4", "R4x1", "R2x1", "R2x2"],
    "{w}": ["R4x4", "R4x4", "R4x2", "R2x2", "R2x4", "R4x1", "R1x4", "R4"],
    "{cube}": ["-1,2,2", "-1,2,2", "-1,1,4", "-1,4,1", "-1,2,1"],
    "{kernel}": ["R2x2x2", "R4x1x4", "R2x4x1", "R2x2x1"],
    "{axis}": ["0", "1", "1", "-1", "-1", "2", "-2"],
    "{place}": ["0", "1", "2", "-1", "-2", "9"],
    "{shape}": ["-1,4", "-1,2", "-1,1", "0,-1", "-1", "0,2,2", "4,-1", "1,-1", "-1,1,4"],
    "{bit}": ["0", "1", "1"],
    "{op}": ["Add", "Add", "Sub", "Mul"],
    "{test}": ["Greater", "GreaterOrEqual", "Less", "LessOrEqual"],
    "{bound}": ["Max", "Min"],
    "{f}": ["Relu", "Tanh", "Sigmoid", "Sigmoid", "Elu", "Neg", "Selu", "Softplus", "Abs"],
}
NODES = [
    "{y} = {f}({a})",
    "{y} = {op}({a}, {c})",
    "{y} = {op}({c}, {a})",
    "{y} = {op}({a}, {b})",
    "{y} = {op}({b}, {a})",
    "{y} = MatMul({a}, {w})",
    "{y} = Gemm<alpha=0.5, transB=1>({a}, {w}, {c})",
    "{y} = Softmax<axis={axis}>({a})",
    "{y} = LayerNormalization<axis={axis}, epsilon=0.1>({a}, {c})",
    "{y} = BatchNormalization({a}, R2, R2, R2, P2)",
    "{y} = Max({a}, {c})",
    "{y} = Reshape({a}, I[{shape}])",
    "{y} = Flatten<axis={axis}>({a})",
    "{y} = Unsqueeze({a}, I[{axis}])",
    "{y} = Squeeze({a})",
    "{y} = Transpose({a})",
    "{y} = Transpose<perm=[1,0,2]>({a})",
    "{y} = Slice({a}, I[{place}], I[{place}], I[{axis}])",
    "{y} = Gather<axis={axis}>({a}, I{place})",
    "{y} = Gather<axis={axis}>({a}, I[{place},{place}])",
    "{y}t = Transpose({a}); {y} = Gather<axis={axis}>({y}t, I{place})",
    "{y}_, {y} = Split<axis={axis}>({a})",
    "{y} = Concat<axis={axis}>({a}, {b})",
    "{y}s = Sigmoid({a}); {y} = Mul({b}, {y}s)",
    "{y}e = Erf({a}); {y}g = Add({y}e, {c}); {y} = Mul({y}g, {b})",
    "{y}m = ReduceMean<axes=[{axis}]>({a}); {y}c = Sub({a}, {y}m); {y}q = Mul({y}c, {y}c);"
    "{y}v = ReduceMean<axes=[{axis}]>({y}q); {y}e = Add({y}v, F0.5); {y}r = Sqrt({y}e);"
    "{y} = Div({y}c, {y}r)",
    "{y}m = ReduceMean<axes=[{axis}], keepdims={bit}>({a}); {y}c = Sub({a}, {y}m);"
    "{y}q = Mul({a}, {b}); {y}a = ReduceMean<axes=[{axis}]>({y}q); {y}b = Mul({y}m, {y}m);"
    "{y}v = Sub({y}a, {y}b); {y}e = Add({y}v, F0.5); {y}r = Pow({y}e, F-0.5);"
    "{y}g = Mul({y}r, {c}); {y} = Mul({y}c, {y}g)",
    "{y}e = Exp({a}); {y}t = ReduceSum<keepdims={bit}>({y}e, I[{axis}]); {y} = Div({y}e, {y}t)",
    "{y}e = Exp({a}); {y}w = {op}({y}e, {c}); {y}t = ReduceSum({y}w, I[{axis}]);"
    "{y} = Div({y}w, {y}t)",
    "{y}m = ReduceMax<axes=[{axis}]>({b}); {y}c = Sub({a}, {y}m); {y} = Softmax({y}c)",
    "{y}e = Exp({b}); {y}d = Sub({y}e, F1); {y}l = Mul({y}d, {c}); {y}b = {bound}({y}l, F0);"
    "{y}r = Relu({a}); {y} = {op}({y}r, {y}b)",
    "{y}p = {test}({a}, F0); {y}l = Mul({b}, {c}); {y} = Where({y}p, {a}, {y}l)",
    "{y}p = {test}(F0, {b}); {y}m = Cast<to=1>({y}p); {y} = Mul({a}, {y}m)",
    "{y}l = Mul({b}, {c}); {y} = {bound}({a}, {y}l)",
    "{y}l = Mul({b}, {c}); {y}f = {f}({y}l); {y} = {op}({a}, {y}f)",
    "{y}l = Mul({b}, {c}); {y} = {op}({y}l, {a})",
    "{y}s = Shape({b}); {y}k = Expand({c}, {y}s); {y} = {op}({a}, {y}k)",
    "{y}s = Shape({b}); {y} = Expand({a}, {y}s)",
    "{y}m = MatMul({b}, {w}); {y} = {op}({a}, {y}m)",
    "{y}f = {f}({b}); {y} = Concat<axis={axis}>({y}f, {a}, {b})",
    "{y} = {bound}({a}, {c}, {b})",
    "{y}r = Reshape({a}, I[{cube}]); {y} = Conv({y}r, {kernel})",
    "{y}r = Reshape({a}, I[{cube}]); {y}t = Transpose<perm=[0,2,1]>({y}r);"
    "{y} = Conv({y}t, {kernel})",
    "{y} = LpNormalization<axis={axis}>({a})",
    "{y}n = ReduceL2<axes=[{axis}], keepdims={bit}>({b}); {y}e = {bound}({y}n, F2);"
    "{y} = Div({a}, {y}e)",
    "{y}m = ReduceMean<axes=[{axis}], keepdims={bit}>({b}); {y} = {op}({a}, {y}m)",
    "{y}p = {test}({c}, F0); {y} = Where({y}p, {a}, {c})",
    "{y}p = {test}({c}, F0); {y} = Where({y}p, {b}, {a})",
]


def random_body(random):
    names = ["x", *(f"h{at}" for at in range(random.randint(0, 4))), "y"]
    body = ""
    for at in range(1, len(names)):
        node = random.choice(NODES)
        for mark, choices in CHOICES.items():
            while mark in node:
                node = node.replace(mark, random.choice(choices), 1)
        body += node.format(y=names[at], a=names[at - 1], b=random.choice(names[:at])) + ";"
    return body


def test_no_graph_is_misread(trivet, sample):
    random = Random(int(os.environ.get("TRIVET_TEST_SEED", "0")))
    graphs = sample([(random_body(random), random.choice(SHAPES)) for _ in range(3000)], 10, 20)
    read = 0
    for body, shape in graphs:
        model = graph(body, shape)
        try:
            x, expected = reference(model)
        except Exception:  # It is no valid graph, or its output has no rows.
            x = np.ones((1, np.prod([int(size) for size in shape.split(",")[1:]])))
            expected = None
        found = predict_either_way(trivet, model, x, int(shape[-1]))
        if found is not None and expected is not None:
            print(shape, body)
            # One more column keeps a result that is all rounding from being held to its own size.
            assert_close(np.c_[found, np.ones(len(x))], np.c_[expected, np.ones(len(x))])
            read += 1
    assert read > len(graphs) / 10

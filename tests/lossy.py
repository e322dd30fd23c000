"""Small models with the forms of real exports, and cases for them."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

# Each is a graph, the shapes of its weights, and its opset.
DENSE = (
    """g (float[n,t,64] x) => (float[n,t,64] y)
    {a = MatMul(x, w1) b = Add(a, b1) c = Relu(b)
     d = MatMul(c, w2) e = Add(d, b2) y = Add(e, x)}""",
    {"w1": (64, 96), "b1": (96,), "w2": (96, 64), "b2": (64,)},
    17,
)
CONVOLUTIONS = (
    """g (float[n,3,16,16] x) => (float[n,10] y) <float low = {0}, float high = {6}>
    {a = Conv <pads = [1,1,1,1]> (x, w1, b1) b = Relu(a) p = MaxPool <kernel_shape = [2,2]> (b)
     c = Conv <pads = [1,1,1,1], group = 16> (p, w2) d = Clip(c, low, high) e = Conv(d, w3, b3)
     f = Add(e, p) g = Relu(f) h = GlobalAveragePool(g) i = Flatten(h) y = Gemm(i, w4)}""",
    {
        "w1": (16, 3, 3, 3),
        "b1": (16,),
        "w2": (16, 1, 3, 3),
        "w3": (16, 16, 1, 1),
        "b3": (16,),
        "w4": (16, 10),
    },
    13,
)
EXPORTS = {
    "gemm": (
        """g (float[n,64] x) => (float[n,32] y)
        {y = Gemm <transB = 1, alpha = 0.5, beta = 2.0> (x, w, b)}""",
        {"w": (32, 64), "b": (32,)},
        21,
    ),
    "shared_and_transposed": (
        """g (float[n,64] x) => (float[n,64] y)
        {a = MatMul(x, w) b = Tanh(a) c = MatMul(b, w) t = Transpose(w) y = MatMul(c, t)}""",
        {"w": (64, 64)},
        18,
    ),
    "old_opset": (
        "g (float[n,64] x) => (float[n,32] y) {a = MatMul(x, w) y = Softmax(a)}",
        {"w": (64, 32)},
        9,
    ),
    "branches": (
        """g (float[n,64] x) => (float[n,32] y) <float zero = {0}>
        {s = ReduceSum <keepdims = 0> (x) c = Greater(s, zero) y = If (c) <
           then_branch = a () => (float[n,32] r) {h = MatMul(x, w1) r = Tanh(h)},
           else_branch = b () => (float[n,32] r) {h = MatMul(x, w2) r = Neg(h)}>}""",
        {"w1": (64, 32), "w2": (64, 32)},
        17,
    ),
    "loop": (
        """g (float[n,64] x) => (float[n,64] y) <int64 times = {3}, bool yes = {1}>
        {y = Loop (times, yes, x) <body = b (int64 i, bool go, float[n,64] v) =>
           (bool on, float[n,64] r) {on = Identity(go) h = MatMul(v, w) r = Tanh(h)}>}""",
        {"w": (64, 64)},
        17,
    ),
    "dense": DENSE,
    "convolutions": CONVOLUTIONS,
}


def build(text, shapes, opset):
    version = 4 if opset < 13 else 10
    model = onnx.parser.parse_model(f'<ir_version: {version}, opset_import: ["" : {opset}]> {text}')
    draw = np.random.default_rng(0)
    for name, shape in shapes.items():
        depth = np.prod(shape[1:]) if len(shape) == 4 else shape[0]
        values = draw.normal(size=shape) / np.sqrt(depth)
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    return model


def chain(width=512, layers=4):
    """Large enough for int8 to be faster."""
    body = " ".join(f"m{i} = MatMul(h{i}, w{i}) h{i + 1} = Relu(m{i})" for i in range(layers))
    text = f"g (float[n,{width}] h0) => (float[n,{width}] h{layers}) {{{body}}}"
    return build(text, {f"w{i}": (width, width) for i in range(layers)}, 17)


def cases_for(model, count, seed=1, free=3):
    value, draw = model.graph.input[0], np.random.default_rng(seed)
    shape = [dim.dim_value or free for dim in value.type.tensor_type.shape.dim]
    return [{value.name: draw.normal(size=shape).astype(np.float32)} for _ in range(count)]


def save(folder, model, count=8, **how):
    """As model.onnx, and the folder of cases."""
    onnx.save(model, folder / "model.onnx")
    (folder / "cases").mkdir(exist_ok=True)
    for index, case in enumerate(cases_for(model, count, **how)):
        np.savez(folder / f"cases/{index:02}.npz", **case)
    return model


def outputs(file, cases):
    session = onnxruntime.InferenceSession(file)
    return np.concatenate([session.run(None, case)[0] for case in cases])


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)

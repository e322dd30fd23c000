"""Runtimes join and reorder neighbouring nodes. A short chain is computed rightly, or not at all.

All axes but the first are equally long, so that taking one for another goes unnoticed by a runtime.
"""

import itertools
import re

import numpy as np
import onnx
import pytest
import whereon
from graphs import run
from models import with_weights

SAME = "pads = [1,1,1,1]"
UNARY = "Abs Elu Erf Gelu HardSigmoid HardSwish Identity Mish Neg Relu Selu Sigmoid Sin Softplus"
# Each takes I to O, and keeps the shape [n,6,6,6]. A and B are its own.
LAYERS = {
    "conv": f"O = Conv <{SAME}> (I, kernel)",
    "pointwise": "O = Conv(I, point, row)",
    "depthwise": f"O = Conv <{SAME}, group = 6> (I, depth, row)",
    "auto padded": 'O = Conv <auto_pad = "SAME_UPPER"> (I, kernel, row)',
    "padded before": "A = Pad(I, rim, two) O = Conv(A, kernel)",
    "padded after": "A = Conv(I, kernel, row) O = Pad(A, rim)",
    "transposed conv": f"O = ConvTranspose <{SAME}> (I, kernel, row)",
    "strided": "A = Conv <strides = [2,2]> (I, point) O = Tile(A, twice)",
    "padded stride": """A = Conv <strides = [2,2], pads = [3,3,3,3]> (I, point) O = Add(A, x)""",
    "product": "O = MatMul(I, square)",
    "transposed product": "A = Transpose(square) O = MatMul(I, A)",
    "flat product": """A = Reshape(I, flat) B = Gemm <transB = 1> (A, square)
        O = Reshape(B, whole)""",
    "left product": "O = MatMul(square, I)",
    "own product": "O = MatMul(I, x)",
}
STEPS = LAYERS | {op: f"O = {op}(I)" for op in UNARY.split()} | {
    "tanh": "O = Tanh(I)",
    "leaky": "O = LeakyRelu <alpha = 0.2> (I)",
    "falling": "O = LeakyRelu <alpha = -0.7> (I)",
    "prelu": "O = PRelu(I, channels)",
    "clip": "O = Clip(I, minus, two)",
    "silu": "A = Sigmoid(I) O = Mul(I, A)",
    "scaled channels": "O = Mul(I, channels)",
    "scaled row": "O = Mul(I, row)",
    "scaled": "O = Div(I, minus)",
    "shifted channels": "O = Add(I, channels)",
    "viewed channels": "A = Reshape(row, view) O = Add(I, A)",
    "shifted row": "O = Add(I, row)",
    "from channels": "O = Sub(channels, I)",
    "into channels": f"A = Conv <{SAME}> (I, faint, far) O = Div(channels, A)",
    "squared": "O = Pow(I, two)",
    "floored": "O = Max(I, channels)",
    "residual": "O = Add(I, x)",
    "from input": "O = Sub(x, I)",
    "gated": "O = Mul(I, x)",
    "batch norm": "O = BatchNormalization(I, row, far, row, far)",
    "instance norm": "O = InstanceNormalization(I, row, row)",
    "layer norm": "O = LayerNormalization(I, row, row)",
    "softmax": "O = Softmax(I)",
    "channel softmax": "O = Softmax <axis = 1> (I)",
    "log softmax": "O = LogSoftmax <axis = 2> (I)",
    "max pool": f"O = MaxPool <kernel_shape = [3,3], {SAME}> (I)",
    "average pool": f"O = AveragePool <kernel_shape = [3,3], {SAME}> (I)",
    "padded max pool": "A = Pad(I, rim) O = MaxPool <kernel_shape = [3,3]> (A)",
    "padded average": "A = Pad(I, rim) O = AveragePool <kernel_shape = [3,3]> (A)",
    "moved": "O = Pad(I, along)",
    "channels last": "O = Transpose <perm = [0,2,3,1]> (I)",
    "mirrored": "O = Transpose <perm = [0,1,3,2]> (I)",
    "shuffled": """A = Reshape(I, groups) B = Transpose <perm = [0,2,1,3,4]> (A)
        O = Reshape(B, whole)""",
    "reversed": "O = Slice(I, last, start, columns, last)",
    "odd columns": "A = Slice(I, second, end, columns, step) O = Concat <axis = 3> (A, A)",
    "swapped": "A, B = Split <axis = 1, num_outputs = 2> (I) O = Concat <axis = 1> (B, A)",
    "centred": "A = ReduceMean(I, columns) O = Sub(I, A)",
    "largest": "A = ReduceMax(I, second) O = Add(A, x)",
    "excited": "A = GlobalAveragePool(I) O = Mul(A, x)",
    "resized": """A = Resize <mode = "linear"> (I, "", double)
        O = AveragePool <kernel_shape = [2,2], strides = [2,2]> (A)""",
}  # fmt: skip
PAIRS = list(itertools.product(STEPS, STEPS))
FIXED, FREE = "2,6,6,6", "n,6,h,w"


def weights():
    draw = np.random.default_rng(0)
    shapes = {"kernel": (6, 6, 3, 3), "point": (6, 6, 1, 1), "depth": (6, 1, 3, 3)}
    shapes |= {"square": (6, 6), "row": (6,), "channels": (1, 6, 1, 1)}
    floats = {name: draw.normal(0, 0.4, shape) for name, shape in shapes.items()}
    floats |= {"faint": floats["kernel"] / 1000, "far": draw.uniform(2, 3, 6)}
    floats |= {"two": 2, "minus": -1.5, "double": [1, 1, 2, 2]}
    integers = {"rim": [0, 0, 1, 1] * 2, "along": [0, 0, 1, 0, 0, 0, -1, 0], "twice": [1, 1, 2, 2]}
    integers |= {"flat": [-1, 6], "whole": [-1, 6, 6, 6], "groups": [0, 2, 3, 6, 6]}
    integers |= {"view": [1, 6, 1, 1], "second": [1], "step": [2], "columns": [3], "last": [-1]}
    integers |= {"start": [-99], "end": [99]}
    return {name: np.array(value, np.float32) for name, value in floats.items()} | {
        name: np.array(value, np.int64) for name, value in integers.items()
    }


def expect_the_same(backend, chain, sizes):
    text = "v0 = Identity(x)"
    for number, step in enumerate(chain):
        names = {"I": f"v{number}", "O": f"v{number + 1}", "A": f"a{number}", "B": f"b{number}"}
        text += " " + re.sub(r"\b[IOAB]\b", lambda found, n=names: n[found[0]], STEPS[step])
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 20]>
        g (float[{sizes}] x) => (float[?,?,?,?] v{len(chain)}) {{{text}}}""")
    used = {name for node in model.graph.node for name in node.input}
    model = with_weights(model, **{name: w for name, w in weights().items() if name in used})
    case = {"x": np.random.default_rng(1).normal(size=(2, 6, 6, 6)).astype(np.float32)}
    opened = whereon.Session(
        model.SerializeToString(), backend=backend, cache="off", intra_threads=1
    )
    ((actual,), (expected,)) = opened.run(case).values(), run(model, case).values()
    allowed = 2e-3 * np.abs(expected).max() + 1e-4
    np.testing.assert_allclose(
        actual, expected, 0, allowed, err_msg=f"{chain} on {sizes}", strict=True
    )


@pytest.mark.suite("default")
@pytest.mark.parametrize("sizes", [FIXED, FREE])
@pytest.mark.parametrize(
    ("backend", "chain"),
    [
        *(
            ("openvino", f"conv, max pool, {after}")
            for after in ("Abs", "Gelu", "HardSwish", "silu", "falling", "tanh, Identity, Abs")
        ),
        ("openvino", "conv, max pool, Relu, Gelu"),
        ("openvino", "product, prelu"),
        ("openvino", "product, shifted channels"),
        ("openvino", "product, Relu, viewed channels"),
        ("openvino", "product, Relu, batch norm"),
        ("openvino", "conv, transposed conv"),
        ("openvino", "product, transposed product"),
        ("openvino", "product, flat product"),
        ("openvino", "padded after, strided"),
        ("openvino", "Relu, padded stride"),
        ("openvino", "padded after, auto padded"),
        ("openvino", "flat product, prelu"),
        ("tract", "softmax, strided"),
        ("tract", "auto padded, Relu, strided"),
        ("tract", "conv, from channels"),
        ("tract", "into channels"),
    ],
)
def test_what_a_runtime_would_join_wrongly(backend, chain, sizes):
    expect_the_same(backend, chain.split(", "), sizes)


@pytest.mark.suite("default")
@pytest.mark.parametrize("first", ["softmax", "conv"])
def test_tract_slices_with_a_step(first):
    expect_the_same("tract", [first, "odd columns"], FIXED)


@pytest.mark.suite("default")
def test_tract_refuses_the_pads_that_would_end_the_process():
    with pytest.raises(whereon.Error, match="Pad with negative pads"):
        expect_the_same("tract", ["moved"], FIXED)


@pytest.mark.seeds(10, 2 * len(PAIRS) + 6000)
@pytest.mark.parametrize("backend", ["openvino", "tract"])
def test_any_chain(backend, seed):
    """Every pair on both kinds of sizes, and then longer ones that start with a layer."""
    draw = np.random.default_rng(seed)
    longer = [draw.choice(list(LAYERS)), *draw.choice(list(STEPS), draw.integers(2, 4))]
    chain = PAIRS[seed // 2] if seed < 2 * len(PAIRS) else [str(step) for step in longer]
    try:
        expect_the_same(backend, chain, (FIXED, FREE)[seed % 2])
    except whereon.Error:
        if backend == "openvino" and "moved" not in chain:  # tract lacks much else
            raise

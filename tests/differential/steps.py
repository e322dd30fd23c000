"""What graphs are made of. A step takes the drawing and a value, and returns the next value."""

from collections import defaultdict

import numpy as np
from onnx import TensorProto

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
STEPS = defaultdict(list)


def step(kind):
    def register(function):
        STEPS[kind].append(function)
        return function

    return register


@step("layer")
def layer(g, v, channels=None):
    """Given `channels`, it keeps the space."""
    width, gain = channels or g.pick(4, 8, 16, 21), g.pick(1, 1, 1 / v.size)
    has_bias, size, space = g.pick(True, False), v.size * gain, v.space
    bias = [g.normal(size / 2, width)] if has_bias else []
    if v.rank == 4:
        side, stride = g.pick(1, 3), 1 if channels else g.pick(1, 1, 2)
        groups = g.pick(1, np.gcd(v.channels, width))
        shape = width, v.channels // groups, side, side
        weights = g.normal(gain / np.sqrt(np.prod(shape[1:])), *shape)
        how = {"pads": [side // 2] * 4, "strides": [stride] * 2, "group": int(groups)}
        name = g.op("Conv", v.name, weights, *bias, kernel_shape=[side] * 2, **how)
        space = space if stride == 1 else name
    elif v.rank == 2 and has_bias:
        turned = g.pick(0, 1)
        weights = g.normal(gain / np.sqrt(v.channels), *(v.channels, width)[:: 1 - 2 * turned])
        how = {"transB": turned, "alpha": g.pick(1.0, -0.5), "beta": g.pick(1.0, 2.0)}
        name = g.op("Gemm", v.name, weights, *bias, **how)
    else:
        name = g.op("MatMul", v.name, g.normal(gain / np.sqrt(v.channels), v.channels, width))
        if has_bias:
            name = g.op("Add", *[name, *bias][:: g.pick(1, -1)])
    return v.but(name, channels=width, size=size, space=space)


@step("layer")
def activated_layer(g, v):
    v = layer(g, v)
    for _ in range(g.pick(1, 2, 3)):
        v = g.pick(rectifier, rectifier, activation, pool)(g, v)
    return v


@step("activation")
def rectifier(g, v):
    low, high = g.pick((0, None), (0, 6), (-1, 1), (0.3, 2), (-2, -0.2), (-0.5, None))
    if g.pick(True, False):
        return v.but(g.op("Relu", v.name))
    return v.but(g.clip(v.name, low * v.size, high and high * v.size))


@step("activation")
def activation(g, v):
    newer = ["HardSwish"] * (g.opset >= 14) + ["Gelu"] * (g.opset >= 20)
    operator = g.pick("Tanh", "Sigmoid", "Erf", "LeakyRelu", "Elu", "Abs", "Neg", "Swish", *newer)
    if operator == "Swish":
        return v.but(g.op("Mul", v.name, g.op("Sigmoid", v.name)))
    size = {"Tanh": min(v.size, 1), "Erf": min(v.size, 1), "Sigmoid": 0.5}.get(operator, v.size)
    return v.but(g.op(operator, v.name), size=size)


@step("join")
def residual(g, v):
    alike = [e for e in g.earlier if (e.space, e.channels) == (v.space, v.channels) and e != v]
    other = g.pick(*alike) if alike else layer(g, v, v.channels)
    operator = g.pick("Add", "Add", "Sub", "Mul", "Max")
    size = v.size * other.size if operator == "Mul" else max(v.size, other.size)
    if not 1e-9 < size < 1e9:
        operator, size = "Add", max(v.size, other.size)
    return v.but(g.op(operator, v.name, other.name), size=size)


@step("join")
def concat(g, v):
    """Of two heads, such as boxes and scores."""
    large = v.but(g.op("Mul", v.name, g.constant(by := g.pick(1, 320))), size=v.size * by)
    small = layer(g, v, 4) if g.pick(True, True, False) else v
    parts = [layer(g, large, g.pick(4, 8)), small][:: g.pick(1, -1)]
    name = g.op("Concat", *(part.name for part in parts), axis=v.axis)
    return v.but(name, channels=sum(p.channels for p in parts), size=max(p.size for p in parts))


@step("join")
def split(g, v):
    if v.channels < 2:
        return v
    widths = [v.channels // 2, v.channels - v.channels // 2]
    if g.opset < 13:
        names = g.op("Split", v.name, outputs=2, axis=v.axis, split=widths)
    elif g.pick(True, True, False):
        names = g.op("Split", v.name, g.integers(widths), outputs=2, axis=v.axis)
    else:
        both = g.op("SplitToSequence", v.name, g.integers(widths), axis=v.axis)
        names = [g.op("SequenceAt", both, g.integers(index)) for index in (0, 1)]
    first, second = (v.but(n, channels=w) for n, w in zip(names, widths, strict=True))
    if g.pick(True, False):
        g.output(first)
        return second
    return v.but(g.op("Concat", activation(g, second).name, first.name, axis=v.axis))


@step("normalisation")
def normalisation(g, v):
    def affine():
        return g.normal(0.2, v.channels, mean=1), g.normal(0.2, v.channels)

    if v.rank == 4 and g.pick(True, False):
        moments = g.normal(v.size / 4, v.channels), g.constant([v.size**2] * v.channels)
        name = g.op("BatchNormalization", v.name, *affine(), *moments, epsilon=v.size**2 / 1e5)
    elif v.rank == 4:
        name = g.op("InstanceNormalization", v.name, *affine())
    elif g.opset >= 17:
        name = g.op("LayerNormalization", v.name, *affine())
    else:
        centred = g.op("Sub", v.name, g.along("ReduceMean", v.name, [v.axis]))
        variance = g.along("ReduceMean", g.op("Pow", centred, g.constant(2)), [v.axis])
        epsilon = g.constant(g.pick(1e-5, 1e-12))
        name = g.op("Div", centred, g.op("Sqrt", g.op("Add", variance, epsilon)))
    return v.but(name, size=1)


@step("normalisation")
def unit_length(g, v):
    length = g.clip(g.along("ReduceL2", v.name, [v.axis]), 1e-12)
    return v.but(g.op("Div", v.name, length), size=v.channels**-0.5)


@step("normalisation")
def softmax(g, v):
    """Before opset 13, these flatten all axes from theirs on."""
    operator = g.pick("Softmax", "Softmax", "LogSoftmax", "Hardmax")
    calm = g.op("Mul", v.name, g.constant(1 / v.size))
    name = g.op(operator, calm, **g.pick({}, {"axis": 1}, {"axis": v.rank - 1}))
    return v.but(name, size=3 if operator == "LogSoftmax" else 0.2)


@step("shape")
def pool(g, v):
    if v.rank == 2:
        return v
    if v.rank == 3:
        name = g.along(g.pick("ReduceMean", "ReduceMax"), v.name, [1], keepdims=0)
    elif g.pick(True, False, False):
        name = g.op("Flatten", g.op("GlobalAveragePool", v.name))
    else:
        how = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [g.pick(1, 2)] * 2}
        name = g.op(g.pick("MaxPool", "AveragePool"), v.name, **how)
        return v.but(name, space=name)
    return v.but(name, rank=2, space="pooled")


@step("shape")
def resize(g, v):
    """Opset 11 changed where the samples lie."""
    if v.rank != 4:
        return v.but(g.op("Reshape", g.op("Flatten", v.name), g.op("Shape", v.name)))
    scales, how = g.constant([1, 1, 2, g.pick(1, 1.5, 2)]), {"mode": g.pick("nearest", "linear")}
    if g.opset < 11:
        name = g.op("Upsample" if g.opset < 10 else "Resize", v.name, scales, **how)
    else:
        how["coordinate_transformation_mode"] = g.pick("half_pixel", "asymmetric", "align_corners")
        name = g.op("Resize", v.name, g.constant([]) if g.opset < 13 else "", scales, **how)
    return v.but(name, space=name)


def _add_to_rows(g, v, rows):
    """`rows` is [n, channels], and near 1."""
    if v.rank > 2:
        rows = g.along("Unsqueeze", rows, [2, 3] if v.rank == 4 else [1])
    return v.but(g.op("Add", v.name, g.op("Mul", rows, g.constant(v.size))))


@step("integers")
def hashed(g, v):
    """Arithmetic whose values no float holds."""
    ids, prime = g.input("ids", INT64, ["n"]), g.integers(g.pick(3, 1000003))
    name = g.op(g.pick("Mul", "Add", "Sub", "Div"), ids, prime)
    g.other_output(name, INT64, ["n"])
    count = g.integers(50)
    if g.opset < 10:
        name = g.op("Sub", name, g.op("Mul", g.op("Div", name, count), count))
        name = g.op("Abs", name)
    else:
        name = g.op("Mod", name, count)
    return _add_to_rows(g, v, g.op("Gather", g.normal(1, 50, v.channels), name))


@step("integers")
def angles(g, v):
    """Positions of some thousands, as rotary embeddings use them."""
    ids, count = g.input("ids", INT64, ["n"]), g.integers(5000)
    places = g.op("Sub", ids, g.op("Mul", g.op("Div", ids, count), count))
    places = g.along("Unsqueeze", g.op("Cast", places, to=FLOAT), [1])
    speeds = g.constant([1e4 ** -np.linspace(0, 1, v.channels)])
    return _add_to_rows(
        g, v, g.op(g.pick("Sin", "Cos"), g.op(g.pick("Mul", "MatMul"), places, speeds))
    )


@step("mask")
def masked(g, v):
    if (v.rank, v.space) != (3, "x"):
        is_large = g.op("Greater", v.name, g.constant(0))
        return v.but(g.op("Where", is_large, v.name, g.op("Mul", v.name, g.constant(0.1))))
    mask = g.along("Unsqueeze", g.input("mask", BOOL, ["n", "t"]), [1])
    keys = layer(g, v, v.channels)
    scores = g.op("MatMul", v.name, g.op("Transpose", keys.name, perm=[0, 2, 1]))
    scores = g.op("Mul", scores, g.constant(1 / (v.size * keys.size * v.channels)))
    never = g.constant(g.pick(-1e4, -1e9, np.finfo(np.float32).min))
    if g.pick(True, False):
        scores = g.op("Where", mask, scores, never)
    else:
        hidden = g.op("Sub", g.constant(1), g.op("Cast", mask, to=FLOAT))
        scores = g.op("Add", scores, g.op("Mul", hidden, never))
    return v.but(g.op("MatMul", g.op("Softmax", scores, axis=2), v.name))


@step("control")
def branches(g, v):
    """The batch's size decides, which no rounding changes."""
    rows = g.op("Cast", g.op("Gather", g.op("Shape", "x"), g.integers(0)), to=FLOAT)
    sizes = []

    def branch():
        result = g.pick(rectifier, activation)(g, layer(g, v, 8))
        sizes.append(result.size)
        return [(result.name, FLOAT, [None] * v.rank)]

    both = {side: g.subgraph([], branch) for side in ("then_branch", "else_branch")}
    name = g.op("If", g.op("Greater", rows, g.constant(1.5)), **both)
    return v.but(name, channels=8, size=max(sizes))


@step("control")
def loop(g, v):
    carried = v.but(g.name("carried"), size=1)
    shape, goes_on = [None] * v.rank, g.name("on")
    inputs = [(g.name("i"), INT64, []), (goes_on, BOOL, []), (carried.name, FLOAT, shape)]

    def body():
        result = g.op("Tanh", layer(g, carried, v.channels).name)
        return [(g.op("Identity", goes_on), BOOL, []), (result, FLOAT, shape)]

    start = g.integers(g.pick(1, 3)), g.constant(True, bool)
    first = g.op("Mul", v.name, g.constant(1 / v.size))
    return v.but(g.op("Loop", *start, first, body=g.subgraph(inputs, body)), size=0.6)


KINDS = tuple(STEPS)
"""layer, activation, join, normalisation, shape, integers, mask and control."""

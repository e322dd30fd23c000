"""A graph while it is drawn, with what differs between opsets."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from onnx import TensorProto, helper, numpy_helper

AXES_ARE_INPUTS_SINCE = {"ReduceSum": 13, "Squeeze": 13, "Unsqueeze": 13}


@dataclass(frozen=True)
class Value:
    """An fp32 image [n, channels, h, w], or rows [n, t, channels] or [n, channels]."""

    name: str
    rank: int
    channels: int
    size: float
    """Roughly, of its elements."""
    space: str = "x"
    """Values of one space differ in their channels alone."""

    @property
    def axis(self):
        return 1 if self.rank == 4 else self.rank - 1

    def but(self, name, **changes):
        return replace(self, name=name, **changes)


class Drawing:
    def __init__(self, draw, opset):
        self.draw, self.opset = draw, opset
        self.nodes, self.weights, self.earlier = [], [], []
        self.inputs, self.outputs = {}, {}
        self._numbers = itertools.count()

    def pick(self, *choices):
        return choices[self.draw.integers(len(choices))]

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def input(self, name, kind, shape):
        self.inputs[name] = helper.make_tensor_value_info(name, kind, shape)
        return name

    def start(self, is_image, size):
        channels = self.pick(3, 8) if is_image else self.pick(8, 24, 33)
        shape = ["n", channels, "h", "w"] if is_image else ["n", "t", channels]
        self.earlier.append(
            Value(self.input("x", TensorProto.FLOAT, shape), len(shape), channels, size)
        )
        return self.earlier[0]

    def output(self, value):
        shape = [None] * value.rank
        shape[value.axis] = value.channels
        self.other_output(value.name, TensorProto.FLOAT, shape)

    def other_output(self, name, kind, shape):
        self.outputs[name] = helper.make_tensor_value_info(name, kind, shape)

    def constant(self, value, dtype=np.float32):
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), self.name("k")))
        return self.weights[-1].name

    def integers(self, value):
        return self.constant(value, np.int64)

    def normal(self, size, *shape, mean=0):
        return self.constant(self.draw.normal(mean, size, shape))

    def op(self, operator, *inputs, outputs=1, **attributes):
        names = [self.name(operator.lower()) for _ in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, names[0], **attributes))
        return names[0] if outputs == 1 else names

    def along(self, operator, name, axes, **attributes):
        if self.opset < AXES_ARE_INPUTS_SINCE.get(operator, 18):
            return self.op(operator, name, axes=axes, **attributes)
        return self.op(operator, name, self.integers(axes), **attributes)

    def clip(self, name, low, high=None):
        limits = {"min": float(low)} | ({} if high is None else {"max": float(high)})
        if self.opset < 11 and limits.get("max", 0) < 0:  # onnxruntime cannot fuse it with a Relu
            return self.op("Min", self.op("Max", name, self.constant(low)), self.constant(high))
        if self.opset < 11:
            return self.op("Clip", name, **limits)
        return self.op("Clip", name, *map(self.constant, limits.values()))

    def subgraph(self, inputs, fill):
        """`fill` draws the nodes, and returns the outputs. Each is a name, a type and a shape."""
        outer, self.nodes = self.nodes, []
        outputs = fill()
        nodes, self.nodes = self.nodes, outer
        ins, outs = ([helper.make_tensor_value_info(*v) for v in s] for s in (inputs, outputs))
        return helper.make_graph(nodes, self.name("g"), ins, outs)

    def model(self):
        ends = list(self.inputs.values()), list(self.outputs.values())
        return helper.make_model(
            helper.make_graph(self.nodes, "drawn", *ends, self.weights),
            opset_imports=[helper.make_opsetid("", self.opset)],
            ir_version=6 if self.opset < 13 else 10,
        )

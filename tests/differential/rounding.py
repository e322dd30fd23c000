"""How far rounding may move a graph's outputs, found by adding as much noise to the original.

It knows nothing of the recipes but what they promise. In int8, the inputs, weights and results of
layers have some 250 levels, and no channel has fewer than 16. In fp16, what comes of `x` has 11
bits. Everything else is exact.
"""

import numpy as np
import onnx
from drawing import Drawing
from graphs import session
from onnx import TensorProto, helper, numpy_helper

SLACK = 4
DRAWS = (3, 20, 400)
"""More are made while the outputs are too far off, since a flipped maximum is rare."""


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for each in node.attribute:
            if each.HasField("g"):
                yield from graphs_in(each.g)


def float_names(model):
    graphs = list(graphs_in(onnx.shape_inference.infer_shapes(model).graph))
    values = [v for g in graphs for v in (*g.input, *g.value_info, *g.output)]
    names = {v.name for v in values if v.type.tensor_type.elem_type == TensorProto.FLOAT}
    return names | {t.name for t in model.graph.initializer if t.data_type == TensorProto.FLOAT}


class Noise(Drawing):
    def name(self, stem):
        return "noise_" + super().name(stem)

    def scatter(self, name):
        """From -1 to 1, and new for each `draw`. As in rounding, equal values are moved alike."""
        peak = self.op("ReduceMax", self.op("Abs", name), keepdims=0)
        part = self.op("Div", name, self.op("Add", peak, self.constant(1e-30)))
        speed = self.op("Add", "draw", self.constant(self.draw.uniform(1e4, 2e4)))
        phase = self.op("Mul", "draw", self.constant(self.draw.uniform(1, 2)))
        return self.op("Sin", self.op("Add", self.op("Mul", part, speed), phase))

    def int8(self, node, name):
        size = self.op("Abs", name)
        peak = self.op("ReduceMax", size, keepdims=0)
        if node.op_type == "Conv" and name in node.output:
            channel = self.along("ReduceMax", size, [0, 2, 3])
            peak = self.op("Min", peak, self.op("Mul", channel, self.constant(16)))
        elif name in node.input[1:2]:
            axes = [1, 2, 3] if node.op_type == "Conv" else [0]
            is_turned = any(a.name == "transB" and a.i for a in node.attribute)
            peak = self.along("ReduceMax", size, [1] if is_turned else axes)
        return self.op("Mul", peak, self.constant(1 / 200))

    def fp16(self, node, name):
        size = self.op("Min", self.op("Abs", name), self.constant(1e20))
        least = self.op("Min", self.op("ReduceMax", size, keepdims=0), self.constant(2**-14))
        step = self.op("Mul", self.op("Max", size, least), self.constant(2**-11))
        return self.op("Min", step, size)  # no sign changes


def noisy(original, precision):
    model = onnx.ModelProto.FromString(original.SerializeToString())
    noise = Noise(np.random.default_rng(0), model.opset_import[0].version)
    floats, weights = float_names(model), {t.name: t for t in model.graph.initializer}
    of_x = {"x"}

    def is_rounded(node, name):
        if precision == "int8":
            is_layer = node.op_type in ("Conv", "MatMul", "Gemm") and node.input[1] in weights
            is_follower = node.op_type in ("Add", "Concat", "GlobalAveragePool")
            is_result = name in floats & {*node.output} and weights.keys().isdisjoint(node.input)
            return (is_layer and name not in node.input[2:]) or (is_follower and is_result)
        if node.op_type in ("Resize", "Upsample", "Pow") and name in node.input[1:]:
            return False
        return name in floats and node.op_type not in ("If", "Loop")

    def disturb(node, name):
        step = getattr(noise, precision)(node, name)
        return noise.op("Add", name, noise.op("Mul", step, noise.scatter(name)))

    def rewrite(graph):
        outer, noise.nodes = noise.nodes, []
        of_x.update(value.name for value in graph.input if value.name.startswith("carried"))
        for node in graph.node:
            inner = [each.g for each in node.attribute if each.HasField("g")]
            for each in inner:
                rewrite(each)
            if not inner and (of_x.isdisjoint(node.input) or node.op_type == "Shape"):
                noise.nodes.append(node)
                continue
            of_x.update(node.output)
            was = onnx.NodeProto.FromString(node.SerializeToString())
            node.input[:] = [disturb(was, n) if is_rounded(was, n) else n for n in was.input]
            noise.nodes.append(node)
            for index, name in enumerate(was.output):
                if is_rounded(was, name):
                    node.output[index] = was.output[index] = noise.name("exact")
                    result = disturb(was, node.output[index])
                    noise.nodes.append(helper.make_node("Identity", [result], [name]))
        nodes, noise.nodes = onnx.GraphProto(node=noise.nodes).node, outer
        del graph.node[:]
        graph.node.extend(nodes)

    rewrite(model.graph)
    model.graph.initializer.extend(noise.weights)
    model.graph.input.append(helper.make_tensor_value_info("draw", TensorProto.FLOAT, []))
    return model


def truly_fp16(model):
    """The same in fp32, with each fp16 value rounded. A CPU would leave most of that out."""
    graphs = list(graphs_in(onnx.shape_inference.infer_shapes(model).graph))
    halves = {v.name for g in graphs for v in g.value_info if v.type.tensor_type.elem_type == 10}
    for graph in reversed(list(graphs_in(model.graph))):
        for tensor in graph.initializer:
            if tensor.data_type == TensorProto.FLOAT16:
                wide = numpy_helper.to_array(tensor).astype(np.float32)
                tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))
        nodes = []
        for node in graph.node:
            nodes.append(node)
            for index, name in enumerate(node.output):
                if name in halves:
                    node.output[index] = name + "_wide"
                    if node.op_type == "Cast":
                        node.CopyFrom(helper.make_node("Identity", node.input, node.output))
                    nodes.append(helper.make_node("Cast", [name + "_wide"], [name + "_16"], to=10))
                    nodes.append(helper.make_node("Cast", [name + "_16"], [name], to=1))
        nodes = onnx.GraphProto(node=nodes).node
        del graph.node[:]
        graph.node.extend(nodes)
    return model


def _channels(opened, cases):
    """Each output over all cases, with a column for each channel."""
    for arrays in zip(*(opened.run(None, case) for case in cases), strict=True):
        last = [np.moveaxis(a, 1, -1) if a.ndim == 4 else a for a in arrays]
        yield np.concatenate([a.reshape(-1, a.shape[-1] if a.ndim > 1 else 1) for a in last])


def _size(values):
    return np.sqrt(np.square(values.astype(float)).mean(0))


def expect_the_same(opened, original, cases, precision):
    """Every channel of every output is as near to the original's as its rounding allows."""
    plain, disturbed = session(original), session(noisy(original, precision))
    expected, draws = list(_channels(plain, cases)), []
    for index, actual in enumerate(_channels(opened, cases)):
        name, wanted = original.graph.output[index].name, expected[index]
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype), name
        if wanted.dtype.kind != "f":
            assert (actual == wanted).all(), name
            continue
        for count in DRAWS:
            for draw in range(len(draws), count):
                given = {"draw": np.array(draw * 7.3, np.float32)}
                draws.append(list(_channels(disturbed, [case | given for case in cases])))
            spread = np.fmax.reduce([_size(each[index] - wanted) for each in draws])
            allowed = SLACK * spread + 1e-5 * _size(wanted)
            if (is_near := _size(actual - wanted) <= allowed).all():
                break
        assert is_near.all(), f"{name} is off by {_size(actual - wanted)}, not at most {allowed}"

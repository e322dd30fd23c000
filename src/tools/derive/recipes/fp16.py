"""Half precision, but for the nodes that would overflow on the user's inputs."""

from functools import partial

import numpy as np
import onnx
from editing import Model, graphs_in, is_a, subgraphs
from int8 import WEIGHTY
from observing import Workbench, extents
from onnx import NodeProto, TensorProto

LARGEST = 65504 / 2
"""Half of what the type holds, since later inputs may go further."""
NEED_FULL_PRECISION = ("CumSum", "Range", "Floor", "Ceil", "Round", "Mod", "CastLike")


def _places(model: Model, node: NodeProto, floats: set[str]) -> tuple[list[int], list[int]]:
    """The inputs and the outputs that can be fp16 together."""
    if not is_a(node, node.op_type) or subgraphs(node) or is_a(node, *NEED_FULL_PRECISION):
        return [], []
    try:
        schema = onnx.defs.get_schema(node.op_type, model.opset)
    except onnx.defs.SchemaError:
        return [], []
    ins, outs = (
        [formal[min(index, len(formal) - 1)] for index in range(len(names))]
        for formal, names in ((schema.inputs, node.input), (schema.outputs, node.output))
    )
    kinds = {
        formal.type_str
        for formal, name in zip(ins, node.input, strict=True)
        if name in floats and "tensor(float16)" in formal.types
    }
    if is_a(node, "Resize"):
        kinds &= {ins[0].type_str}
    return (
        [i for i, formal in enumerate(ins) if formal.type_str in kinds and node.input[i]],
        [i for i, formal in enumerate(outs) if formal.type_str in kinds and node.output[i]],
    )


def write(bench: Workbench) -> tuple[Model, set[str], dict[str, str]]:
    typed = onnx.shape_inference.infer_shapes(bench.model().proto)
    floats = {
        value.name
        for graph in graphs_in(typed.graph)
        for value in (*graph.input, *graph.value_info, *graph.output)
        if value.type.tensor_type.elem_type == TensorProto.FLOAT
    }
    peaks = {name: extent.peak for name, extent in extents(bench, floats).items()}
    model = bench.model()
    for name in filter(model.is_float_weight, model.weights):
        floats.add(name)
        peaks[name] = float(np.abs(model.array(name)).max(initial=0))
    weights: dict[str, str] = {}
    chosen: set[str] = set()
    left: dict[str, str] = {}

    def half_of(name: str, halves: dict[str, str]) -> str:
        if name in model.weights:
            if name not in weights:
                weights[name] = model.constant(model.array(name), np.float16)
            return weights[name]
        if name not in halves:
            halves[name] = model.op("Cast", name, to=TensorProto.FLOAT16)
        return halves[name]

    def replace(halves: dict[str, str], node: NodeProto) -> None:
        ins, outs = _places(model, node, floats)
        values = [node.input[i] for i in ins] + [node.output[i] for i in outs]
        # Arithmetic on sizes and positions never meets a layer, and must stay exact.
        is_layer = is_a(node, *WEIGHTY) and (
            not is_a(node, "Gather")
            or len(getattr(model.weights.get(node.input[0]), "dims", ())) > 1
        )
        if not ins or not (is_layer or any(node.input[i] in computed for i in ins)):
            return model.emit(node)
        computed.update(node.output)
        if not all(name in peaks for name in values):
            left[node.output[0]] = "the inputs never reached it"
        elif not all(peaks[name] <= LARGEST for name in values):
            left[node.output[0]] = "it would overflow on these inputs"
        if node.output[0] in left:
            return model.emit(node)
        chosen.add(node.output[0])
        for index in ins:
            node.input[index] = half_of(node.input[index], halves)
        results = [node.output[index] for index in outs]
        for index, name in zip(outs, results, strict=True):
            node.output[index] = halves[name] = model.new_name()
        model.emit(node)
        for name in results:
            model.op("Cast", halves[name], to_name=name, to=TensorProto.FLOAT)

    computed: set[str] = set()
    model.rewrite(lambda: partial(replace, {}))
    return model, chosen, left

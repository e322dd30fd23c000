"""Rewrites that leave a transformer's results as they are, and spare it work."""

from collections import defaultdict

import onnx
from onnx import NodeProto, TensorProto, numpy_helper

from .editing import Model, attribute, graphs_in, is_a, retain
from .layers import ELEMENTWISE, after_layers

Shapes = dict[str, list[int] | None]
"""Of the fp32 values, where ONNX can tell. A free size is zero."""


def _shapes(model: Model) -> Shapes:
    shapes: Shapes = {n: list(model.dims(n)) for n in filter(model.is_float_weight, model.weights)}
    for graph in graphs_in(onnx.shape_inference.infer_shapes(model.proto).graph):
        for value in (*graph.input, *graph.value_info):
            if (typed := value.type.tensor_type).elem_type == TensorProto.FLOAT:
                sizes = [each.dim_value for each in typed.shape.dim]
                shapes[value.name] = sizes if typed.HasField("shape") else None
    return shapes


def _takes_the_first_token(model: Model, node: NodeProto, shapes: Shapes) -> bool:
    index = model.weights.get(node.input[1]) if is_a(node, "Gather") else None
    if index is None or index.data_location == TensorProto.EXTERNAL:
        return False
    rank = len(shapes.get(node.input[0]) or ())
    is_along_tokens = rank > 2 and attribute(node, "axis", 0) % rank == rank - 2
    return is_along_tokens and list(index.dims) in ([], [1]) and not numpy_helper.to_array(index)


def _keeps_tokens_apart(model: Model, node: NodeProto) -> bool:
    if is_a(node, "MatMul"):
        return len(model.dims(node.input[1])) == 2
    if is_a(node, "ReduceMean"):
        return bool(attribute(node, "axes", []) == [-1] and attribute(node, "keepdims", 1))
    if is_a(node, "LayerNormalization"):
        return bool(attribute(node, "axis", -1) == -1 and len(node.output) == 1)
    return is_a(node, *ELEMENTWISE, "Div", "Pow", "Sqrt")


def finish_the_first_token_only(model: Model) -> None:
    """A classifier reads no other, so after the last attention the others are dropped."""
    shapes, readers = _shapes(model), defaultdict(list)
    for node in model.nodes():
        for name in node.input:
            readers[name].append(node.output[0])
    outputs = {value.name for graph in graphs_in(model.graph) for value in graph.output}
    takers = {n.output[0] for n in model.graph.node if _takes_the_first_token(model, n, shapes)}
    narrow: set[str] = set()
    for node in reversed(model.graph.node):
        if (
            (name := node.output[0]) not in outputs
            and len(shapes.get(name) or ()) > 2
            and readers[name]
            and all(reader in narrow or reader in takers for reader in readers[name])
            and all(shapes.get(each) is not None for each in node.input if each)
            and _keeps_tokens_apart(model, node)
        ):
            narrow.add(name)
    cut: dict[str, str] = {}

    def replace(node: NodeProto) -> None:
        data = node.input[:1] if is_a(node, "MatMul") else node.input
        for place, name in enumerate(data if node.output[0] in narrow else ()):
            if name not in narrow and (rank := len(shapes.get(name) or ())) > 1:
                limits = (model.constant([each], "int64") for each in (0, 1, rank - 2))
                node.input[place] = cut[name] = cut.get(name) or model.op("Slice", name, *limits)
        model.emit(node)

    model.rewrite(lambda: replace)
    retain(model.graph.value_info, lambda value: value.name not in narrow)


def read_keys_in_place(model: Model) -> None:
    """Exporters move the last axis of attention's keys, which goes one element at a time.

    A product can read them the other way round, and then only whole rows move.
    """
    makers = {node.output[0]: node for node in model.nodes()}
    shapes, learnt = _shapes(model), after_layers(model)

    def replace(node: NodeProto) -> None:
        last = makers.get(node.input[1]) if is_a(node, "MatMul") else None
        if not last or last.output[0] not in learnt or last.output[0] not in shapes:
            return model.emit(node)
        is_scaled = is_a(last, "Mul", "Div") and shapes.get(last.input[1]) in ([], [1])
        turn = makers.get(last.input[0], last) if is_scaled else last
        order = attribute(turn, "perm", []) if is_a(turn, "Transpose") else []
        # The runtimes see to a mere swap of the last two themselves.
        if len(order) < 3 or order[-2] != len(order) - 1 or order[-1] == len(order) - 2:
            return model.emit(node)
        keys = model.op("Transpose", turn.input[0], perm=[*order[:-2], order[-1], order[-2]])
        if is_scaled:
            keys = model.op(last.op_type, keys, last.input[1])
        model.own_op("FusedMatMul", node.input[0], keys, to_name=node.output[0], transB=1)

    model.rewrite(lambda: replace)

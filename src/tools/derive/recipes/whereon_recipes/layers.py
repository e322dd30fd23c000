"""The layers of a model, and the nodes that no lower precision suits."""

from collections.abc import Mapping

import numpy as np
from onnx import NodeProto, TensorProto

from .editing import Model, attribute, is_a, is_standard
from .observing import Extent

WEIGHTY = ("MatMul", "Gemm", "Conv", "ConvTranspose", "LSTM", "GRU", "RNN", "Einsum")
SQUASHING = ("Sigmoid", "HardSigmoid", "Tanh", "Erf", "Clip")
ELEMENTWISE = (
    *SQUASHING,
    "Relu",
    "LeakyRelu",
    "HardSwish",
    "Gelu",
    "Add",
    "Sub",
    "Mul",
    "Identity",
)
ANGLES = ("Sin", "Cos", "Tan")
POSITIONS = {
    **dict.fromkeys((*ANGLES, "CumSum", "Floor", "Ceil", "Round", "OneHot"), (0,)),
    **dict.fromkeys(("GridSample", "RoiAlign", "MaxRoiPool"), (1,)),
    "Mod": (0, 1),
    "Range": (0, 1, 2),
    "Resize": (1, 2),
}
"""The inputs in which a small relative error can be a large one."""
SMALL_POSITION = 8
INTEGERS = {number for name, number in TensorProto.DataType.items() if "INT" in name}


def is_layer(model: Model, node: NodeProto) -> bool:
    """A table counts, but not a list of sizes or positions."""
    if is_a(node, "Gather"):
        return len(model.dims(node.input[0])) > 1
    return is_a(node, *WEIGHTY)


def is_elementwise(model: Model, node: NodeProto) -> bool:
    """Of the kinds that make no finite value undefined."""
    weights = map(model.array, filter(model.is_float_weight, node.input))
    divides = is_a(node, "Div") and model.is_float_weight(node.input[1])
    if not divides and not is_a(node, *ELEMENTWISE):
        return False
    are_tame = (np.isfinite(each).all() and (each.all() or not divides) for each in weights)
    return is_a(node, "Clip") or all(are_tame)


def why_foreign(model: Model, node: NodeProto) -> str | None:
    """Of a layer that is none of ONNX's own."""
    has_matrix = any(len(model.dims(name)) > 1 for name in node.input)
    is_product = any(word in node.op_type for word in (*WEIGHTY, "Attention"))
    if is_standard(node) or not (has_matrix or is_product):
        return None
    if node.domain.startswith("com.microsoft"):
        return "ONNX Runtime has fused it; derive from the export as it was before it was optimised"
    return f"it is an operator of {node.domain}; export the model with ONNX's own operators"


def after_layers(model: Model) -> set[str]:
    """The values that depend on a layer."""
    found: set[str] = set()
    for node in model.nodes():
        if is_layer(model, node) or why_foreign(model, node) or not found.isdisjoint(node.input):
            found.update(node.output)
    return found


def positions(model: Model, extents: Mapping[str, Extent]) -> dict[str, str]:
    """The nodes that compute angles, places and sizes, back to a layer whose results are small."""
    learnt, needed, found = after_layers(model), set[str](), []
    for node in reversed(list(model.nodes())):
        is_whole = is_a(node, "Cast") and attribute(node, "to", 0) in INTEGERS
        places = (0,) if is_whole else POSITIONS.get(node.op_type, ())
        needed.update(name for place, name in enumerate(node.input) if place in places and name)
        if needed.isdisjoint(node.output) or is_a(node, "Shape", "Size", "ArgMax", "ArgMin"):
            continue
        if not is_layer(model, node):
            needed.update(filter(None, node.input))
        elif not learnt.isdisjoint(node.input):
            seen = extents.get(node.output[0])
            if seen and seen.peak <= SMALL_POSITION:
                continue
        found.append(node.output[0])
    return dict.fromkeys(found, "it computes positions, angles or sizes, which must stay exact")

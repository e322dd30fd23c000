"""The nodes whose values fp16 cannot hold, on these inputs or on later ones."""

from collections.abc import Mapping

import numpy as np
from onnx import NodeProto

from .editing import Model, is_a, subgraphs
from .layers import is_layer
from .observing import Extent

LARGEST = 65504 / 2
"""Half of what the type holds, since later inputs may go further."""
SMALLEST = 2.0**-14
"""Below this, fp16 loses digits."""
BY_EACH_ELEMENT = ("Clip", "Max", "Min", "Mul", "Div", "Pow", "Where")
STATISTICS = ("Pow", "Sqrt", "ReduceMean", "ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2")
TAMING = ("Log", "Softmax", "LogSoftmax", "Sigmoid", "Tanh", "Shape", "Size")
WHY = "it works on values that are too small or too large for fp16"
WHY_CLIP = "it lacks a bound, and so would hide an overflow in fp16"


def _is_beyond(model: Model, node: NodeProto, name: str, seen: Mapping[str, Extent]) -> bool:
    if name not in seen:
        return False
    if not model.is_float_weight(name):
        return 0 < seen[name].peak < SMALLEST
    least = seen[name].peak
    if is_a(node, *BY_EACH_ELEMENT) or (is_a(node, "BatchNormalization") and name == node.input[4]):
        sizes = np.abs(model.array(name))
        least = sizes[sizes > 0].min(initial=least)
    return 0 < least < SMALLEST or not seen[name].peak <= LARGEST


def _tames(model: Model, node: NodeProto, wild: set[str]) -> bool:
    """Its results are of an ordinary size, whatever it is given."""
    if is_a(node, "Mul", "Div"):
        data = node.input if is_a(node, "Mul") else node.input[:1]
        others = {name for name in data if name not in wild and name not in model.weights}
        return bool(others) and not wild.isdisjoint(node.input)
    if is_layer(model, node):
        return wild.isdisjoint(node.input[2:])  # a Gemm may add a mask
    return is_a(node, *TAMING) or node.op_type.endswith("Normalization")


def beyond_fp16(model: Model, seen: Mapping[str, Extent]) -> dict[str, str]:
    """An epsilon or a mask may have had no effect yet, so all that it reaches counts too."""
    wild: set[str] = set()
    found: set[str] = set()
    guarded: set[str] = set()
    nodes = list(model.nodes())
    for node in nodes:
        is_source = any(_is_beyond(model, node, name, seen) for name in (*node.input, *node.output))
        inner = [value.name for graph in subgraphs(node) for value in graph.output]
        used = node.input[2:] if is_layer(model, node) else [*node.input, *inner]
        if is_source or not wild.isdisjoint(used):
            found.add(node.output[0])
            if not _tames(model, node, wild):
                wild.update(name for name in node.output if name in seen)
        if is_source:
            guarded.update(node.input)
    # What is added to an epsilon, or compared with it, may be as small.
    for node in reversed(nodes):
        is_square = is_a(node, "Mul") and node.input[0] == node.input[1]
        if node.output[0] in guarded and (is_square or is_a(node, *STATISTICS)):
            found.add(node.output[0])
            guarded.update(node.input)
    # A bound that is left out is the type's own limit.
    open_clips = [n.output[0] for n in nodes if is_a(n, "Clip") and sum(map(bool, n.input)) < 3]
    return dict.fromkeys(open_clips, WHY_CLIP) | dict.fromkeys(found, WHY)

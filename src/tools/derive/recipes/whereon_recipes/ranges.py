"""The range to which each value around a convolution is rounded.

A value has one step for all of its channels. Where that would leave some of them only a few levels,
and it matters, those are scaled up first. Convolutions take that into their weights at no cost.
"""

from collections import Counter
from dataclasses import dataclass
from math import prod

import numpy as np
from onnx import NodeProto

from .editing import Array, Model, attribute, graphs_in, is_a
from .layers import SQUASHING, is_elementwise
from .observing import Extent

FOLLOWERS = ("Add", "Concat", "GlobalAveragePool", "MaxPool")
"""They can stay in int8 where all their inputs are."""
FAR_SMALLER = 16
HEADROOM = 2
"""Of a channel that is scaled up, since later inputs may take it further."""
TINY = 1e-12


@dataclass(frozen=True)
class Range:
    step: float
    zero: int
    sizes: Array | None = None
    """What each channel is divided by before it is rounded."""


def is_channelwise(model: Model, node: NodeProto) -> bool:
    """It keeps the rank and the batch, mixes no channels, and makes no finite value undefined."""
    if is_a(node, "Concat", "Split"):
        return bool(attribute(node, "axis", 0) > 0)
    if is_a(node, "MaxPool", "AveragePool", "GlobalAveragePool"):
        return len(node.output) == 1
    return is_elementwise(model, node)


def ranks_to_measure(model: Model, convs: list[NodeProto]) -> dict[str, int]:
    ranks = {v: len(model.dims(n.input[1])) for n in convs for v in (n.input[0], n.output[0])}
    for node in model.nodes():
        if is_a(node, "Relu", "Clip", *FOLLOWERS) and all(
            name in ranks for name in (node.input if is_a(node, *FOLLOWERS) else node.input[:1])
        ):
            ranks[node.output[0]] = max(ranks.get(name, 0) for name in node.input)
    return ranks


def why_no_range(conv: NodeProto, extents: dict[str, Extent]) -> str | None:
    names = conv.input[0], conv.output[0]
    if not all(name in extents for name in names):
        return "no finite values of it were seen on these inputs"
    if any(extents[name].spread > 2 * FAR_SMALLER for name in names):
        return "its values differ too much in size between the cases for one range"
    return None


def by_input_channel(node: NodeProto, weights: Array, values: Array) -> Array:
    """`values` in the shape of the weights of this convolution."""
    groups = attribute(node, "group", 1)
    rows = np.repeat(values.reshape(groups, -1), len(weights) // groups, axis=0)
    return rows.reshape(rows.shape + (1,) * (weights.ndim - 2))


def _is_rectifier(model: Model, node: NodeProto) -> bool:
    """Rounding to the range of its results does its work."""
    if not is_a(node, "Clip") or len(node.input) < 2:
        return is_a(node, "Relu")
    low, *high = (model.array(n) if model.is_float_weight(n) else np.nan for n in node.input[1:])
    return bool(low == 0) and all(limit > 0 for limit in high)


def _leans_on_small_channels(model: Model, node: NodeProto, seen: Extent) -> bool:
    weights = model.array(node.input[1]).astype(float)
    energy, signal = (
        np.square(each).reshape(len(weights), -1).sum(1)
        for each in (weights, weights * by_input_channel(node, weights, seen.peaks))
    )
    return bool(((signal > 0) & (signal < energy * (seen.peak / FAR_SMALLER) ** 2)).any())


def _exposed(model: Model, extents: dict[str, Extent]) -> set[str]:
    """The values whose small channels are not just summed with their large ones."""
    found = {value.name for graph in graphs_in(model.graph) for value in graph.output}
    for node in reversed(list(model.nodes())):
        seen = extents.get((node.input or [""])[0])
        if is_a(node, "Conv") and seen and model.is_float_weight(node.input[1]):
            is_exposed = _leans_on_small_channels(model, node, seen)
        elif is_a(node, *SQUASHING) and seen and seen.peak > 4 * FAR_SMALLER:
            is_exposed = True
        else:
            scales = is_a(node, "Mul", "Div") and any(prod(model.dims(n)) > 1 for n in node.input)
            passes_on = is_channelwise(model, node) or is_a(node, "Resize")
            is_exposed = scales or not passes_on or not found.isdisjoint(node.output)
        if is_exposed and not is_a(node, "Shape"):
            found.update(node.input)
    return found


class Ranges:
    def __init__(self, model: Model, extents: dict[str, Extent]) -> None:
        self.extents, self._exposed = extents, _exposed(model, extents)
        uses = Counter(name for node in model.nodes() for name in node.input)
        uses.update(value.name for graph in graphs_in(model.graph) for value in graph.output)
        self.rectified = {
            node.input[0]: node.output[0]
            for node in model.nodes()
            if _is_rectifier(model, node) and uses[node.input[0]] == 1 and node.output[0] in extents
        }
        """The result of the rectifier that is a value's only use."""

    def of(self, name: str, sizes: Array | None) -> Range:
        """With these sizes of channels, and of what its rectifier leaves of it."""
        seen, by = self.extents[self.rectified.get(name, name)], 1 if sizes is None else sizes
        low, high = min((seen.lows / by).min(), 0), max((seen.highs / by).max(), 0)
        step = max(float(high - low) / 255, TINY)
        return Range(step, round(-low / step), sizes)

    def own(self, name: str) -> Range:
        # A channel that a rectifier kept quiet in these cases may be loud in the next.
        peaks = self.extents[name].peaks
        peak = self.extents[self.rectified.get(name, name)].peak
        is_small = (peaks > 0) & (peaks < peak / FAR_SMALLER)
        if name not in self._exposed or not is_small.any():
            return self.of(name, None)
        sizes = np.where(peaks > 0, np.minimum(peaks * HEADROOM / peak, 1), 1)
        return self.of(name, np.maximum(sizes, TINY).astype(np.float32))

    def following(self, node: NodeProto, inputs: list[Range]) -> Range | None:
        """Of a follower's result. None if it would hide small values, and must work in fp32."""
        name, own = node.output[0], self.own(node.output[0])
        if is_a(node, "MaxPool") and name not in self.rectified:
            return inputs[0]
        if is_a(node, "Concat") and name in self._exposed:
            peaks = [self.extents[each].peak for each in node.input]
            if min(peaks) < max(peaks) / 4:
                return None
        return own if all(each.sizes is None for each in (own, *inputs)) else None

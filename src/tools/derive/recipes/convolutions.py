"""Convolutions in int8, with ranges that are fixed on the user's inputs.

They are written as QuantizeLinear and DequantizeLinear around float nodes, which every runtime
fuses in its own way.
"""

from collections import Counter
from collections.abc import Collection

import numpy as np
from editing import Array, Model, graphs_in, is_a
from observing import Extent
from onnx import NodeProto, helper
from rounding import steps_for

FOLLOWERS = ("Add", "Concat", "GlobalAveragePool", "MaxPool")
"""They stay in int8 where all their inputs are."""
TINY = 1e-12


def why_not(model: Model, node: NodeProto) -> str | None:
    has_weights = all(model.is_float_weight(name) for name in node.input[1:] if name)
    return None if has_weights else "it has no fp32 weights"


def values_to_measure(model: Model, nodes: list[NodeProto]) -> set[str]:
    names = {name for node in nodes for name in (node.input[0], node.output[0])}
    for node in model.nodes():
        if is_a(node, "Relu", "Clip", *FOLLOWERS) and node.input[0] in names:
            names.add(node.output[0])
    return names


class Rewriter:
    def __init__(self, model: Model, extents: dict[str, Extent]) -> None:
        self.model, self.extents = model, dict(extents)
        uses = Counter(name for node in model.nodes() for name in node.input)
        uses.update(value.name for graph in graphs_in(model.graph) for value in graph.output)
        self._activations = {
            node.input[0]: node.output[0]
            for node in model.nodes()
            if is_a(node, "Relu", "Clip") and uses[node.input[0]] == 1
        }

    def _step(self, name: str) -> tuple[float, int]:
        low, high = min(self.extents[name].low, 0), max(self.extents[name].high, 0)
        step = max((high - low) / 255, TINY)
        return step, round(-low / step)

    def _round(self, value: str, like: str, to_name: str = "") -> str:
        step, zero = self._step(like)
        how = self.model.constant(step, np.float32), self.model.constant(zero, np.uint8)
        small = self.model.op("QuantizeLinear", value, *how)
        return self.model.op("DequantizeLinear", small, *how, to_name=to_name)

    def _weights(self, node: NodeProto) -> list[str]:
        model, step = self.model, self._step(node.input[0])[0]
        weights = model.array(node.input[1])
        has_bias = len(node.input) > 2 and node.input[2]
        bias = model.array(node.input[2]) if has_bias else np.zeros(len(weights), np.float32)
        steps = steps_for(np.moveaxis(weights, 1, -1).reshape(len(weights), -1).T)
        steps = np.maximum(steps, np.abs(bias) / step / 2**30 + TINY)  # the bias must fit in int32
        small = np.rint(weights.T / steps).T.astype(np.int8, order="C")

        def restored(values: Array, by: float) -> str:
            scales = model.constant(steps * by, np.float32)
            zeros = model.constant(np.zeros(len(steps), values.dtype))
            return model.op("DequantizeLinear", model.constant(values), scales, zeros, axis=0)

        return [restored(small, 1), restored(np.rint(bias / steps / step).astype(np.int32), step)]

    def _emit_like(self, node: NodeProto, inputs: list[str], output: str) -> None:
        copy = helper.make_node(node.op_type, inputs, [output], self.model.new_name())
        copy.attribute.extend(node.attribute)
        self.model.emit(copy)

    def emit_alone(self, node: NodeProto, output: str) -> None:
        raw = self.model.new_name()
        rounded = self._round(node.input[0], node.input[0])
        self._emit_like(node, [rounded, *self._weights(node)], raw)
        self._round(raw, self._activations.get(node.output[0], node.output[0]), output)

    def emit(self, node: NodeProto, chosen: Collection[str], rounded: dict[str, str]) -> None:
        """Any node. `rounded` holds the values of this graph that have been through int8."""
        first, output = (node.input or [""])[0], node.output[0]
        if output in chosen:
            if first not in rounded:
                rounded[first] = self._round(first, first)
            inputs = [rounded[first], *self._weights(node)]
        elif (
            is_a(node, *FOLLOWERS)
            and len(node.output) == 1
            and output in self.extents
            and all(name in rounded for name in node.input)
        ):
            inputs = [rounded[name] for name in node.input]
            if is_a(node, "MaxPool") and output not in self._activations:
                self.extents[output] = self.extents[first]
        elif self._activations.get(first) == output and first in rounded:
            # Its input was rounded to its own range, which for a Relu has done its work.
            if is_a(node, "Relu"):
                self.model.op("Identity", first, to_name=output)
                rounded[output] = first
            else:
                self._emit_like(node, list(node.input), raw := self.model.new_name())
                rounded[output] = self._round(raw, output, output)
            return
        else:
            return self.model.emit(node)
        self._emit_like(node, inputs, raw := self.model.new_name())
        rounded[output] = self._round(raw, self._activations.get(output, output), output)

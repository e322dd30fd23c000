"""Convolutions in int8, with ranges that are fixed on the user's inputs.

They are written as QuantizeLinear and DequantizeLinear around float nodes, which every runtime
fuses in its own way.
"""

from collections.abc import Collection

import numpy as np
from onnx import NodeProto

from .editing import Array, Model, is_a
from .ranges import FOLLOWERS, Range, Ranges, by_input_channel
from .rounding import steps_for

Rounded = dict[str, tuple[str, Range]]
"""The values of one graph that have been through int8: how they came out, and their range."""


def why_not(model: Model, node: NodeProto) -> str | None:
    has_weights = all(model.is_float_weight(name) for name in node.input[1:] if name)
    return None if has_weights else "it has no fp32 weights"


class Rewriter:
    def __init__(self, model: Model, ranges: Ranges) -> None:
        self.model, self.ranges = model, ranges
        self.ranks: dict[str, int] = {}
        """Of the results of the QuantizeLinear nodes that it has emitted."""
        self._rectified: set[str] = set()

    def _scale(self, value: str, by: Array, rank: int, to_name: str = "") -> str:
        factors = self.model.constant(by.reshape((-1,) + (1,) * (rank - 2)), np.float32)
        return self.model.op("Mul", value, factors, to_name=to_name)

    def _round(self, value: str, to: Range, rank: int, to_name: str = "") -> str:
        how = self.model.constant(to.step, np.float32), self.model.constant(to.zero, np.uint8)
        self.ranks[small := self.model.op("QuantizeLinear", value, *how)] = rank
        return self.model.op("DequantizeLinear", small, *how, to_name=to_name)

    def _enter(self, name: str) -> tuple[str, Range]:
        own, rank = self.ranges.own(name), self.ranges.extents[name].rank
        scaled = name if own.sizes is None else self._scale(name, 1 / own.sizes, rank)
        return self._round(scaled, own, rank), own

    def _weights(self, node: NodeProto, source: Range, target: Range) -> list[str]:
        model, weights = self.model, self.model.array(node.input[1])
        has_bias = len(node.input) > 2 and node.input[2]
        bias = model.array(node.input[2]) if has_bias else np.zeros(len(weights), np.float32)
        if source.sizes is not None:
            weights = weights * by_input_channel(node, weights, source.sizes)
        if target.sizes is not None:
            weights, bias = (weights.T / target.sizes).T, bias / target.sizes
        steps = steps_for(np.moveaxis(weights, 1, -1).reshape(len(weights), -1).T)
        steps = np.maximum(steps, np.abs(bias) / source.step / 2**30)  # the bias must fit in int32
        small = np.rint(weights.T / steps).T.astype(np.int8, order="C")

        def restored(values: Array, by: float) -> str:
            scales = model.constant(steps * by, np.float32)
            zeros = model.constant(np.zeros(len(steps), values.dtype))
            return model.op("DequantizeLinear", model.constant(values), scales, zeros, axis=0)

        sums = np.rint(bias / steps / source.step).astype(np.int32)
        return [restored(small, 1), restored(sums, source.step)]

    def _finish(self, node: NodeProto, inputs: list[str], to: Range, output: str) -> str:
        rank = self.ranges.extents[node.output[0]].rank
        raw = self.model.copy(node, self.model.new_name(), inputs)
        if to.sizes is None:
            return self._round(raw, to, rank, output)
        self._scale(result := self._round(raw, to, rank), to.sizes, rank, output)
        return result

    def emit_alone(self, node: NodeProto, output: str) -> None:
        (value, source), target = self._enter(node.input[0]), self.ranges.own(node.output[0])
        self._finish(node, [value, *self._weights(node, source, target)], target, output)

    def emit(self, node: NodeProto, chosen: Collection[str], rounded: Rounded) -> None:
        """Any node."""
        first, output = (node.input or [""])[0], node.output[0]
        if output in self._rectified and first in rounded:
            self.model.op("Identity", first, to_name=output)
            rounded[output] = rounded[first]
            return
        target: Range | None = None
        if output in chosen:
            value, source = rounded[first] = rounded.get(first) or self._enter(first)
            target = self.ranges.own(output)
            inputs = [value, *self._weights(node, source, target)]
        elif (
            is_a(node, *FOLLOWERS)
            and len(node.output) == 1
            and output in self.ranges.extents
            and all(name in rounded for name in node.input)
        ):
            inputs = [rounded[name][0] for name in node.input]
            target = self.ranges.following(node, [rounded[name][1] for name in node.input])
        if target is None:
            return self.model.emit(node)
        rounded[output] = self._finish(node, inputs, target, output), target
        if output in self.ranges.rectified:
            self._rectified.add(self.ranges.rectified[output])

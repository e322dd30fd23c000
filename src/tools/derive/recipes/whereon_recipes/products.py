"""Matrix products in int8, with a scale for each row of the input and each column of the weights.

A row's scale comes from that row alone, so its result does not depend on its batch.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper

from .editing import Array, Model, attribute, graphs_in, is_a
from .layers import is_elementwise
from .observing import Probe, Workbench
from .rounding import round_with_feedback, steps_for

ROWS_IN_ALL = 1024
STRENGTHS = (0.35, 0.5, 0.65, 0.8)
WORTH_A_PASS = 0.85
"""Smoothing costs a pass over the input, so it must cut the squared error to this share."""
WORST_COLUMN = 0.01
"""The squared error of a column, as a share of its own size, that no total can make up for."""
TINY = 1e-20
Rows = tuple[str, str, str]
"""In uint8, with their scales and their marks."""


@dataclass
class Scaling:
    """How an input is quantised."""

    zero: int = 128
    smoothing: Array | None = None
    """Divides each channel, and multiplies its weights."""


@dataclass
class Calibration:
    inputs: dict[str, Scaling]
    weights: dict[tuple[str, int], tuple[Path, Array]]
    """The file of each matrix in int8, and its scales."""


def why_not(model: Model, node: NodeProto) -> str | None:
    if not model.is_float_weight(node.input[1]):
        is_left = model.is_float_weight(node.input[0])
        return "its weights are on the left" if is_left else "it has no fp32 weights"
    if len(model.weights[node.input[1]].dims) != 2:
        return "its weights are no matrix"
    return "its input is transposed" if attribute(node, "transA", 0) else None


def _matrix_of(node: NodeProto) -> tuple[str, int]:
    return node.input[1], attribute(node, "transB", 0)


def depth_of(model: Model, node: NodeProto) -> int:
    name, is_transposed = _matrix_of(node)
    return int(model.weights[name].dims[is_transposed])


def _sample(width: int, count: int, model: Model, value: str) -> str:
    """Each channel's peak, and then rows from all over the batch."""
    padding = model.constant(np.zeros((1, width), np.float32))  # the batch may be empty
    rows = model.op("Concat", model.reshape(value, -1, width), padding, axis=0)
    height = model.op("Gather", model.op("Shape", rows), model.constant(0, np.int64))
    places = model.constant(np.arange(count) * 0.618034 % 1, np.float32)
    places = model.op("Mul", places, model.op("Cast", height, to=TensorProto.FLOAT))
    chosen = model.op("Gather", rows, model.op("Cast", places, to=TensorProto.INT64))
    return model.op("Concat", model.reduce("ReduceMax", model.op("Abs", rows), 0), chosen, axis=0)


def _fit(rows: Array, weights: Array, smoothing: Array | None) -> tuple[float, Scaling]:
    """The best zero, and the squared error that rounding then leaves in the product."""
    if smoothing is not None:
        rows, weights = rows / smoothing, weights * smoothing[:, None]
    high, low = rows.max(1), rows.min(1)
    zeros = np.arange(8, 249, 8)[:, None]
    noises = np.square(np.maximum(high / (255 - zeros), low / -zeros)).mean(1)
    noise, zero = noises.min(), int(zeros[noises.argmin(), 0])
    weight_noise = np.square(steps_for(weights)).sum()
    error = noise * np.square(weights).sum() + weight_noise * np.square(rows).sum(1).mean()
    return float(error), Scaling(zero, smoothing)


def _worst_column(rows: Array, squares: Array, how: Scaling) -> float:
    """`squares` are those of the weights."""
    by = np.ones(len(squares), np.float32) if how.smoothing is None else how.smoothing
    energy, rows = np.square(rows).mean(0), rows / by
    row_steps = np.maximum(rows.max(1) / (255 - how.zero), rows.min(1) / -how.zero)
    noise = np.square(row_steps).mean() * (np.square(by) @ squares)
    noise += (squares * np.square(by)[:, None]).max(0) / 127**2 * np.square(rows).sum(1).mean()
    signal = energy @ squares
    return float((noise[signal > 0] / 12 / signal[signal > 0]).max(initial=0))


def _choose(peaks: Array, rows: Array, weights: Array) -> Scaling:
    reach = np.abs(weights).max(1)
    reach = np.maximum(reach, reach.mean() / 16 + TINY)
    squares, weights = np.square(weights), weights[:, :: 1 + weights.shape[1] // 256]
    # Or a few tokens with huge values would decide for all.
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY)
    error, plain = _fit(rows, weights, None)
    fits = [(error * WORTH_A_PASS, plain)]
    # A channel that was quiet in these cases may not be in the next.
    size = peaks.mean(0)
    size = np.maximum(size, np.median(size) / 2 + size.mean() / 16)
    for strength in STRENGTHS:
        smoothing = size**strength / reach ** (1 - strength)
        fits.append(_fit(rows, weights, smoothing / np.median(smoothing)))
    best = min(fits, key=lambda fit: fit[0])[1]
    if (worst := _worst_column(rows, squares, best)) <= WORST_COLUMN:
        return best
    # Some columns are made of small channels alone, which need the whole range too.
    size = np.where(peaks.any(0), np.maximum(peaks.max(0), peaks.max() * 1e-9), peaks.max())
    even = _fit(rows, weights, size / size.max())[1]
    return even if _worst_column(rows, squares, even) < worst / 4 else best


def _groups(nodes: list[NodeProto]) -> list[list[NodeProto]]:
    """The products that are tied by an input or a matrix that they share."""
    groups: list[list[NodeProto]] = []
    for node in nodes:
        tied = [
            group
            for group in groups
            if any(n.input[0] == node.input[0] or _matrix_of(n) == _matrix_of(node) for n in group)
        ]
        groups = [group for group in groups if all(group is not each for each in tied)]
        groups.append([*(other for group in tied for other in group), node])
    return groups


def _rows_per_case(bench: Workbench) -> int:
    return max(ROWS_IN_ALL // len(bench.cases), 1)


def probes(bench: Workbench, model: Model, nodes: list[NodeProto]) -> dict[str, Probe]:
    count = _rows_per_case(bench)
    return {node.input[0]: partial(_sample, depth_of(model, node), count) for node in nodes}


def calibrate(
    bench: Workbench, model: Model, nodes: list[NodeProto], seen: dict[str, Array]
) -> Calibration:
    """`seen` is what the probes gave, and is used up."""
    count, found = _rows_per_case(bench), Calibration({}, {})
    for group in _groups(nodes):
        names, keys = {n.input[0]: None for n in group}, list(dict.fromkeys(map(_matrix_of, group)))
        parts = [model.array(name).T if turned else model.array(name) for name, turned in keys]
        weights = np.hstack(parts)
        blocks = np.concatenate([seen.pop(name, np.empty(0, np.float32)) for name in names])
        blocks = np.nan_to_num(blocks, posinf=0, neginf=0).reshape(-1, count + 1, len(weights))
        rows = blocks[:, 1:].reshape(-1, len(weights))
        rows = rows[:: 1 + len(rows) // (2 * ROWS_IN_ALL)]
        scaling = _choose(blocks[:, 0], rows, weights) if rows.any() else Scaling()
        found.inputs |= dict.fromkeys(names, scaling)
        if scaling.smoothing is not None:
            rows, weights = rows / scaling.smoothing, weights * scaling.smoothing[:, None]
        steps = steps_for(weights)
        small = round_with_feedback(weights / steps, rows)
        ends = np.cumsum([part.shape[1] for part in parts])
        for key, end, part in zip(keys, ends, parts, strict=True):
            columns, file = (
                slice(end - part.shape[1], end),
                model.folder / f"{len(found.weights)}.npy",
            )
            np.save(file, small[:, columns])
            found.weights[key] = file, steps[columns]
    return found


class Rewriter:
    def __init__(self, model: Model, calibration: Calibration) -> None:
        self.model, self.calibration = model, calibration
        self._weights: dict[tuple[str, int], tuple[str, str]] = {}
        self._smoothed: set[str] = set()
        self._negated: dict[str, str] = {}
        self._marks: dict[str, str] = {}
        """For each row of a value, NaN if something in it is undefined, and else zero."""

    def _number(self, value: float | Array) -> str:
        return self.model.constant(value, np.float32)

    def smooth_in_norms(self, chosen: Collection[str]) -> None:
        """Where only these products read a norm's result, its own weights do the smoothing."""
        model, scalings = self.model, self.calibration.inputs
        shared = {value.name for graph in graphs_in(model.graph) for value in graph.output}
        for node in model.nodes():
            is_product = node.output[0] in chosen and not is_a(node, "Conv")
            if not is_a(node, "Shape"):
                shared.update(node.input[1:] if is_product else node.input)
        for node in model.nodes():
            name, weights = node.output[0], list(filter(None, node.input[1:]))
            if not is_a(node, "LayerNormalization") or name in shared or name not in scalings:
                continue
            by = scalings[name].smoothing
            if by is not None and all(model.dims(each) == by.shape for each in weights):
                node.input[1:] = [self._number(model.array(each) / by) for each in weights]
                self._smoothed.add(name)

    def _quantise(self, name: str) -> Rows:
        model, how = self.model, self.calibration.inputs[name]
        if not (mark := self._marks.get(name)):  # only a sum is sure to notice a NaN
            mark = model.op("Mul", model.reduce("ReduceSum", name, -1), self._number(0))
        if how.smoothing is not None and name not in self._smoothed:
            name = model.op("Mul", name, self._number(1 / how.smoothing))
        above, lowest = (model.reduce(end, name, -1) for end in ("ReduceMax", "ReduceMin"))
        below = model.op("Mul", lowest, self._number(1 - 255 / how.zero))
        reach = model.op("Add", model.op("Max", above, below, self._number(TINY * 255)), mark)
        # Asked for bf16, OpenVINO keeps fp32 from the outputs back to the first product. Were this
        # a Mul, it would get round every product by way of the steps.
        steps = model.op("MatMul", reach, self._number(np.full((1, 1), 1 / (255 - how.zero))))
        scaled = model.op("Mul", name, model.op("Reciprocal", steps))
        zero = model.constant(how.zero, np.uint8)
        return model.op("QuantizeLinear", scaled, self._number(1), zero), steps, mark

    def emit(self, node: NodeProto, output: str, shared: dict[str, Rows]) -> None:
        """`shared` holds the inputs that this graph has quantised already."""
        model, name, key = self.model, node.input[0], _matrix_of(node)
        if name not in shared:
            shared[name] = self._quantise(name)
        if key not in self._weights:
            file, scales = self.calibration.weights[key]
            self._weights[key] = model.constant(np.load(file)), self._number(-scales)
        (rows, steps, mark), (weights, columns) = shared[name], self._weights[key]
        alpha = self._number(attribute(node, "alpha", 1))
        zero = model.constant(self.calibration.inputs[name].zero, np.uint8)
        # The sums come negated, as `emit_addition` wants them.
        sums = model.own_op("MatMulIntegerToFloat", rows, weights, alpha, columns, zero)
        bias = node.input[2] if is_a(node, "Gemm") and len(node.input) > 2 else ""
        product = model.op("Mul", sums, model.op("Neg", steps), to_name="" if bias else output)
        self._negated[product] = model.op("Mul", sums, steps)
        if not bias or model.is_float_weight(bias):
            self._marks[output] = mark
        if bias:
            if (beta := attribute(node, "beta", 1)) != 1:
                bias = model.op("Mul", bias, self._number(beta))
            self.emit_addition(helper.make_node("Add", [product, bias], [output]))

    def pass_on_marks(self, node: NodeProto) -> None:
        """It spares the next product a sum."""
        marks = {self._marks.get(n) for n in node.input if n and not self.model.is_float_weight(n)}
        if len(marks) == 1 and (mark := marks.pop()) and is_elementwise(self.model, node):
            self._marks[node.output[0]] = mark

    def adds_to_a_product(self, node: NodeProto) -> bool:
        return is_a(node, "Add") and any(name in self._negated for name in node.input)

    def emit_addition(self, node: NodeProto) -> None:
        """As a subtraction, which gives the same bits.

        ONNX Runtime would fuse an Add into BiasGelu or SkipLayerNormalization, and on a CPU those
        take two to four times as long as their parts.
        """
        product, other = sorted(node.input, key=lambda name: name not in self._negated)
        self.model.op("Sub", other, self._negated[product], to_name=node.output[0])
        if self.model.is_float_weight(other):
            self._negated[node.output[0]] = self.model.op("Sub", self._negated[product], other)

"""Which layers go to int8, and which cause too much of the error for that."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import isfinite, prod

import convolutions
import numpy as np
import products
from editing import Array, Model, is_a
from observing import Extent, Workbench, extents
from onnx import NodeProto, TensorProto, helper

NEGLIGIBLE_PRODUCTS = 0.01
NEGLIGIBLE_CONVOLUTIONS = 0.03
WEIGHTY = ("MatMul", "Gemm", "Conv", "ConvTranspose", "LSTM", "GRU", "RNN", "Einsum", "Gather")


@dataclass
class Study:
    """Layers are known by the names of their outputs."""

    extents: dict[str, Extent]
    calibration: products.Calibration
    work: dict[str, float]
    """The multiplications of each layer that can be quantised."""
    left: dict[str, str]
    """Why the others cannot."""
    errors: dict[str, float] = field(default_factory=dict)


def _why_not(model: Model, node: NodeProto) -> str | None:
    if is_a(node, "Conv"):
        return convolutions.why_not(model, node)
    if is_a(node, "MatMul", "Gemm"):
        return products.why_not(model, node)
    return "a table gains no speed" if is_a(node, "Gather") else "it has no fast int8 form"


def _work(model: Model, node: NodeProto, output: Extent) -> float:
    if is_a(node, "Conv"):
        return output.elements * prod(model.weights[node.input[1]].dims[1:])
    return output.elements * products.depth_of(model, node)


def study(bench: Workbench) -> Study:
    model = bench.model()
    layers = [
        n for n in model.nodes() if is_a(n, *WEIGHTY) and any(map(model.is_float_weight, n.input))
    ]
    left = {node.output[0]: why for node in layers if (why := _why_not(model, node))}
    layers = [node for node in layers if node.output[0] not in left]
    convs = [node for node in layers if is_a(node, "Conv")]
    names = convolutions.values_to_measure(model, convs) | {node.output[0] for node in layers}
    seen = {name: e for name, e in extents(bench, names).items() if isfinite(e.high - e.low)}
    for node in convs:
        if node.input[0] not in seen or node.output[0] not in seen:
            left[node.output[0]] = "the inputs gave it no finite values to calibrate on"
    measured = {
        n.output[0]: _work(model, n, seen[n.output[0]]) for n in layers if n.output[0] in seen
    }
    total = sum(measured.values())

    little = "it does too little of the work to be worth its error"
    spared = {node.output[0] for node in convs}
    if sum(measured.get(name, 0) for name in spared) < NEGLIGIBLE_CONVOLUTIONS * total:
        left = dict.fromkeys(spared, little) | left
    smallest = sorted((cost, name) for name, cost in measured.items() if name not in spared)
    for cost, name in smallest:
        if sum(other for other, _ in smallest if other <= cost) < NEGLIGIBLE_PRODUCTS * total:
            left[name] = little

    layers = [node for node in layers if node.output[0] not in left]
    inputs = products.calibrate(bench, model, [n for n in layers if not is_a(n, "Conv")])
    work = {node.output[0]: measured.get(node.output[0], 0) for node in layers}
    return Study(seen, inputs, work, left)


def _distance(actual: list[Array], expected: list[Array]) -> float:
    total = 0.0
    for got, wanted in zip(actual, expected, strict=True):
        if not isinstance(wanted, np.ndarray) or wanted.dtype.kind not in "fiub":
            continue
        if got.shape != wanted.shape:
            total += 1
        elif wanted.dtype.kind != "f":
            total += np.count_nonzero(got != wanted) / max(wanted.size, 1)
        else:
            finite = np.isfinite(wanted)
            wanted = wanted[finite].astype(float)
            total += np.square(got[finite] - wanted).sum() / (np.square(wanted).sum() + 1e-30)
    return total if isfinite(total) else 1


def rank(bench: Workbench, found: Study, seconds: float) -> None:
    """Measures the error at the outputs with one layer at a time in int8."""
    model, numbers = bench.model(), {name: index for index, name in enumerate(found.work)}
    by_rows = products.Rewriter(model, found.calibration)
    by_ranges = convolutions.Rewriter(model, found.extents)
    switch = model.new_name()
    model.graph.input.append(helper.make_tensor_value_info(switch, TensorProto.INT64, []))

    def branch(emit: Callable[[str], object]) -> object:
        output = helper.make_tensor_value_info(model.new_name(), TensorProto.FLOAT, None)
        return helper.make_graph(model.emitted_by(partial(emit, output.name)), "g", [], [output])

    def as_it_is(node: NodeProto, output: str) -> None:
        node.output[0] = output
        model.emit(node)

    def make_switchable(node: NodeProto) -> None:
        if (name := node.output[0]) not in numbers:
            return model.emit(node)
        lossy = by_ranges.emit_alone if is_a(node, "Conv") else partial(by_rows.emit, shared={})
        model.op(
            "If",
            model.op("Equal", switch, model.constant(numbers[name], np.int64)),
            to_name=name,
            then_branch=branch(partial(lossy, node)),
            else_branch=branch(partial(as_it_is, node)),
        )

    model.rewrite(lambda: make_switchable)
    session, start = model.session(bench.custom_ops, is_exact=False), time.monotonic()
    found.errors = dict.fromkeys(numbers, 0.0)
    for done, case in enumerate(
        sorted(bench.cases, key=lambda c: sum(map(np.size, c.values()))), 1
    ):
        expected = session.run(None, case | {switch: np.array(-1, np.int64)})
        for name, number in numbers.items():
            actual = session.run(None, case | {switch: np.array(number, np.int64)})
            found.errors[name] += _distance(actual, expected)
        if (time.monotonic() - start) * (done + 1) / done > seconds:
            break


def write(model: Model, found: Study, error_share: float) -> tuple[set[str], dict[str, str]]:
    """Keeps the layers with the most error for their work in fp32, until that share is left."""
    chosen, left = set(found.work), dict(found.left)
    total = remaining = sum(found.errors.values())
    for name in sorted(found.errors, key=lambda n: -found.errors[n] / (found.work[n] + 1)):
        if remaining <= error_share * total or error_share >= 1:
            break
        remaining -= found.errors[name]
        chosen.remove(name)
        left[name] = "it causes too much of the error"
    by_rows = products.Rewriter(model, found.calibration)
    by_ranges = convolutions.Rewriter(model, found.extents)

    def replace(
        shared: dict[str, tuple[str, str]], rounded: dict[str, str], node: NodeProto
    ) -> None:
        if node.output[0] in chosen and not is_a(node, "Conv"):
            by_rows.emit(node, node.output[0], shared)
        elif by_rows.adds_to_a_product(node):
            by_rows.emit_addition(node)
        else:
            by_ranges.emit(node, chosen, rounded)

    model.rewrite(lambda: partial(replace, {}, {}))
    return chosen, left

"""Which layers go to int8."""

from collections.abc import Collection
from functools import partial
from math import isfinite, prod

import numpy as np
from onnx import NodeProto

from . import convolutions, layers, products, ranking
from .editing import Model, is_a
from .observing import Extent, Workbench, extent_probes, extents, observe
from .ranges import Ranges, ranks_to_measure, why_no_range
from .shortcuts import read_keys_in_place
from .undefined import keep_undefined

NEGLIGIBLE_PRODUCTS = 0.01
NEGLIGIBLE_CONVOLUTIONS = 0.03


def _why_not(model: Model, node: NodeProto) -> str | None:
    weights = filter(model.is_float_weight, node.input)
    if not is_a(node, "Conv", "MatMul", "Gemm"):
        return "a table gains no speed" if is_a(node, "Gather") else "it has no fast int8 form"
    if not all(np.isfinite(model.array(name)).all() and prod(model.dims(name)) for name in weights):
        return "its weights are empty or not finite"
    return (convolutions.why_not if is_a(node, "Conv") else products.why_not)(model, node)


def _work(model: Model, node: NodeProto, output: Extent) -> float:
    if is_a(node, "Conv"):
        return output.elements * prod(model.dims(node.input[1])[1:])
    return output.elements * products.depth_of(model, node)


def _negligible(work: dict[str, float], convs: set[str]) -> dict[str, str]:
    total, found = sum(work.values()), set()
    if sum(work.get(name, 0) for name in convs) < NEGLIGIBLE_CONVOLUTIONS * total:
        found |= convs
    costs = {name: cost for name, cost in work.items() if name not in convs}
    for name, cost in costs.items():
        if sum(other for other in costs.values() if other <= cost) < NEGLIGIBLE_PRODUCTS * total:
            found.add(name)
    return dict.fromkeys(found, "it does too little of the work to be worth its error")


class Study(ranking.Study):
    def learn(self, bench: Workbench) -> None:
        model, nodes = bench.model(), []
        for node in model.nodes():
            why = layers.why_foreign(model, node)
            if layers.is_layer(model, node) and any(map(model.is_float_weight, node.input)):
                why = _why_not(model, node)
                nodes += [] if why else [node]
            if why:
                self.left[node.output[0]] = why
        convs = [node for node in nodes if is_a(node, "Conv")]
        ranks = {node.output[0]: 0 for node in nodes} | ranks_to_measure(model, convs)
        probes = products.probes(bench, model, [node for node in nodes if not is_a(node, "Conv")])
        ends, samples = observe(bench, extent_probes(ranks), probes)
        seen = {name: e for name, e in extents(ends, ranks).items() if isfinite(e.peak)}
        exact = layers.positions(model, seen)
        for node in nodes:
            if (name := node.output[0]) in exact:
                self.left[name] = exact[name]
            elif is_a(node, "Conv") and (why := why_no_range(node, seen)):
                self.left[name] = why
        work = {
            n.output[0]: _work(model, n, seen[n.output[0]]) for n in nodes if n.output[0] in seen
        }
        self.left = _negligible(work, {node.output[0] for node in convs}) | self.left

        nodes = [node for node in nodes if node.output[0] not in self.left]
        self.work = {node.output[0]: work.get(node.output[0], 0) for node in nodes}
        self.ranges = Ranges(model, seen)
        self.products = products.calibrate(
            bench, model, [node for node in nodes if not is_a(node, "Conv")], samples
        )

    def lossy(self, model: Model) -> ranking.Lossy:
        by_rows = products.Rewriter(model, self.products).emit
        by_ranges = convolutions.Rewriter(model, self.ranges).emit_alone
        return lambda node, to: by_ranges(node, to) if is_a(node, "Conv") else by_rows(node, to, {})

    def write(self, model: Model, chosen: Collection[str]) -> None:
        # Convolutions alone stay in ONNX's own operators.
        if any(node.output[0] in chosen and not is_a(node, "Conv") for node in model.nodes()):
            read_keys_in_place(model)
        by_rows = products.Rewriter(model, self.products)
        by_rows.smooth_in_norms(chosen)
        by_ranges = convolutions.Rewriter(model, self.ranges)

        def replace(
            shared: dict[str, products.Rows], rounded: convolutions.Rounded, node: NodeProto
        ) -> None:
            by_rows.pass_on_marks(node)
            if node.output[0] in chosen and not is_a(node, "Conv"):
                by_rows.emit(node, node.output[0], shared)
            elif by_rows.adds_to_a_product(node):
                by_rows.emit_addition(node)
            else:
                by_ranges.emit(node, chosen, rounded)

        model.rewrite(lambda: partial(replace, {}, {}))
        keep_undefined(model, by_ranges.ranks)

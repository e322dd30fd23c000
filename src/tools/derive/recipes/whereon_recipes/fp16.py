"""Half precision, but for the nodes whose values it cannot hold."""

from collections.abc import Collection
from functools import partial
from math import prod

import numpy as np
import onnx
from onnx import NodeProto, TensorProto

from . import layers, limits, ranking
from .editing import Model, is_a, is_standard, subgraphs
from .observing import Extent, Workbench, extent_probes, extents, float_values, observe

NEED_FULL_PRECISION = {*layers.POSITIONS, "CastLike"} - {"Resize"}


def _places(model: Model, node: NodeProto, floats: set[str]) -> tuple[list[int], list[int]]:
    """The inputs and the outputs that can be fp16 together."""
    if not is_standard(node) or subgraphs(node) or is_a(node, *NEED_FULL_PRECISION):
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
    results = [i for i, formal in enumerate(outs) if formal.type_str in kinds and node.output[i]]
    # Another type of result may follow the input's all the same, as SplitToSequence's does.
    if not results and not is_a(node, "Shape", "Size"):
        return [], []
    return [i for i, f in enumerate(ins) if f.type_str in kinds and node.input[i]], results


class Study(ranking.Study):
    def learn(self, bench: Workbench) -> None:
        model, floats = bench.model(), float_values(bench)
        ranks = dict.fromkeys(floats, 0)
        seen = extents(observe(bench, extent_probes(ranks))[0], ranks)
        for name in filter(model.is_float_weight, model.weights):
            floats.add(name)
            seen[name] = Extent.of(model.array(name))
        learnt = layers.after_layers(model)
        exact = limits.beyond_fp16(model, seen) | layers.positions(model, seen)
        self.places: dict[str, tuple[list[int], list[int]]] = {}
        for node in model.nodes():
            name, (ins, outs) = node.output[0], _places(model, node, floats)
            values = [node.input[i] for i in ins] + [node.output[i] for i in outs]
            if why := layers.why_foreign(model, node):
                self.left[name] = why
            elif not ins or name not in learnt:  # sizes and masks never meet a layer
                continue
            elif not outs:
                self.places[name] = ins, outs
            elif not floats.issuperset(values):
                self.left[name] = "the types of its values are not known"
            elif not all(value in seen for value in values):
                self.left[name] = "no values of it were seen on these inputs"
            elif not all(seen[value].peak <= limits.LARGEST for value in values):
                self.left[name] = "it would overflow on these inputs"
            elif name in exact:
                self.left[name] = exact[name]
            else:
                self.places[name] = ins, outs
                if len(node.output) == len(outs) == 1:
                    weights = max(prod(model.dims(each)) for each in node.input)
                    self.work[name] = seen[name].elements * weights**0.5

    def lossy(self, model: Model) -> ranking.Lossy:
        # A CPU would widen the node itself, and leave the rounding out.
        def rounded(name: str, to_name: str = "") -> str:
            half = model.op("Cast", name, to=TensorProto.FLOAT16)
            return model.op("Cast", half, to_name=to_name, to=TensorProto.FLOAT)

        def emit(node: NodeProto, output: str) -> None:
            ins = self.places[node.output[0]][0]
            inputs = [rounded(name) if i in ins else name for i, name in enumerate(node.input)]
            rounded(model.copy(node, model.new_name(), inputs), output)

        return emit

    def write(self, model: Model, chosen: Collection[str]) -> None:
        weights: dict[str, str] = {}
        computed: set[str] = set()

        def half_of(name: str, halves: dict[str, str]) -> str:
            if name in model.weights:
                if name not in weights:
                    weights[name] = model.constant(model.array(name), np.float16)
                return weights[name]
            if name not in halves:
                halves[name] = model.op("Cast", name, to=TensorProto.FLOAT16)
            return halves[name]

        def replace(halves: dict[str, str], node: NodeProto) -> None:
            name = node.output[0]
            # Those with several results or none, as Split and Shape, go with their input.
            follows = name in self.places and name not in self.work
            is_ready = layers.is_layer(model, node) or not computed.isdisjoint(node.input)
            if name not in chosen and not (follows and is_ready):
                return model.emit(node)
            ins, outs = self.places[name]
            for index in ins:
                node.input[index] = half_of(node.input[index], halves)
            results = [node.output[index] for index in outs]
            for index, result in zip(outs, results, strict=True):
                node.output[index] = halves[result] = model.new_name()
            model.emit(node)
            computed.update(results)
            for result in results:
                model.op("Cast", halves[result], to_name=result, to=TensorProto.FLOAT)

        model.rewrite(lambda: partial(replace, {}))

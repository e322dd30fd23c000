"""Sees the values inside a model, in branches and loops too, as it runs on the user's inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from editing import Array, Model, is_a, subgraphs
from onnx import GraphProto, TensorProto, helper

Probe = Callable[[Model, str], str]
"""Emits the nodes that sum a value up in a float tensor of a fixed size."""


@dataclass
class Workbench:
    prepared: Path
    cases: list[dict[str, Array]]
    custom_ops: list[str]

    def model(self) -> Model:
        return Model(self.prepared)


@dataclass
class Extent:
    low: float
    high: float
    elements: float
    """In all of the cases together."""

    @property
    def peak(self) -> float:
        return max(-self.low, self.high)


def _extent(model: Model, value: str) -> str:
    parts = [model.op(each, value, keepdims=0) for each in ("ReduceMin", "ReduceMax")]
    parts.append(model.op("Cast", model.op("Size", value), to=TensorProto.FLOAT))
    return model.op("Concat", *(model.reshape(part, 1) for part in parts), axis=0)


def _expose(model: Model, graph: GraphProto, make: Callable[[], str]) -> None:
    graph.node.extend(model.emitted_by(lambda: model.reshape(make(), -1)))
    graph.output.append(
        helper.make_tensor_value_info(graph.node[-1].output[0], TensorProto.FLOAT, None)
    )


def _attach(
    model: Model, graph: GraphProto, probes: Mapping[str, Probe], in_loop: bool = False
) -> list[str]:
    """Adds an output for each probe that it can reach, and returns their values' names."""
    reached: list[str] = []
    for node in list(graph.node):
        # A loop's outputs must have one size, which a branch inside it would break.
        if not (is_a(node, "Loop") or (is_a(node, "If") and not in_loop)):
            continue
        bodies = subgraphs(node)
        for index, inner in enumerate(bodies):
            for name in _attach(model, inner, probes, in_loop or is_a(node, "Loop")):
                for other in bodies[:index] + bodies[index + 1 :]:
                    _expose(model, other, partial(model.constant, [], np.float32))
                node.output.append(model.new_name())
                _expose(model, graph, partial(str, node.output[-1]))
                reached.append(name)
    own = [value.name for value in graph.input] + [n for node in graph.node for n in node.output]
    for name in own:
        if name in probes:
            _expose(model, graph, partial(probes[name], model, name))
            reached.append(name)
    return reached


def observe(bench: Workbench, probes: Mapping[str, Probe]) -> dict[str, Array]:
    """All that each probe gave, end to end. Values that were never computed are left out."""
    model = bench.model()
    own = len(model.graph.output)
    names = _attach(model, model.graph, probes)
    if not names:
        return {}
    del model.graph.output[:own]
    session = model.session(bench.custom_ops, is_exact=True)
    runs = [session.run(None, case) for case in bench.cases]
    seen = zip(names, map(np.concatenate, zip(*runs, strict=True)), strict=True)
    return {name: values for name, values in seen if values.size}


def extents(bench: Workbench, names: set[str]) -> dict[str, Extent]:
    seen = observe(bench, dict.fromkeys(names, _extent))
    return {
        name: Extent(float(v[::3].min()), float(v[1::3].max()), float(v[2::3].sum()))
        for name, v in seen.items()
    }

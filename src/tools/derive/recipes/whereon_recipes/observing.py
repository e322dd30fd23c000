"""Sees the values inside a model, in branches and loops too, as it runs on the user's inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, TensorProto, helper

from .editing import Array, Model, graphs_in, is_a, is_standard, subgraphs

Probe = Callable[[Model, str], str]
"""Emits the nodes that sum a value up in a float tensor of a fixed size."""


@dataclass
class Workbench:
    prepared: Path
    cases: list[dict[str, Array]]
    custom_ops: Sequence[str]

    def model(self) -> Model:
        return Model(self.prepared)

    def smallest_first(self) -> list[dict[str, Array]]:
        return sorted(self.cases, key=lambda case: sum(map(np.size, case.values())))


@dataclass
class Extent:
    lows: Array
    highs: Array
    """Of each channel if there is a `rank`, or else of all."""
    elements: float
    """In all of the cases together."""
    rank: int = 0
    spread: float = 1
    """How many times larger it is in one case than in another, where it is not zero."""

    @staticmethod
    def of(array: Array) -> "Extent":
        return Extent(array.min(initial=0)[None], array.max(initial=0)[None], array.size)

    @property
    def peaks(self) -> Array:
        peaks: Array = np.maximum(-self.lows, self.highs)
        return peaks

    @property
    def peak(self) -> float:
        return float(self.peaks.max())


def _extent(rank: int, model: Model, value: str) -> str:
    """The number of channels, that of elements, and then the lows and the highs."""
    ends = [
        model.reduce(end, value, 0, *range(2, rank)) if rank else model.op(end, value)
        for end in ("ReduceMin", "ReduceMax")
    ]
    sizes = [model.op("Cast", model.op("Size", v), to=TensorProto.FLOAT) for v in (ends[0], value)]
    return model.op("Concat", *(model.reshape(part, -1) for part in sizes + ends), axis=0)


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


def observe(bench: Workbench, *kinds: Mapping[str, Probe]) -> list[dict[str, Array]]:
    """For each kind, all that each probe gave, end to end, unless its value was never computed."""
    model = bench.model()
    own = len(model.graph.output)
    found: list[dict[str, Array]] = [{} for _ in kinds]
    places = [
        (seen, name)
        for seen, probes in zip(found, kinds, strict=True)
        for name in _attach(model, model.graph, probes)
    ]
    if not places:
        return found
    del model.graph.output[:own]
    session = model.session(bench.custom_ops, is_exact=True)
    runs = [session.run(None, case) for case in bench.cases]
    for seen, name in reversed(places):
        if (values := np.concatenate([run.pop() for run in runs])).size:
            seen[name] = values
    return found


def extent_probes(ranks: Mapping[str, int]) -> dict[str, Probe]:
    """For each channel of the values whose rank is not given as 0."""
    return {name: partial(_extent, rank) for name, rank in ranks.items()}


def extents(observed: Mapping[str, Array], ranks: Mapping[str, int]) -> dict[str, Extent]:
    found = {}
    for name, seen in observed.items():
        channels = int(seen[0])
        width = 2 + 2 * channels
        if seen.size % width or (seen[::width] != channels).any():
            continue  # their number varies
        runs = seen.reshape(-1, width)
        if len(runs := runs[runs[:, 1] > 0]):
            peaks = np.abs(runs[:, 2:]).max(1).astype(float)
            peaks = peaks[np.isfinite(peaks) & (peaks > 0)]
            spread = peaks.max(initial=0) / peaks.min(initial=np.inf)
            lows, highs = np.hsplit(runs[:, 2:], 2)
            lows, highs = np.fmin.reduce(lows), np.fmax.reduce(highs)
            found[name] = Extent(lows, highs, float(runs[:, 1].sum()), ranks[name], spread)
    return found


def float_values(bench: Workbench) -> set[str]:
    """The fp32 tensors, as far as their types can be known."""
    model = bench.model()
    # ONNX does not know the types that a runtime's own operators give, so that is asked.
    if own := [n for node in model.graph.node if not is_standard(node) for n in node.output if n]:
        asked = bench.model()
        del asked.graph.output[:]
        asked.graph.output.extend(map(helper.make_empty_tensor_value_info, own))
        known = {value.name for value in (*model.graph.value_info, *model.graph.output)}
        for value in asked.session(bench.custom_ops, is_exact=True).get_outputs():
            if value.type == "tensor(float)" and value.name not in known:
                typed = helper.make_tensor_value_info(value.name, TensorProto.FLOAT, None)
                model.graph.value_info.append(typed)
    return {
        value.name
        for graph in graphs_in(onnx.shape_inference.infer_shapes(model.proto).graph)
        for value in (*graph.input, *graph.value_info, *graph.output)
        if value.type.tensor_type.elem_type == TensorProto.FLOAT
    }

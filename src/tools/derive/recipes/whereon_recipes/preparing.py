"""Brings an export into the plain form that the recipes expect."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import GraphProto, NodeProto

from .editing import Model, graphs_in, retain, session_options, subgraphs
from .observing import Workbench
from .shortcuts import finish_the_first_token_only

OLDEST_OPSET = 13
"""The first with a scale for each channel."""
CONSTANTS_SINCE_IR = 4
CASES_TO_COMPARE = 4
TOLERANCE = 0.01
RANDOM = ("Random", "Multinomial", "Bernoulli", "Dropout", "Sampling")


@dataclass
class Refusal(Exception):
    cause: str
    hint: str = f"export the model again, with opset {OLDEST_OPSET} or newer"


def _results(session: Any, bench: Workbench) -> Iterator[tuple[str, Any]]:
    """Of cases of all sizes."""
    cases, names = bench.smallest_first(), [output.name for output in session.get_outputs()]
    for case in cases[:: -(-len(cases) // CASES_TO_COMPARE)]:
        yield from zip(names, session.run(None, case), strict=True)


def _agree(actual: Any, expected: Any) -> bool:
    if not isinstance(expected, np.ndarray):
        return True
    if actual.shape != expected.shape or expected.dtype.kind != "f":
        return bool(np.array_equal(actual, expected))
    peak = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return bool(np.allclose(actual, expected, 0, TOLERANCE * peak, equal_nan=True))


def _simplify(source: Path, target: Path, bench: Workbench) -> tuple[Model, Any]:
    """Folds constants, transposed weights and batch norms, and moves the weights into a file.

    The session that did it comes back too.
    """
    options, weights = session_options(bench.custom_ops), target.with_suffix(".whereon-weights")
    weights.unlink(missing_ok=True)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, weights.name)
    options.add_session_config_entry("session.disable_prepacking", "1")
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    model = Model(target)
    model.gather(source.parent, weights)  # some runtimes leave those of subgraphs behind
    return model, session


def _make_names_unique(graph: GraphProto, seen: set[str], renamed: dict[str, str]) -> None:
    """Branches may use one name for different values."""
    renamed = dict(renamed)
    own = [value.name for value in (*graph.input, *graph.initializer)]
    for name in dict.fromkeys(own + [name for node in graph.node for name in node.output if name]):
        renamed[name] = f"{name}_{len(seen)}" if name in seen else name
        seen.add(renamed[name])
    for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        value.name = renamed.get(value.name, value.name)
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
        for inner in subgraphs(node):
            _make_names_unique(inner, seen, renamed)


def _raise_opset(model: Model) -> onnx.ModelProto:
    """The converter fails to replace a node whose result a subgraph uses, so none is used so."""
    inner = itertools.islice(graphs_in(model.graph), 1, None)
    used_inside = {name for graph in inner for node in graph.node for name in node.input if name}

    def insulate(node: NodeProto) -> None:
        if (name := node.output[0]) not in used_inside:
            return model.emit(node)
        node.output[0] = model.new_name()
        model.emit(node)
        model.op("Identity", node.output[0], to_name=name)

    model.rewrite(lambda: insulate)
    try:
        return onnx.version_converter.convert_version(model.proto, OLDEST_OPSET)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise Refusal(f"onnx cannot raise its opset {model.opset}: {error}") from error


def prepare(source: Path, bench: Workbench) -> None:
    first, fed = bench.prepared.with_name("first.onnx"), bench.cases[0]
    model, session = _simplify(source, first, bench)
    proto, opset = model.proto, model.opset
    # Some exporters list every weight as an input, which keeps a runtime from folding it.
    is_old = proto.ir_version < CONSTANTS_SINCE_IR
    frozen = {t.name for t in proto.graph.initializer if is_old or (t.dims and t.name not in fed)}
    inputs = len(proto.graph.input)
    retain(proto.graph.input, lambda value: value.name not in frozen)
    is_converted = len(proto.graph.input) < inputs or opset < OLDEST_OPSET
    is_edited = is_converted or any(map(subgraphs, model.nodes()))
    is_random = any(word in node.op_type for node in model.nodes() for word in RANDOM)
    expected = list(_results(session, bench)) if is_edited and not is_random else []
    del session
    if is_converted:
        proto.ir_version = max(proto.ir_version, 7)
        if opset < OLDEST_OPSET:
            proto = _raise_opset(model)
        first.write_bytes(proto.SerializeToString())
        model = _simplify(first, first.with_name("second.onnx"), bench)[0]
    domains = {"", *(node.domain for node in model.nodes())}
    retain(model.proto.opset_import, lambda each: each.domain in domains)
    _make_names_unique(model.graph, set(), {})
    finish_the_first_token_only(model)

    actual = _results(model.session(bench.custom_ops, is_exact=True), bench) if expected else []
    for (name, wanted), (_, value) in zip(expected, actual, strict=False):
        if not _agree(value, wanted):
            raise Refusal(f"its output '{name}' changes as its graph of opset {opset} is prepared")
    bench.prepared.write_bytes(model.proto.SerializeToString())

"""Brings an export into the plain form that the recipes expect."""

from collections.abc import Collection, Iterable
from pathlib import Path

import onnx
import onnxruntime
from editing import Model, graphs_in, retain, session_options, subgraphs
from onnx import GraphProto

OLDEST_OPSET = 13
"""The first with a scale for each channel."""
CONSTANTS_SINCE_IR = 4


def _simplify(source: Path, target: Path, custom_ops: Iterable[str]) -> None:
    """Folds constants, transposed weights and batch norms, and moves the weights into a file."""
    options = session_options(custom_ops)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, target.stem + ".bin")
    options.add_session_config_entry("session.disable_prepacking", "1")
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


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


def prepare(source: Path, target: Path, fed: Collection[str], custom_ops: Iterable[str]) -> None:
    first = target.with_name("first.onnx")
    _simplify(source, first, custom_ops)
    model = Model(first)
    proto = model.proto
    # Some exporters list every weight as an input, which keeps a runtime from folding it.
    is_old = proto.ir_version < CONSTANTS_SINCE_IR
    frozen = {t.name for t in proto.graph.initializer if is_old or (t.dims and t.name not in fed)}
    inputs = len(proto.graph.input)
    retain(proto.graph.input, lambda value: value.name not in frozen)
    if len(proto.graph.input) < inputs or model.opset < OLDEST_OPSET:
        proto.ir_version = max(proto.ir_version, 7)
        if model.opset < OLDEST_OPSET:
            proto = onnx.version_converter.convert_version(proto, OLDEST_OPSET)
        first.write_bytes(proto.SerializeToString())
        _simplify(first, target, custom_ops)
        proto = Model(target).proto
    domains = {"", *(node.domain for graph in graphs_in(proto.graph) for node in graph.node)}
    retain(proto.opset_import, lambda opset: opset.domain in domains)
    _make_names_unique(proto.graph, set(), {})
    target.write_bytes(proto.SerializeToString())

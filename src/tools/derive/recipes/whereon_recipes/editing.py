"""A model whose weights stay on disk while its graph is edited."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper
from onnx.external_data_helper import ExternalDataInfo

Array = np.ndarray[Any, Any]
LARGEST_PROTOBUF = 2_000_000_000
SMALL = 1024
"""Bytes of a weight that stays in the graph, where shape inference can read it."""


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def graphs_in(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from graphs_in(inner)


def attribute(node: NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)


def is_standard(node: NodeProto) -> bool:
    return node.domain in ("", "ai.onnx")


def is_a(node: NodeProto, *operators: str) -> bool:
    return node.op_type in operators and is_standard(node)


def retain(items: Any, wanted: Callable[[Any], bool]) -> None:
    for index in reversed(range(len(items))):
        if not wanted(items[index]):
            del items[index]


def _point_at(tensor: TensorProto, file: Path, data: bytes) -> None:
    with file.open("ab") as stream:
        stream.write(bytes(-stream.tell() % 64))
        place = {"location": file.name, "offset": stream.tell(), "length": len(data)}
        stream.write(data)
    del tensor.external_data[:]
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))


def _bytes_of(tensor: TensorProto, folder: Path) -> bytes:
    place = ExternalDataInfo(tensor)
    size = helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize * prod(tensor.dims)
    with (folder / place.location).open("rb") as stream:
        stream.seek(place.offset or 0)
        return bytes(stream.read(place.length or size))


class Model:
    def __init__(self, file: Path) -> None:
        self.folder = file.parent
        self.proto = onnx.load(file, load_external_data=False)
        self.graph = self.proto.graph
        self.opset = next(o.version for o in self.proto.opset_import if o.domain in ("", "ai.onnx"))
        fed = {value.name for graph in graphs_in(self.graph) for value in graph.input}
        self.weights = {
            tensor.name: tensor
            for graph in graphs_in(self.graph)
            for tensor in graph.initializer
            if tensor.name not in fed
        }
        self._added = self.folder / "added.bin"
        self._added.unlink(missing_ok=True)
        taken = {*self.weights, *(n for node in self.nodes() for n in (node.name, *node.output))}
        self._names = (n for n in map("whereon_{}".format, itertools.count()) if n not in taken)
        self._pending: list[NodeProto] = []

    def nodes(self) -> Iterator[NodeProto]:
        """Each after all that it uses, so an If comes after the nodes of its branches."""

        def of(graph: GraphProto) -> Iterator[NodeProto]:
            for node in graph.node:
                for inner in subgraphs(node):
                    yield from of(inner)
                yield node

        return of(self.graph)

    def _outside(self) -> list[TensorProto]:
        tensors = (tensor for graph in graphs_in(self.graph) for tensor in graph.initializer)
        return [tensor for tensor in tensors if tensor.data_location == TensorProto.EXTERNAL]

    def gather(self, origin: Path, file: Path) -> None:
        """Moves the weights that are still in the folder `origin` into `file`."""
        for tensor in self._outside():
            if ExternalDataInfo(tensor).location != file.name:
                _point_at(tensor, file, _bytes_of(tensor, origin))

    def dims(self, name: str) -> tuple[int, ...]:
        """Of a float weight. Anything else has none."""
        return tuple(self.weights[name].dims) if self.is_float_weight(name) else ()

    def is_float_weight(self, name: str) -> bool:
        return name in self.weights and self.weights[name].data_type == TensorProto.FLOAT

    def array(self, name: str) -> Array:
        """Of a float weight."""
        tensor = self.weights[name]
        if tensor.data_location != TensorProto.EXTERNAL:
            return numpy_helper.to_array(tensor)
        return np.frombuffer(_bytes_of(tensor, self.folder), np.float32).reshape(self.dims(name))

    def new_name(self) -> str:
        return next(self._names)

    def constant(self, value: Any, dtype: Any = None) -> str:
        array = np.asarray(value, dtype)
        tensor = self.graph.initializer.add(
            name=self.new_name(),
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        )
        if array.nbytes > SMALL:
            _point_at(tensor, self._added, array.tobytes())
        else:
            tensor.raw_data = array.tobytes()
        self.weights[tensor.name] = tensor
        return str(tensor.name)

    def op(self, operator: str, *inputs: str, to_name: str = "", **attributes: Any) -> str:
        """Emits a node, and returns its output."""
        output = to_name or self.new_name()
        self.emit(helper.make_node(operator, inputs, [output], self.new_name(), **attributes))
        return output

    def own_op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """One of ONNX Runtime's own."""
        if all(opset.domain != "com.microsoft" for opset in self.proto.opset_import):
            self.proto.opset_import.add(domain="com.microsoft", version=1)
        return self.op(operator, *inputs, domain="com.microsoft", **attributes)

    def copy(self, node: NodeProto, output: str, inputs: Iterable[str] = ()) -> str:
        """Emits the node with another output, and perhaps other inputs."""
        inputs = list(inputs or node.input)
        self.emit(helper.make_node(node.op_type, inputs, [output], self.new_name()))
        self._pending[-1].attribute.extend(node.attribute)
        return output

    def reduce(self, operator: str, value: str, *axes: int) -> str:
        if self.opset < 18 and operator != "ReduceSum":
            return self.op(operator, value, axes=axes)
        return self.op(operator, value, self.constant(axes, np.int64))

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.constant(shape, np.int64))

    def emit(self, node: NodeProto) -> None:
        self._pending.append(node)

    def emitted_by(self, action: Callable[[], object]) -> list[NodeProto]:
        outer, self._pending = self._pending, []
        action()
        nodes, self._pending = self._pending, outer
        return nodes

    def rewrite(
        self, start: Callable[[], Callable[[NodeProto], None]], graph: GraphProto | None = None
    ) -> None:
        """Replaces each node by what is emitted for it. `start` is called once for each graph."""
        graph = self.graph if graph is None else graph
        replace = start()

        def replace_all() -> None:
            for node in graph.node:
                for inner in subgraphs(node):
                    self.rewrite(start, inner)
                replace(node)

        nodes = GraphProto(node=self.emitted_by(replace_all)).node
        del graph.node[:]
        graph.node.extend(nodes)

    def prune(self) -> None:
        """Drops the nodes and weights that no output needs."""
        needed = {value.name for value in self.graph.input}

        def visit(graph: GraphProto) -> None:
            needed.update(value.name for value in graph.output)

            def is_needed(node: NodeProto) -> bool:
                if needed.isdisjoint(node.output):
                    return False
                needed.update(filter(None, node.input))
                for inner in subgraphs(node):
                    visit(inner)
                return True

            retain(graph.node, is_needed)
            retain(graph.initializer, lambda tensor: tensor.name in needed)
            retain(graph.value_info, lambda value: value.name in needed)

        visit(self.graph)

    def session(self, custom_ops: Iterable[str], is_exact: bool) -> Any:
        """One that holds no second copy of the weights. Unless `is_exact`, it is optimised."""
        self.prune()
        file = self.folder / "probe.onnx"
        file.write_bytes(self.proto.SerializeToString())
        options = session_options(custom_ops)
        options.add_session_config_entry("session.disable_prepacking", "1")
        levels = onnxruntime.GraphOptimizationLevel
        options.graph_optimization_level = (
            levels.ORT_DISABLE_ALL if is_exact else levels.ORT_ENABLE_EXTENDED
        )
        return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])

    def save(self, file: Path) -> None:
        """In one file, or with FILE.data beside it where protobuf cannot hold the weights."""
        self.prune()
        outside = self._outside()
        size = sum(int(e.value) for t in outside for e in t.external_data if e.key == "length")
        is_large = size + self.proto.ByteSize() > LARGEST_PROTOBUF
        for tensor in outside:
            data = _bytes_of(tensor, self.folder)
            if is_large:
                _point_at(tensor, file.with_name(file.name + ".data"), data)
            else:
                tensor.raw_data = data
                tensor.ClearField("data_location")
                del tensor.external_data[:]
        file.write_bytes(self.proto.SerializeToString())


def session_options(custom_ops: Iterable[str]) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    for library in custom_ops:
        options.register_custom_ops_library(library)
    return options

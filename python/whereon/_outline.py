"""A model's inputs, outputs and metadata as a session of onnxruntime's, without its weights.

While another backend computes, this answers the application's questions with onnxruntime's own
objects, and bad inputs with its own exceptions.
"""

from typing import Any

from ._package import WithoutFallback, copy_of, has_own_threads, native, package

# In the order of their numbers in onnx.proto, as are the field numbers below.
_TYPES = (
    "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64 "
    "complex64 complex128 bfloat16 float8e4m3fn"
)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, *parts: bytes | str | int) -> bytes:
    if isinstance(parts[0], int):
        return _varint(number << 3) + _varint(parts[0] % 2**64)
    body = b"".join(part if isinstance(part, bytes) else str(part).encode() for part in parts)
    return _varint(number << 3 | 2) + _varint(len(body)) + body


def _type_number(value: Any) -> int:
    return _TYPES.split().index(value.type.removeprefix("tensor(").removesuffix(")"))


def _declaration(number: int, value: Any) -> bytes:
    sizes = [
        _field(1, b"" if size is None else _field(1 if isinstance(size, int) else 2, size))
        for size in value.shape
    ]
    shape = _field(2, *sizes) if sizes else b""  # a scalar and an unknown rank look alike
    tensor = _field(1, _field(1, _type_number(value)), shape)
    return _field(number, _field(1, value.name), _field(2, tensor))


def _node(op: str, inputs: list[str], output: str, attribute: bytes = b"") -> bytes:
    names = [*(_field(1, name) for name in inputs), _field(2, output)]
    return _field(1, *names, _field(4, op), attribute and _field(5, attribute))


def _cast(source: str, output: str, number: int) -> bytes:
    return _node("Cast", [source], output, _field(1, "to") + _field(3, number) + _field(20, 2))


def _model_like(session: Any) -> bytes:
    """Its outputs come from a tensor of unknown shape, so that they keep the declared ones."""
    inputs = [*session.get_inputs(), *session.get_overridable_initializers()]
    made = {output.name: _type_number(output) for output in session.get_outputs()}
    for each in inputs:
        made.pop(each.name, None)
    one, true, sizes, unknown = (f"whereon's outline {number}" for number in range(4))
    about = session.get_modelmeta()
    graph = [
        _node("Constant", [], one, _field(1, "value_ints") + _field(8, 1) + _field(20, 7)),
        _cast(one, true, _TYPES.split().index("bool")),
        _node("Compress", [one, true], sizes),
        _node("Reshape", [one, sizes], unknown),
        *(_cast(unknown, name, number) for name, number in made.items()),
        _field(2, about.graph_name),
        _field(10, about.graph_description),
        *(_declaration(11, each) for each in inputs),
        *(_declaration(12, each) for each in session.get_outputs()),
    ]
    entries = about.custom_metadata_map.items()
    return b"".join(
        [
            _field(1, 9),
            _field(2, about.producer_name),
            _field(4, about.domain),
            _field(5, about.version),
            _field(6, about.description),
            _field(7, *graph),
            _field(8, _field(2, 19)),
            *(_field(14, _field(1, key), _field(2, value)) for key, value in entries),
        ]
    )


def _idle_session(model: str | bytes, options: Any) -> Any:
    options.intra_op_num_threads = int(has_own_threads(options))
    options.execution_mode = package.ExecutionMode.ORT_SEQUENTIAL
    options.log_severity_level = 4
    options.add_session_config_entry("session.disable_prepacking", "1")
    return WithoutFallback(model, options, ["CPUExecutionProvider"])


class Outline:
    def __init__(self, model: str | bytes, options: Any) -> None:
        """Loads the whole model for a moment: onnxruntime works out the outputs' shapes."""
        whole = _idle_session(model, copy_of(options))
        required = len(whole.get_inputs())
        plain = package.SessionOptions()
        plain.graph_optimization_level = package.GraphOptimizationLevel.ORT_DISABLE_ALL
        if not has_own_threads(options):
            plain.use_per_session_threads = False
        self.session = _idle_session(_model_like(whole), plain)
        inputs = self.session.get_inputs()
        self.session._inputs_meta = inputs[:required]
        self.session._overridable_initializers = inputs[required:]
        self.session._sess_options = copy_of(options)
        self._stopping = package.RunOptions()
        self._stopping.terminate = True
        self._stopping.log_severity_level = 4

    def check(self, output_names: Any, input_feed: Any) -> None:
        """Raises what onnxruntime raises before it starts to compute."""
        try:
            self.session.run(output_names, input_feed, self._stopping)
        except native.Fail as error:
            if "terminate flag" not in str(error):
                raise

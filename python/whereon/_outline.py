"""A model's inputs, outputs and metadata as a session of onnxruntime's, without its weights.

While another backend computes, this answers the application's questions with onnxruntime's own
objects, and bad inputs with its own exceptions.
"""

import json
from typing import Any

from . import _core
from ._package import WithoutFallback, copy_of, has_own_threads, native, package

# In the order of their numbers in onnx.proto.
_TYPES = (
    "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64 "
    "complex64 complex128 bfloat16 float8e4m3fn"
)
_ABOUT = "graph_name graph_description producer_name domain version description custom_metadata_map"


def _declaration(value: Any) -> tuple[str, int, list[Any]]:
    number = _TYPES.split().index(value.type.removeprefix("tensor(").removesuffix(")"))
    return value.name, number, value.shape


def _model_like(session: Any) -> bytes:
    about = session.get_modelmeta()
    facts = {name: getattr(about, name) for name in _ABOUT.split()}
    inputs = [*session.get_inputs(), *session.get_overridable_initializers()]
    facts["inputs"] = [_declaration(each) for each in inputs]
    facts["outputs"] = [_declaration(each) for each in session.get_outputs()]
    return _core.outline_model(json.dumps(facts))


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

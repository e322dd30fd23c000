"""Programs that need a process of their own, or that chance would not come upon."""

import json

import onnx
import pytest
from harness import BUILD, MINILM
from models import linear, parse
from pair import RUNTIMES, Pair

pytestmark = pytest.mark.suite("default", "parity")
OPEN = "session = ort.InferenceSession(path('conv.onnx'), options)"
RUN = "session.run(None, feeds(session))"
ANSWERS = [
    f"session.get_{name}()"
    for name in ("inputs", "outputs", "overridable_initializers", "modelmeta", "providers")
]


def agreed(tmp_path, runtime, program, *flags, **env):
    """What the last statement gave, on both sides."""
    with Pair(tmp_path, RUNTIMES[runtime] | env, *flags) as pair:
        seen = pair.agreed_on(program)[-1]
    assert "value" in seen, seen
    return seen["value"]


@pytest.mark.parametrize(
    "variable",
    [
        "ORT_INTRA_OP_NUM_THREADS",
        "ORT_INTER_OP_NUM_THREADS",
        "ORT_DISABLE_FLASH_ATTENTION",
        "ORT_LOAD_CONFIG_FROM_MODEL",
    ],
)
def test_the_runtimes_variables(tmp_path, runtime, variable):
    assert agreed(tmp_path, runtime, [OPEN, *ANSWERS, RUN], **{variable: "1"})


@pytest.mark.parametrize("value", ["0", "1"])
def test_options_stored_in_the_model(tmp_path, runtime, value):
    model = linear()
    stored = {"graph_optimization_level": 1, "intra_op_num_threads": 3, "execution_mode": 1}
    onnx.helper.set_model_props(model, {"ort_config": json.dumps({"session_options": stored})})
    onnx.save(model, tmp_path / "m.onnx")
    program = [
        "options.intra_op_num_threads = 5",
        "session = ort.InferenceSession('../m.onnx', options)",
        RUN,
        "[(used := session.get_session_options()).intra_op_num_threads, used.execution_mode, "
        "used.graph_optimization_level]",
    ]
    used = agreed(tmp_path, runtime, program, ORT_LOAD_CONFIG_FROM_MODEL=value)
    assert used[0] == {"0": "5", "1": "3"}[value]


def test_a_pool_of_threads_that_sessions_share(tmp_path):
    program = [
        "ort.set_global_thread_pool_sizes(2, 1)",
        "options.use_per_session_threads = False",
        OPEN,
        RUN,
    ]
    assert agreed(tmp_path, "newest", program)


def test_a_seed(tmp_path, runtime):
    onnx.save(
        parse("g (float[4] x) => (float[4] y) {y = RandomNormalLike(x)}"), tmp_path / "m.onnx"
    )
    assert agreed(
        tmp_path,
        runtime,
        ["ort.set_seed(7)", "session = ort.InferenceSession('../m.onnx')", RUN, RUN],
    )


def test_a_plugin_that_the_application_registers(tmp_path):
    plugin = str(BUILD / "fakes/libtest_plugin.so")
    program = [
        f"ort.register_execution_provider_library('mine', {plugin!r})",
        "session = ort.InferenceSession(path('relu.onnx'), providers=['TestExecutionProvider'])",
        "session.get_providers()",
        "options.add_provider_for_devices(ort.get_ep_devices()[-1:], {})",
        "session = ort.InferenceSession(path('relu.onnx'), options)",
        RUN,
        "session.get_providers()",
    ]
    assert agreed(tmp_path, "newest", program)[0] == "'TestExecutionProvider'"


def test_the_assignment_of_nodes_when_it_is_asked_for(tmp_path):
    program = [
        OPEN,  # which fills the cache
        "options.add_session_config_entry('session.record_ep_graph_assignment_info', '1')",
        OPEN,
        "[node.op_type for each in session.get_provider_graph_assignment_info() "
        "for node in each.get_nodes()]",
    ]
    assert "'Conv'" in agreed(tmp_path, "newest", program, "--cache", "write")


def test_a_real_model_from_the_cache(tmp_path, runtime):
    opening = f"session = ort.InferenceSession({str(MINILM / 'onnx/model.onnx')!r})"
    program = [opening, opening, *ANSWERS, "session._model_path", RUN]
    flags = "--cache", "write", "--report", tmp_path / "r.json"
    assert agreed(tmp_path, runtime, program, *flags)
    assert json.loads((tmp_path / "r.json").read_text())[-1]["cache"]["status"] == "hit"


def test_quantisation(tmp_path, runtime):
    program = [
        "from onnxruntime import quantization as q",
        "session = ort.InferenceSession(path('conv.onnx'))",
        "class Reader(q.CalibrationDataReader):\n"
        " def __init__(self): self.left = [feeds(session)] * 2\n"
        " def get_next(self): return self.left.pop() if self.left else None",
        "q.quant_pre_process(path('conv.onnx'), 'pre.onnx', skip_symbolic_shape=True)",
        "q.quantize_dynamic('pre.onnx', 'dynamic.onnx', weight_type=q.QuantType.QUInt8)",
        "q.quantize_static('pre.onnx', 'qdq.onnx', Reader())",
        "q.quantize_static('pre.onnx', 'entropy.onnx', Reader(), q.QuantFormat.QOperator, "
        "activation_type=q.QuantType.QUInt8, calibrate_method=q.CalibrationMethod.Entropy)",
        "[(pathlib.Path(name).read_bytes(), ort.InferenceSession(name).run(None, feeds(session))) "
        "for name in ('pre.onnx', 'dynamic.onnx', 'qdq.onnx', 'entropy.onnx')]",
    ]
    assert len(agreed(tmp_path, runtime, program, "--cache", "write")) == 4

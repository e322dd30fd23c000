"""Each row of the manual's table of differences is true, and each difference has its row."""

import re

import pytest
from harness import ROOT
from pair import Pair

pytestmark = pytest.mark.suite("default", "parity")
OPEN = "session = ort.InferenceSession(path('linear.onnx'), options{})"
# How a row begins, and a program whose last statement shows the difference.
DIFFERENCES = {
    "A provider in your list is not available": [OPEN.format(", ['CUDAExecutionProvider']")],
    "A provider in your list does not exist": [OPEN.format(", ['Nope']")],
    "Your list has a provider after": [
        OPEN.format(", ort.get_available_providers()[::-1]"),
        "session.get_providers()",
    ],
    "You give providers both in a list": [
        "options.add_provider('CPUExecutionProvider', {})",
        OPEN.format(", ['CPUExecutionProvider']"),
    ],
    "`set_providers` fails": [
        OPEN.format(""),
        "session.set_providers(['Nope'])",
        "session.get_inputs()",
    ],
    "You call `set_providers`": [
        "options.optimized_model_filepath = 'saved.onnx'; options.log_severity_level = 3",
        OPEN.format(
            ", disabled_optimizers=['MatMulAddFusion', 'NchwcTransformer', 'ConvActivationFusion']"
        ).replace("linear", "conv"),
        "session.set_providers()",
        "len(pathlib.Path('saved.onnx').read_bytes())",
    ],
    "You read `get_session_options()`": [
        OPEN.format(""),
        "session.get_session_options().intra_op_num_threads",
    ],
    "You call `get_provider_graph_assignment_info()`": [
        OPEN.format(""),
        "session.get_provider_graph_assignment_info()",
    ],
    "The path is a folder": ["ort.InferenceSession(path('hub')).get_inputs()"],
    "The model's weights lie outside": [
        "os.symlink(path('external.data'), 'external.data')",
        "pathlib.Path('m.onnx').write_bytes(data('external.onnx'))",
        "ort.InferenceSession('m.onnx')",
    ],
    "The file's name does not match": [
        "pathlib.Path('renamed.onnx').write_bytes(data('linear.ort'))",
        "ort.InferenceSession('renamed.onnx').get_inputs()",
    ],
    "You set `session.set_denormal_as_zero`": [
        "options.add_session_config_entry('session.set_denormal_as_zero', '1')",
        "ort.InferenceSession(path('relu.onnx')) and None",
        "session = ort.InferenceSession(path('pair.onnx'), options)",
        "session.run(None, dict.fromkeys('ab', np.full(1, 1e-40, 'f4')))",
    ],
    "You pickle or copy": [OPEN.format(""), "copy.deepcopy(session).get_inputs()"],
}
# Other tests have these: they need a fork, an accelerator or an older runtime.
ELSEWHERE = ("whereon has a warning", "A run fails on", "You fork", "You set `session.model_ext")


@pytest.mark.parametrize("row", DIFFERENCES)
def test_it_differs(tmp_path, row):
    with Pair(tmp_path, {}) as pair:
        plain, launched = pair.observe(DIFFERENCES[row])
    assert plain[-1] != launched[-1]
    assert "raises" not in launched[-1] or "raises" in plain[-1]


def test_the_table_has_these_rows():
    section = (ROOT / "docs/python.md").read_text().split("### Differences from onnxruntime")[1]
    rows = re.findall(r"^\| (.*?) \|", section.split("\n#")[0], re.MULTILINE)[1:]
    starts = [*DIFFERENCES, *ELSEWHERE]
    assert sorted(start for row in rows for start in starts if row.startswith(start)) == sorted(
        starts
    )
    assert len(rows) == len(starts)

"""Each row of the manual's table of differences is true, and each change of behaviour has one."""

import json
import re

import pytest
from harness import ROOT
from pair import Pair

pytestmark = pytest.mark.suite("default", "parity")
OPEN = "session = ort.InferenceSession(path('linear.onnx'), options{})"
INPUTS = """"value": [{"name": "'x'\""""
NOTHING = '{"value": "None"}'
# How a row begins, what onnxruntime and whereon show, and a program whose last statement shows it.
DIFFERENCES = {
    "A provider in your list is not available": (
        "is not in available provider names",
        NOTHING,
        [OPEN.format(", ['CUDAExecutionProvider']")],
    ),
    "A provider in your list does not exist": ("EP Error", NOTHING, [OPEN.format(", ['Nope']")]),
    "Your list has a provider after": (
        """["'CPUExecutionProvider'", "'Azure""",
        """["'AzureExecutionProvider'", "'CPU""",
        [OPEN.format(", ort.get_available_providers()[::-1]"), "session.get_providers()"],
    ),
    "You give providers both in a list": (
        "already been configured with providers",
        NOTHING,
        [
            "options.add_provider('CPUExecutionProvider', {})",
            OPEN.format(", ['CPUExecutionProvider']"),
        ],
    ),
    "`set_providers` fails": (
        NOTHING,
        INPUTS,
        [OPEN.format(""), "session.set_providers(['Nope'])", "session.get_inputs()"],
    ),
    "You call `set_providers`": (
        '"False"',
        '"True"',
        [
            "options.optimized_model_filepath = 'saved.onnx'; options.log_severity_level = 3",
            OPEN.format(
                ", disabled_optimizers=['NchwcTransformer', 'ConvActivationFusion']"
            ).replace("linear", "conv"),
            "before = pathlib.Path('saved.onnx').stat().st_size; session.set_providers()",
            "pathlib.Path('saved.onnx').stat().st_size == before",
        ],
    ),
    "You read `get_session_options()`": (
        '"False"',
        '"True"',
        [OPEN.format(""), "session.get_session_options().intra_op_num_threads > 0"],
    ),
    "You call `get_provider_graph_assignment_info()`": (
        '"raises": "Fail"',
        """"ep_name": "'CPUExecutionProvider'""",
        [OPEN.format(""), "session.get_provider_graph_assignment_info()"],
    ),
    "The path is a folder": (
        '"raises": "InvalidProtobuf"',
        INPUTS,
        ["ort.InferenceSession(path('hub')).get_inputs()"],
    ),
    "The model's weights lie outside": (
        '"raises": "Fail"',
        '"raises": "UntrustedModelError"',
        [
            "os.symlink(path('external.data'), 'external.data')",
            "pathlib.Path('m.onnx').write_bytes(data('external.onnx'))",
            "ort.InferenceSession('m.onnx')",
        ],
    ),
    "The file's name does not match": (
        '"raises": "InvalidProtobuf"',
        INPUTS,
        [
            "pathlib.Path('renamed.onnx').write_bytes(data('linear.ort'))",
            "ort.InferenceSession('renamed.onnx').get_inputs()",
        ],
    ),
    "You set `session.set_denormal_as_zero`": (
        '"False"',
        '"True"',
        [
            "options.add_session_config_entry('session.set_denormal_as_zero', '1')",
            "ort.InferenceSession(path('relu.onnx')) and None",
            "session = ort.InferenceSession(path('pair.onnx'), options)",
            "session.run(None, dict.fromkeys('ab', np.full(1, 1e-40, 'f4')))[0].item() == 0",
        ],
    ),
    "You pickle or copy": (
        '"raises": "TypeError"',
        INPUTS,
        [OPEN.format(""), "copy.deepcopy(session).get_inputs()"],
    ),
}
# Other tests have these: they need a fork, an accelerator or an older runtime.
ELSEWHERE = (
    "A run fails on",
    "You fork",
    "You press Ctrl-C",
    "You set `session.model_ext",
)
# These change only what is logged or shown, so the manual has a sentence for them and no row.
WITHOUT_A_ROW = (
    "A provider in your list is not available",
    "You give providers both in a list",
    "You read `get_session_options()`",
    "You call `get_provider_graph_assignment_info()`",
)


@pytest.mark.parametrize("row", DIFFERENCES)
def test_each_side_does_what_the_row_says(tmp_path, row):
    theirs, ours, program = DIFFERENCES[row]
    with Pair(tmp_path, {}) as pair:
        plain, launched = (
            json.dumps({key: seen for key, seen in side[-1].items() if seen})
            for side in pair.observe(program)
        )
    assert (theirs in plain, ours in plain) == (True, False), plain
    assert (theirs in launched, ours in launched) == (False, True), launched


def test_the_table_has_these_rows():
    section = (ROOT / "docs/unchanged.md").read_text().split("### Differences from onnxruntime")[1]
    rows = re.findall(r"^\| (.*?) \|", section.split("\n#")[0], re.MULTILINE)[1:]
    starts = [start for start in (*DIFFERENCES, *ELSEWHERE) if start not in WITHOUT_A_ROW]
    assert sorted(start for row in rows for start in starts if row.startswith(start)) == sorted(
        starts
    )
    assert len(rows) == len(starts)

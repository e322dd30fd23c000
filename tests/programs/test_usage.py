"""What a launcher and inspect say of where the time goes."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness import MINILM, MODELS

pytestmark = pytest.mark.suite("default")
PYTHON = Path(sys.executable)
TEXTS = f"""
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession({str(MINILM / "onnx/model.onnx")!r})
for rows, tokens in [(10, 200), (12, 250), (8, 250)]:
    mask = np.zeros((rows, tokens), "i8")
    mask[:, : tokens // 5] = 1
    session.run(None, dict(input_ids=mask, attention_mask=mask, token_type_ids=mask * 0))
"""


def steps(text):
    return re.findall(r"^ {13}(\S.*)$", text, re.M)


def test_a_step_can_be_pasted_and_is_then_no_longer_named(whereon):
    (whereon.folder / "my app.py").write_text(TEXTS)
    said = whereon("exec --record calls --", PYTHON, Path("my app.py")).stderr
    assert re.search(r"model.onnx +3 runs .* \d+% +input_ids\[8-12,200-250\] +80% padding", said)
    shares = [int(each) for each in re.findall(r"s +(\d+)%", said)]
    assert (len(shares), "outside the models" in said) == (3, True)
    assert 98 <= sum(shares) <= 102
    assert f"recorded   3 runs of 1 model, in {whereon.folder / 'calls'}" in said
    assert "80% of the tokens were padding" in said
    assert len(steps(said)) <= 3

    step = shlex.split(next(each for each in steps(said) if "--batching trim" in each))
    again = subprocess.run([whereon.program, *step[1:]], cwd=whereon.folder, capture_output=True)
    assert (again.returncode, b"--batching trim -- " in again.stderr) == (0, False)
    assert b"were padding" not in again.stderr

    (model,) = whereon.json("inspect calls")["models"]
    assert (model["cases"], model["padding"]) == (6, pytest.approx(0.8))
    assert model["shapes"]["input_ids"] == [[8, 250], [10, 200], [12, 250]]
    assert model["digest"] == whereon.json("run --random", MINILM)["model"]["digest"]
    shown = whereon("inspect calls").stdout
    assert "input_ids[8-12,200-250]" in shown
    assert steps(shown) == ["whereon exec --batching trim -- PROGRAM"]


def test_a_report_file_replaces_all_of_the_summary_but_the_steps(whereon):
    (whereon.folder / "app.py").write_text(TEXTS)
    said = whereon("exec --report r.json", PYTHON, "app.py").stderr
    assert f"whereon exec --report r.json --batching trim -- {PYTHON} app.py" in steps(said)
    assert ("nodes on cpu" in said, "outside the models" in said) == (False, False)


def test_a_step_does_not_repeat_a_secret(whereon):
    (whereon.folder / "app.py").write_text(TEXTS)
    said = whereon("exec", PYTHON, "app.py --api-key hunter2").stderr
    assert ("whereon exec --batching trim -- PROGRAM" in said, "hunter2" in said) == (True, False)


@pytest.mark.parametrize("launcher", [["-m", "whereon"], []], ids=["python", "exec"])
def test_nothing_is_advised_where_nothing_would_help(whereon, launcher):
    (whereon.folder / "app.py").write_text(f"""
import onnxruntime, time
onnxruntime.InferenceSession({str(MODELS / "relu.onnx")!r}).run(None, {{"x": [2.0]}})
time.sleep(0.3)""")
    command = [PYTHON, *launcher] if launcher else [whereon.program, "exec", PYTHON]
    said = subprocess.run([*command, "app.py"], cwd=whereon.folder, capture_output=True, text=True)
    assert re.search(r"relu.onnx +1 run ", said.stderr)
    assert "next" not in said.stderr

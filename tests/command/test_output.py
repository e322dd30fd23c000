"""What the command prints. After a wanted change, UPDATE_SNAPSHOTS=1 rewrites snapshots/."""

import os
import pty
import re
import shutil
from pathlib import Path

import onnx
import pytest
from harness import HOSTS, MODELS
from models import linear

SNAPSHOTS = Path(__file__).parent / "snapshots"
CASES = {
    "help": "--help",
    "run-help": "run --help",
    "version": "--version",
    "doctor-help": "doctor --help",
    "run": "run linear.onnx --random --providers dml,cuda,cpu --policy ort_defaults",
    "run-json": "run linear.onnx --random --providers trt,cuda,cpu --intra-threads 2 --json",
    "inspect": "inspect linear.onnx",
    "info": "info --providers trt,cuda,cpu --policy ort_defaults",
    "plan": "plan --host container.json --providers trt,dml,cuda:1,cpu --option trt.fp16=true",
    "unavailable": "run linear.onnx --random --device tensorrt",
    "no-input": "run linear.onnx",
    "unknown-command": "rnu linear.onnx",
    "unknown-flag": "run linear.onnx --intra-thread 2",
    "no-model": "run --json",
    "no-command": "",
}


def without_the_machine(text, fake):
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    text = text.replace(str(fake.library), "RUNTIME").replace(str(fake.folder), "FOLDER")
    text = text.replace(cpu[1], "CPU") if cpu else text
    text = re.sub(r"w2-[0-9a-f-]+", "FINGERPRINT", text).replace(os.uname().machine, "ARCH")
    return re.sub(r"(?m)(cuda|CPU) {2,}(?=\d)", r"\1  ", text)


@pytest.mark.parametrize("case", CASES)
def test_snapshot(fake, tmp_path, case):
    shutil.copy(MODELS / "linear.onnx", tmp_path)
    shutil.copy(HOSTS / "container.json", tmp_path)
    result = fake.set(providers="CUDA", cpu_ops="Relu", version="1.30.0")(CASES[case])
    text = f"$ whereon {CASES[case]}\n{result.stdout}--- exit {result.returncode}\n{result.stderr}"
    text = without_the_machine(text, fake)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / f"{case}.txt").write_text(text)
    assert text == (SNAPSHOTS / f"{case}.txt").read_text()


@pytest.mark.parametrize(
    ("env", "coloured"), [({}, True), ({"NO_COLOR": 1}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_on_a_terminal(whereon, env, coloured):
    ours, theirs = pty.openpty()
    whereon("plan", env=env, stdout=theirs)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


def test_names_from_a_model_stay_text(whereon, tmp_path):
    model = linear()
    name = model.graph.output[0].name = model.graph.node[-1].output[0] = 'y\x1b[2J"\n'
    onnx.save(model, tmp_path / "m.onnx")
    assert whereon.json("run m.onnx --random")["outputs"][0]["name"] == name
    for command in ("inspect m.onnx", "run m.onnx --random", "run m.onnx --random --only z"):
        result = whereon(command)
        assert "\x1b" not in result.stdout + result.stderr
        assert 'y\\u001b[2J"' in result.stdout + result.stderr

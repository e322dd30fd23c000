"""Runs and writes that are cut short, and programs that end with their sessions alive."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import MODELS, Command, runtime, wait_for


def test_a_time_limit(whereon, fake):
    endless = ("run", MODELS / "endless.onnx", "-i /dev/stdin --time-limit 50ms")
    inputs = json.dumps({"x": [1], "turns": 2**62})
    assert "time limit of 0.05 s" in whereon.error(6, *endless, input=inputs)
    assert "time limit" in fake.set(hang=1).refusal(6, "relu.onnx", "--time-limit 50ms")
    assert whereon.run("relu.onnx", "--time-limit 1m")["outputs"]


def is_writing_into(folder, process):
    try:
        return any(
            Path(os.readlink(handle)).parent == folder and handle.stat().st_size
            for handle in Path(f"/proc/{process.pid}/fd").iterdir()
        )
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_interrupted_write_leaves_the_earlier_output_and_nothing_else(whereon, tmp_path, ending):
    (tmp_path / "y.json").write_text("earlier")
    command = [
        whereon.program,
        "run",
        MODELS / "relu.onnx",
        "--random",
        "--dim=n=20000000",
        "-oy.json",
    ]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=whereon.environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: is_writing_into(tmp_path, process), process)
        process.send_signal(ending)
    assert process.returncode == -ending
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("y.json", "earlier")]


def test_a_closed_pipe(whereon, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = whereon("run", MODELS / "relu.onnx", "--random -o y.json", stdout=writer)
    os.close(writer)
    assert (result.returncode, "Broken pipe" in result.stderr) == (7, True)
    assert list(json.loads((tmp_path / "y.json").read_text())) == ["y"]


def test_a_replaced_output_keeps_its_link_and_its_permissions(whereon, tmp_path):
    (tmp_path / "real.json").touch(0o600)
    (tmp_path / "y.json").symlink_to("real.json")
    whereon.run("relu.onnx", "-o y.json")
    assert (tmp_path / "real.json").stat().st_mode & 0o777 == 0o600
    assert "y" in json.loads((tmp_path / "real.json").read_text())


@pytest.mark.suite("default")
@pytest.mark.parametrize("state", ["", "busy"])
@pytest.mark.parametrize(
    ("section", "version"),
    [("-1.20", "1.20"), ("-1.22", "1.22"), ("-openvino", "1.24"), ("-1.27", "1.27"), ("", "1.32")],
)
def test_a_clean_exit_with_sessions_alive(build, tmp_path, section, version, state):
    program = Command(build / "bin/leaves_sessions", tmp_path)
    result = program(
        MODELS / "conv.onnx", state, env={"ORT_DYLIB_PATH": runtime("onnxruntime" + section)}
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["ort"]["version_string"].startswith(version)

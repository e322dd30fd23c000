"""What whereon does not do: use the network or the working directory, or obey a model's names."""

import json
import shutil
import subprocess
import sys
from collections import UserString

import numpy as np
import onnx
import pytest
from harness import MINILM, Command
from models import parse

# The kernel counts every attempt to reach an address, by whichever library or call. The loopback
# device of a new namespace is down, so the control is an attempt that has nowhere to go either.
COUNT_ATTEMPTS = """
import socket, subprocess, sys

def attempts():
    names, values = open("/proc/net/snmp").read().splitlines()[:2]
    counts = dict(zip(names.split(), values.split()))
    v6 = subprocess.getoutput("grep -s Ip6OutNoRoutes /proc/net/snmp6").split() or [0]
    return int(counts["OutNoRoutes"]) + int(counts["OutRequests"]) + int(v6[-1])

assert len(open("/proc/net/route").readlines()) <= 1
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
made = attempts()
socket.socket().connect_ex(("127.0.0.1", 9))
print(made, attempts() > made)
"""
ALONE = ["--user", "--map-root-user", "--net"]


@pytest.mark.suite("default")
@pytest.mark.parametrize("interface", ["command", "python"])
def test_a_run_opens_no_connection(whereon, tmp_path, interface):
    if not shutil.which("unshare") or subprocess.run(["unshare", *ALONE, "true"]).returncode:
        pytest.skip("this user cannot make a network namespace")
    (tmp_path / "count.py").write_text(COUNT_ATTEMPTS)
    (tmp_path / "app.py").write_text(f"import whereon; whereon.InferenceSession({str(MINILM)!r})")
    run = (
        (whereon.program, "run", MINILM, "--random")
        if interface == "command"
        else (sys.executable, "app.py")
    )
    # Neither variable that silences a runtime is given: it is for whereon to switch telemetry off.
    result = Command("unshare", tmp_path)(
        *ALONE,
        sys.executable,
        "count.py",
        *run,
        env={"CI": None, "ORT_DISABLE_TELEMETRY": None, "PATH": "/usr/bin:/bin"},
    )
    assert result.stdout.split() == ["0", "True"], result.stderr


def test_nothing_is_taken_from_the_working_directory(whereon, build, tmp_path):
    libraries = [
        "onnxruntime.so",
        "onnxruntime.so.1",
        "onnxruntime_providers_shared.so",
        "tract.so",
        "whereon_candle.so",
        "cuda.so.1",
        "vulkan.so.1",
        "z.so.1",
        "stdc++.so.6",
    ]
    for folder in (
        tmp_path,
        tmp_path / "whereon",
        tmp_path / "lib/whereon",
        tmp_path / "lib/python3/site-packages/onnxruntime/capi",
    ):
        folder.mkdir(parents=True, exist_ok=True)
        for name in libraries:
            (folder / f"lib{name}").symlink_to(build / "fakes/libbroken_runtime.so")
    for name in ("whereon.toml", ".whereon.toml", "whereon.json", "pyproject.toml", ".env"):
        (tmp_path / name).write_text("not settings")
    env = {
        "FAKE_BROKEN": "crashes",
        "VIRTUAL_ENV": ".",
        "CONDA_PREFIX": "",
        "CUDA_HOME": ".",
        "HOME": ".",
        "XDG_CACHE_HOME": ".",
    }
    findings = whereon.doctor(env=env)
    assert (findings["rejected_libraries"], findings["request_works"]) == ([], True)
    assert "crash" not in json.dumps(findings)
    assert whereon.run("relu.onnx", "--cache write", env=env)["cache"]["status"] == "off"


@pytest.mark.parametrize(
    "name",
    [
        "/layer.0/Add_output_0",
        "../up",
        "a=b:0",
        "C:\\x",
        "dir/",
        "é 日本.npy",
        "\x1b[2J\x9b1m\u202e\n<b>",
    ],
)
def test_any_tensor_name(whereon, tmp_path, name):
    model = parse("g (float[n] x) => (float[n] y) {y = Neg(x)}")
    for value, uses, text in (
        (model.graph.input[0], model.graph.node[0].input, name),
        (model.graph.output[0], model.graph.node[0].output, name + "'"),
    ):
        value.name = uses[0] = text
    onnx.save(model, tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.float32([1]))
    np.savez(tmp_path / "x.npz", **{name: np.float32([1])})
    printed = whereon("run m.onnx -o y.npz --json -i", UserString(f"{name}=x.npy")).stdout
    assert np.load(tmp_path / "y.npz")[name + "'"] == [-1]
    printed += whereon("run m.onnx -i x.npz -o y.json").stdout + whereon("run m.onnx").stderr
    assert json.loads((tmp_path / "y.json").read_text()) == {name + "'": [-1]}
    assert not set(printed + (tmp_path / "y.json").read_text()) & set("\x1b\x9b\u202e")

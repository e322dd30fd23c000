"""The openvino backend in fp32. unit/conformance_test.cpp has what all backends share."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from harness import BUILD, MINILM, MODELS, ROOT, environment_with, reasons, runtime, warnings
from models import parse

pytestmark = pytest.mark.suite("default")
ON = "--backend openvino"


def test_minilm_in_fp32_and_then_from_the_cache(whereon, tmp_path):
    first = whereon.matching_the_cpu(MINILM, ON, "--cache write")
    assert (first["ort"], first["openvino"]["provisioning"]) == (None, "bundled")
    assert first["openvino"]["version"] in (ROOT / "docs/limits.md").read_text()
    assert (first["numerics"]["compute"], first["settings"]["precision"]) == ("fp32", None)
    assert first["placement"]["cpu"]["ops"]["FullyConnected"] == 36
    again = whereon.json("run", MINILM, "-i", MINILM / "sentence.json", "-o again.npz", ON)
    assert (first["cache"]["status"], again["cache"]["status"]) == ("miss", "hit")
    for field in ("fingerprint", "placement", "numerics", "diagnostics"):
        assert again[field] == first[field]
    (cached,), (compiled,) = (np.load(tmp_path / f).values() for f in ("again.npz", "out.npz"))
    np.testing.assert_array_equal(cached, compiled)


def test_a_damaged_compiled_model_is_made_again(whereon, tmp_path):
    whereon.run("conv.onnx", ON, "--cache write")
    (blob,) = tmp_path.rglob("model.blob")
    blob.chmod(0o600)
    blob.write_bytes(bytes(blob.stat().st_size))
    assert warnings(whereon.matching_the_cpu("conv.onnx", ON)) == ["cache_damaged"]
    assert whereon.run("conv.onnx", ON)["cache"]["status"] == "hit"


def test_it_is_found_in_pip_and_in_conda(whereon, tmp_path):
    (tmp_path / "bin").mkdir()
    whereon.program = shutil.copy(whereon.program, tmp_path / "bin")
    assert 'pip install "whereon[openvino]"' in whereon.refusal(3, "relu.onnx", ON)
    package = BUILD / "deps/openvino/openvino"
    report = whereon.run("relu.onnx", ON, env=environment_with(tmp_path, package))
    assert "site-packages/openvino/libs" in report["openvino"]["library"]
    (tmp_path / "conda").mkdir()
    (tmp_path / "conda/lib").symlink_to(package / "libs")
    report = whereon.run("relu.onnx", ON, env={"CONDA_PREFIX": tmp_path / "conda"})
    assert "conda/lib" in report["openvino"]["library"]


@pytest.mark.parametrize(
    ("flags", "mask", "decided_by"),
    [
        ("--intra-threads 1", False, "setting"),
        ("--workers 1024", False, "workers"),
        ("", True, "affinity"),
    ],
)
def test_threads(whereon, flags, mask, decided_by):
    one_cpu = {min(os.sched_getaffinity(0))}
    enter = (lambda: os.sched_setaffinity(0, one_cpu)) if mask else None
    settings = whereon.run("conv.onnx", ON, flags, preexec_fn=enter)["settings"]
    assert (settings["intra_threads"], settings["threads_decided_by"]) == (1, decided_by)


def test_devices(machine):
    report = machine.run("conv.onnx", ON, "--device openvino")
    assert (list(report["placement"]), report["providers"][0]["device"]["kind"]) == (
        ["openvino"],
        "cpu",
    )
    machine.add_gpu("intel")  # which OpenVINO does not find
    assert machine.json("plan", ON)["chain"][0]["options"] == {"device_type": "GPU"}
    assert "Level Zero" in machine.refusal(3, "conv.onnx", ON, "--device openvino:7")
    report = machine.run("conv.onnx", ON, "--device gpu --option openvino.device_type=GPU.7")
    assert (reasons(report), list(report["placement"])) == ({"openvino": "no_device"}, ["cpu"])
    automatic = "--device openvino --option openvino.device_type=AUTO"
    assert "must be CPU, GPU" in machine.refusal(3, "conv.onnx", ON, automatic)


@pytest.mark.parametrize(
    ("graph", "why"),
    [
        ("g (float[2] x) => (float[2] y) {d = Cast<to=11>(x) y = Cast<to=1>(d)}", "float64"),
        (
            """g (float[1,1,4,4] x) => (float[1,1,2,2] y) <float[4] s = {1, 1, 0.5, 0.5}>
            {y = Resize<mode="linear", antialias=1>(x, , s)}""",
            "Resize with antialias=1",
        ),
    ],
)
def test_a_model_that_it_would_get_wrong_is_refused(whereon, tmp_path, graph, why):
    onnx.save(parse(graph, '"": 18'), tmp_path / "model.onnx")
    assert why in whereon.refusal(4, tmp_path / "model.onnx", ON)


def test_inputs_that_it_would_get_wrong_are_refused(whereon, tmp_path):
    onnx.save(parse("g (int64[n] x) => (int64[n] y) {y = Neg(x)}"), tmp_path / "neg.onnx")
    (tmp_path / "x.json").write_text(json.dumps({"x": [2**31]}))
    assert "32 bits" in whereon.error(6, "run neg.onnx -i x.json", ON)


def test_a_limit_on_its_instructions_changes_the_fingerprint(whereon):
    limited = whereon.run("conv.onnx", ON, env={"ONEDNN_MAX_CPU_ISA": "SSE41"})
    assert limited["fingerprint"] != whereon.run("conv.onnx", ON)["fingerprint"]


def test_verify_and_tune(whereon):
    result = whereon.json("verify", MODELS / "conv.onnx", ON, "--dim batch=1,5")
    assert (result["passed"], result["reference"]["backend"]) == (True, "ort")
    whereon.json("tune", MODELS / "conv.onnx", ON, "--dim batch=1 --for memory --intra-threads 1")
    assert whereon.run("conv.onnx", ON)["profile"]["aim"] == "memory"
    assert whereon.run("conv.onnx")["profile"] is None


def test_the_providers_options_mean_the_same(whereon):
    def run(*options):
        flags = [f"--option 'openvino.{each}'" for each in options]
        return whereon.run("conv.onnx", ON, "--device openvino --intra-threads 2", *flags)

    report = run("num_of_threads=1", "precision=accuracy", "enable_qdq_optimizer=true")
    assert (report["settings"]["intra_threads"], report["numerics"]["compute"]) == (1, "fp32")
    assert any("enable_qdq_optimizer" in each["message"] for each in report["diagnostics"])
    config = json.dumps({"CPU": {"INFERENCE_NUM_THREADS": 1}, "GPU": {"GPU_ONLY": "YES"}})
    assert run(f"load_config={config}")["settings"]["intra_threads"] == 1


@pytest.mark.parametrize("quota", [1, 2])
def test_its_streams_fit_the_cpu_quota(machine, quota):
    machine.write("proc/self/cgroup", "0::/\n")
    machine.write("proc/self/mountinfo", "1 1 0:1 / /cg rw - cgroup2 cgroup2 rw\n")
    machine.write("cg/cpu.max", f"{quota}00000 100000")
    said = machine("run", MODELS / "conv.onnx", ON, "--random --intra-threads 1 --verbose").stderr
    assert f"OpenVINO has {min(quota, len(os.sched_getaffinity(0)))} stream" in said


def test_its_options_reach_the_cpu(whereon):
    flags = (ON, "--device cpu --option openvino.CPU_RUNTIME_CACHE_CAPACITY=7")
    report = whereon.run("conv.onnx", *flags)
    assert report["settings"]["session_options"] == {"openvino.CPU_RUNTIME_CACHE_CAPACITY": "7"}
    assert warnings(report) == []
    assert "NO_SUCH" in whereon.refusal(
        4, "conv.onnx", ON, "--device cpu --option openvino.no_such=1"
    )


SIGNALS = """
import ctypes, faulthandler, itertools, signal, sys, threading, whereon
libc = ctypes.CDLL(None)

def handling():
    stack, actions = ctypes.create_string_buffer(24), []
    libc.sigaltstack(None, stack)
    for number in range(1, 32):
        libc.sigaction(number, None, action := ctypes.create_string_buffer(256))
        actions.append(action.raw[:8])
    return stack.raw, actions

def open_and_close(order):
    before, sessions = handling(), []
    for _ in order:
        sessions.append(whereon.Session(sys.argv[1], backend=sys.argv[2], device=sys.argv[3]))
        assert handling() == before
    for index in order:
        sessions[index].close()
        sessions[index] = None
        assert handling() == before
    print("kept")

open_and_close([0, 1])
faulthandler.enable()  # which has a stack of its own
open_and_close([1, 0, 2])
(thread := threading.Thread(target=open_and_close, args=[[0, 1]])).start()
thread.join()
signal.signal(signal.SIGINT, lambda *_: print("handled"))
signal.raise_signal(signal.SIGINT)
"""


@pytest.mark.parametrize(
    ("backend", "device"),
    [("openvino", "cpu"), ("openvino", "openvino"), ("tract", "cpu"), ("ort", "openvino")],
)
def test_no_runtime_changes_the_handling_of_signals(backend, device):
    env = os.environ | ({"WHEREON_ORT_LIBRARY": str(runtime("onnxruntime-openvino"))})
    command = [sys.executable, "-c", SIGNALS, MODELS / "conv.onnx", backend, device]
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert result.stdout.split() == ["kept"] * 3 + ["handled"], result.stderr

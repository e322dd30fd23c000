"""What must hold on every platform, through its own files, processes and libraries."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest
from harness import MINILM, MODELS, PLATFORMS, finding, warnings

pytestmark = pytest.mark.suite(*PLATFORMS)


def test_the_librarys_tests(program, request):
    left_out = "OnAccelerator.*:Soak.*"
    if request.config.option.suite == "arm64":  # qemu aborts when a forked child starts a thread
        left_out += ":Fork.AChildLoadsAgain*"
    result = program("whereon_tests")(f"--gtest_brief=1 --gtest_filter=-{left_out}")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "PASSED" in result.stdout
    assert "SKIPPED" not in result.stdout


def test_a_real_model(whereon, target, tmp_path):
    report = whereon.json("run", MINILM, "-i", MINILM / "sentence.json", "-o y.npy --device cpu")
    assert (report["os"], report["arch"]) == (target.os, target.arch)
    assert (report["ort"]["provisioning"], list(report["placement"])) == ("bundled", ["cpu"])
    inputs = json.loads((MINILM / "sentence.json").read_text())
    reference = onnxruntime.InferenceSession(
        MINILM / "onnx/model.onnx", providers=["CPUExecutionProvider"]
    )
    (expected,) = reference.run(None, {name: np.int64(ids) for name, ids in inputs.items()})
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, atol=1e-4)


def test_the_host(whereon, target, tmp_path):
    whereon.json("info --save-host host.json")
    cpus = json.loads((tmp_path / "host.json").read_text("utf-8"))["cpus"]
    features = set(cpus["instruction_set"])
    assert ("asimd" in features, "avx2" in features) == (
        target.arch == "aarch64",
        target.arch == "x86_64",
    )
    assert 1 <= cpus["physical"] <= cpus["logical"]


def test_paths_in_any_script_and_the_cache(whereon, tmp_path):
    folder = tmp_path / "модель 模型 🙂"
    folder.mkdir()
    for name in ("external.onnx", "external.data"):
        shutil.copy(MODELS / name, folder)
    np.savez_compressed(folder / "ü.npz", x=np.ones((1, 4), np.float32))
    flags = ("-i", folder / "ü.npz", "-o", folder / "é.npz", "--device cpu --cache write")
    reports = [
        whereon.json("run", folder, *flags, env={"WHEREON_CACHE_DIR": folder / "缓存"})
        for _ in range(2)
    ]
    assert [(r["cache"]["status"], warnings(r)) for r in reports] == [("miss", []), ("hit", [])]
    assert folder.name in reports[0]["model"]["path"]
    assert np.load(folder / "é.npz")["y"][0, 0] == pytest.approx(18 / 7)
    assert len(whereon.json("cache clear --cache-dir", folder / "缓存")["entries"]) == 1
    assert sorted(file.name for file in folder.iterdir()) == [
        "external.data",
        "external.onnx",
        "é.npz",
        "ü.npz",
        "缓存",
    ]


@pytest.mark.parametrize(
    ("fault", "reason"), [("", None), ("crash", "crashed"), ("hang", "timed_out")]
)
def test_the_doctors_children(whereon, target, fault, reason):
    plugin = target.build / "fakes" / target.library("test_plugin")
    limit = "20s" if fault == "hang" else "5m"
    findings = whereon.doctor(
        "--plugin", plugin, "--time-limit", limit, env={"PLUGIN_FAULT": fault}
    )
    assert finding(findings, "test")["reason"] == reason
    assert finding(findings, "cpu")["works"]


def test_measuring(whereon):
    (row, _) = whereon.json(
        "bench", MODELS / "conv.onnx", "--dim batch=1 --seconds 0.2 --device cpu"
    )["rows"]
    assert row["runs"] > 0
    assert row["peak_bytes"] > 1e6


@pytest.mark.parametrize("state", ["", "busy"])
def test_a_clean_exit_of_a_program_on_the_shared_library(program, state):
    result = program("leaves_sessions")(MODELS / "conv.onnx", state, env={"WHEREON_DEVICE": "cpu"})
    assert (result.returncode, json.loads(result.stdout)["active"]) == (0, ["cpu"])

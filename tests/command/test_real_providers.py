"""Real accelerator code without a GPU: WebGPU on a software driver, OpenVINO on the CPU."""

import json
from pathlib import Path

import pytest
from harness import (
    BUILD,
    MINILM,
    Command,
    environment_with,
    finding,
    reasons,
    runtime,
    vulkan,
    warnings,
)

pytestmark = pytest.mark.suite("default")  # their leaks at exit are not ours to check
PLUGINS = BUILD / "deps/plugins"
HEAVY = [(MINILM, "MatMul"), ("conv.onnx", "Conv")]


@pytest.fixture(params=["built in", "plugin"])
def webgpu(request, tmp_path):
    if request.param == "built in":
        return vulkan() | {"ORT_DYLIB_PATH": runtime("onnxruntime-node")}
    installed = environment_with(tmp_path, PLUGINS / "onnxruntime_ep_webgpu")
    return vulkan() | installed | {"ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": 1}


@pytest.mark.parametrize(("model", "heavy"), HEAVY, ids=["minilm", "conv"])
def test_webgpu_matches_the_cpu(whereon, webgpu, model, heavy):
    report = whereon.matching_the_cpu(model, "--device webgpu", env=webgpu)
    assert heavy in report["placement"]["webgpu"]["ops"]
    assert heavy not in report["placement"].get("cpu", {"ops": {}})["ops"]
    device = report["providers"][0]["device"]
    assert (device["name"][:8], device["kind"], device["software"]) == ("llvmpipe", "cpu", True)
    assert warnings(report) == []


def test_webgpu_without_the_cpu(whereon, webgpu):
    assert list(whereon.run("linear.onnx", "--providers webgpu", env=webgpu)["placement"]) == [
        "webgpu"
    ]
    assert "Det ×1" in whereon.refusal(3, "branch.onnx", "--providers webgpu", env=webgpu)


def test_tensors_stay_on_the_webgpu_device(build, tmp_path, webgpu):
    tests = Command(build / "bin/whereon_tests", tmp_path)
    result = tests("--gtest_filter=OnAccelerator.*", env=webgpu | {"WHEREON_DEVICE": "webgpu"})
    assert "[  PASSED  ] 2 tests" in result.stdout, result.stdout + result.stderr
    assert result.returncode == 0


@pytest.mark.parametrize(("model", "heavy"), HEAVY, ids=["minilm", "conv"])
def test_openvino_matches_the_cpu(whereon, model, heavy):
    flags = (
        "--device openvino --option openvino.precision=FP32 --ort-library",
        runtime("onnxruntime-openvino"),
    )
    report = whereon.matching_the_cpu(model, *flags)
    assert list(report["placement"]) == ["openvino"]
    assert heavy in report["placement"]["openvino"]["ops"]
    assert report["providers"][0]["device"]["kind"] == "cpu"
    assert report["ort"]["version"] == "1.24.1"  # the one build with rel-X.Y.Z in its build info


def test_the_installed_openvino_plugin_is_found(whereon, tmp_path):
    env = environment_with(tmp_path, PLUGINS / "onnxruntime_ep_openvino")
    flags = "--providers openvino,cpu --option openvino.device_type=CPU"
    report = whereon.matching_the_cpu("conv.onnx", flags, tolerance=1e-2, env=env)
    if "GenuineIntel" in Path("/proc/cpuinfo").read_text():
        assert "Conv" in report["placement"]["openvino"]["ops"]
    else:  # it takes Intel's processors only
        assert list(report["placement"]) == ["cpu"]
        assert reasons(report) == {"openvino": "no_device"}
        assert "openvino_plugin.so finds no device" in report["providers"][0]["detail"]


@pytest.mark.parametrize("device", ["auto", "gpu"])
def test_neither_passes_for_a_gpu(machine, webgpu, device):
    machine.add_gpu("intel")  # so that both are detected, and tried
    report = machine.run("conv.onnx", "--device", device, env=webgpu)
    assert (reasons(report)["webgpu"], list(report["placement"])) == ("no_device", ["cpu"])
    if "ORT_DYLIB_PATH" in webgpu:
        report = machine.run(
            "conv.onnx", "--device", device, "--ort-library", runtime("onnxruntime-openvino")
        )
        assert (reasons(report)["openvino"], list(report["placement"])) == ("no_device", ["cpu"])


def test_the_gpu_build_without_a_gpu(machine):
    env = {"ORT_DYLIB_PATH": runtime("onnxruntime-gpu")}
    error = machine.refusal(3, "conv.onnx", "--device cuda", env=env)
    for said in (
        "missing_library",
        "libcublasLt.so.13",
        "libcuda.so.1",
        "nvidia-cudnn-cu13",
        "no NVIDIA accelerator",
    ):
        assert said in error
    report = machine.run("hub", "--device gpu", env=env)
    assert reasons(report) == {"tensorrt": "missing_library", "cuda": "missing_library"}
    assert (warnings(report), report["precision"]) == (["fell_back_to_cpu"], "fp32")
    assert "tensorrt-cu13-libs" in report["providers"][0]["hint"]
    assert warnings(machine.run("hub", env=env)) == []


def test_the_doctor_checks_real_providers(whereon):
    env = vulkan() | {"ORT_DYLIB_PATH": runtime("onnxruntime-node")}
    findings = whereon.doctor(MINILM, "--device webgpu", env=env)
    assert finding(findings, "webgpu")["nodes"] > 100
    assert 0 < finding(findings, "webgpu")["difference"] < 1e-4
    assert finding(findings, "cuda")["reason"] == "missing_library"
    assert [path.name for path in whereon.folder.iterdir()] == []  # its home too


@pytest.mark.parametrize("section", ["onnxruntime-1.20", "onnxruntime-1.22"])
def test_placement_from_an_older_runtimes_log(whereon, section):
    result = whereon(
        "run",
        BUILD / "test-models/branch.onnx",
        "--random --json --device cpu --ort-library",
        runtime(section),
    )
    assert json.loads(result.stdout)["placement"] == {"cpu": {"nodes": 5, "ops": None}}
    assert result.stderr == ""


def test_an_older_runtime_with_an_accelerator(whereon):
    flags = ("--ort-library", runtime("onnxruntime-openvino-1.22"))
    placement = whereon.matching_the_cpu(
        "determinant.onnx", "--device openvino", *flags, tolerance=1e-2
    )["placement"]
    assert placement == {
        "openvino": {"nodes": 1, "ops": None, "pieces": 1},
        "cpu": {"nodes": 1, "ops": {"Det": 1}},
    }
    assert "Det ×1" in whereon.refusal(3, "determinant.onnx", "--providers openvino", *flags)


@pytest.mark.parametrize("section", ["onnxruntime-1.20", "onnxruntime-1.22", "onnxruntime-1.27"])
def test_the_table_stands_in_for_older_runtimes(build, tmp_path, section):
    tests = Command(build / "bin/whereon_tests", tmp_path)
    result = tests("--gtest_filter=Table.OnAnyVersion*", env={"ORT_DYLIB_PATH": runtime(section)})
    assert ("[  PASSED  ] 1 test" in result.stdout, result.stderr) == (True, ""), result.stdout

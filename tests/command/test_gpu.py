"""make test-gpu: the checks for a real NVIDIA GPU, with CUDA from pip and nothing on the path."""

import pytest
from harness import BUILD, MINILM, Command, environment_with, finding, reasons, runtime

pytestmark = pytest.mark.suite("gpu")


@pytest.fixture
def cuda(tmp_path):
    installed = environment_with(tmp_path, BUILD / "deps/nvidia/nvidia")
    return installed | {"ORT_DYLIB_PATH": runtime("onnxruntime-gpu")}


@pytest.mark.parametrize(("model", "heavy"), [(MINILM, "MatMul"), ("conv.onnx", "Conv")])
def test_cuda_matches_the_cpu(whereon, cuda, model, heavy):
    report = whereon.matching_the_cpu(model, "--device cuda --option cuda.use_tf32=false", env=cuda)
    assert heavy in report["placement"]["cuda"]["ops"]
    device = report["providers"][0]["device"]
    assert (device["kind"], device["software"], device["tf32"]) == ("gpu", False, False)
    assert device["name"]
    assert "CUDA 13" in device["driver"]
    assert any("site-packages/nvidia" in path for path in device["libraries"])


def test_auto_takes_the_gpu_with_fp16_weights(whereon, cuda):
    report = whereon.matching_the_cpu("hub", tolerance=1e-2, env=cuda)
    assert (next(iter(report["placement"])), report["precision"]) == (report["active"][0], "fp16")
    assert "cuda" in report["active"]


def test_a_hidden_gpu(whereon, cuda):
    report = whereon.run("hub", "--providers cuda,cpu", env=cuda | {"CUDA_VISIBLE_DEVICES": ""})
    assert (reasons(report), report["precision"]) == ({"cuda": "no_device"}, "fp32")


def test_the_doctor(whereon, cuda):
    assert finding(whereon.doctor("--device cuda", env=cuda), "cuda")["nodes"] > 0


def test_tensors_stay_on_the_gpu(build, tmp_path, cuda):
    tests = Command(build / "bin/whereon_tests", tmp_path)
    result = tests("--gtest_filter=OnAccelerator.*", env=cuda | {"WHEREON_DEVICE": "cuda"})
    assert "[  PASSED  ] 2 tests" in result.stdout, result.stdout + result.stderr

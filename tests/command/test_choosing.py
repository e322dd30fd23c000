"""Walking the chain, and the precision that follows from where it ends."""

import shutil

import numpy as np
import pytest
from harness import MODELS, reasons, runtime, warnings
from models import WEIGHTS

FAULTS = [
    ({"providers": ""}, "not_in_runtime"),
    ({"fail": "register:CUDA", "words": "Failed to load shared library"}, "missing_library"),
    ({"fail": "register:CUDA", "words": "no CUDA-capable device is detected"}, "no_device"),
    ({"fail": "register:CUDA"}, "registration_failed"),
    ({"fail": "load:CUDA"}, "load_failed"),
    ({"cpu_ops": "*"}, "no_nodes"),
    ({"fail": "run:CUDA"}, "run_failed"),
]


@pytest.mark.parametrize(("fault", "reason"), FAULTS)
@pytest.mark.parametrize(
    "flags",
    [
        "--providers cuda,cpu",
        "--device cuda --fallback lenient",
        "--providers cuda --fallback lenient",
    ],
)
def test_a_skipped_accelerator_has_its_reason_and_a_warning(fake, flags, fault, reason):
    report = fake.set(**fault).run("hub", flags)
    assert (reasons(report), warnings(report)) == ({"cuda": reason}, ["provider_skipped"])
    assert report["active"] == list(report["placement"]) == ["cpu"]
    assert fault.get("words", "") in report["providers"][0]["detail"]
    assert (report["precision"], report["model"]["path"]) == (
        "fp32",
        str(MODELS / "hub/onnx/model.onnx"),
    )


@pytest.mark.parametrize(("fault", "reason"), FAULTS[:-1])
@pytest.mark.parametrize("flags", ["--device cuda", "--providers cuda"])
def test_a_required_accelerator_is_an_error(fake, flags, fault, reason):
    assert reason in fake.set(**fault).refusal(3, "linear.onnx", flags)
    assert fake.calls("Run") == []


def test_a_required_accelerator_that_fails_its_run(fake):
    assert "failed on cuda" in fake.set(fail="run:CUDA").refusal(6, "linear.onnx", "--device cuda")


def test_none_left_lists_each_reason(fake):
    error = fake.set(providers="CUDA", fail="load:CUDA").refusal(
        3, "linear.onnx", "--providers dml,trt,cuda"
    )
    for said in (
        "directml (unsupported_platform)",
        "tensorrt (not_in_runtime)",
        "cuda (load_failed)",
    ):
        assert said in error
    assert "TensorrtExecutionProvider" in error
    assert "onnxruntime-gpu" in error


@pytest.mark.parametrize(
    ("flags", "fail", "active"),
    [
        ("--device gpu", "", "tensorrt cuda cpu"),
        ("--device gpu", "register:Tensorrt", "cuda cpu"),
        ("--device gpu", "load:Tensorrt", "cuda cpu"),
        ("--device gpu", "load:CUDA", "tensorrt cpu"),
        ("--device npu", "", "qnn cpu"),
        ("--device tensorrt", "", "tensorrt cpu"),
        ("--providers rocm,cuda,qnn,cpu", "register:CUDA", "rocm qnn cpu"),
        ("--providers rocm,cuda", "", "rocm cuda"),
        ("--providers rocm,cuda", "run:ROCM", "cuda"),
    ],
)
def test_what_stays_active(fake, flags, fail, active):
    report = fake.set(fail=fail).run("linear.onnx", flags)
    assert report["active"] == active.split()
    assert len([call for call in fake.last_load() if "Append" in call]) == len(
        set(active.split()) - {"cpu"}
    )


def test_auto_is_quiet_about_absent_hardware_and_gpu_warns_on_the_cpu(whereon):
    whereon.json("info --save-host host.json")
    if '"detected": []' not in (whereon.folder / "host.json").read_text():
        pytest.skip("this machine has an accelerator")
    result = whereon("run", MODELS / "relu.onnx", "--random")
    assert (result.returncode, result.stderr) == (0, "")
    assert warnings(whereon.run("relu.onnx", "--device gpu")) == ["fell_back_to_cpu"]


def test_nodes_that_a_named_device_leaves_are_reported(fake):
    assert fake.set(cpu_ops="Relu").run("linear.onnx", "--device cuda")["placement"] == {
        "cuda": {"nodes": 1, "ops": {"MatMul": 1}},
        "cpu": {"nodes": 1, "ops": {"Relu": 1}},
    }


@pytest.mark.parametrize("lax", ["", "the runtime does not notice"])
def test_a_chain_without_cpu_names_the_operators_that_need_it(fake, lax):
    error = fake.set(cpu_ops="Relu", lax=lax).refusal(3, "linear.onnx", "--providers cuda")
    assert "Relu ×1" in error
    assert "--device cuda" in error
    assert "AddSessionConfigEntry session.disable_cpu_ep_fallback=1" in fake.calls()


def test_info_says_when_the_request_would_fail(fake):
    report = fake.set(fail="register:CUDA").json("info --device cuda")
    assert (report["accelerator_registered"], report["active"]) == (None, [])
    assert fake.json("info --device gpu")["active"] == ["tensorrt", "cpu"]
    assert fake.calls("CreateSession ") == []


def test_the_official_library_that_lists_cuda_and_cannot_load_it(whereon):
    env = {"ORT_DYLIB_PATH": runtime("onnxruntime-node")}
    assert "missing_library" in whereon.refusal(3, "linear.onnx", "--device cuda", env=env)
    report = whereon.run("hub", "--providers tensorrt,cuda,cpu", env=env)
    assert reasons(report) == {"tensorrt": "missing_library", "cuda": "missing_library"}
    assert "libonnxruntime_providers_" in report["providers"][1]["detail"]
    assert (list(report["placement"]), report["precision"]) == (["cpu"], "fp32")


@pytest.mark.suite("sanitized")
def test_an_accelerator_that_is_left_out_of_the_build(fake):
    assert "WHEREON_WITH_XNNPACK" in fake.refusal(3, "relu.onnx", "--device xnnpack")
    assert reasons(fake.run("relu.onnx", "--providers xnnpack,cpu")) == {"xnnpack": "not_compiled"}
    assert fake.calls("Append") == []


@pytest.mark.parametrize(
    ("model", "flags", "precision", "codes"),
    [
        ("hub", "--device cuda", "fp16", []),
        ("hub", "--device tensorrt", "fp16", []),
        ("hub", "--device rocm", "fp32", []),
        ("hub", "--device cuda --precision float32", "fp32", []),
        ("hub", "--device cpu --precision fp16", "fp16", ["fp16_on_cpu"]),
        ("hub/onnx/model.onnx", "--device cuda", "fp32", []),
        ("hub/onnx/model.onnx", "--device cuda --precision fp16", "fp16", []),
        (
            "linear.onnx",
            f"--device cuda --fp16-model '{MODELS}/hub/onnx/model_fp16.onnx'",
            "fp16",
            [],
        ),
    ],
)
def test_precision_and_the_callers_types(fake, tmp_path, model, flags, precision, codes):
    x = np.array([[1, 2, 3, 4]], np.float32)
    np.save(tmp_path / "x.npy", x)
    report = fake.json("run", MODELS / model, "-i x.npy -o y.npy", flags)
    assert (report["precision"], warnings(report)) == (precision, codes)
    assert fake.calls("CreateSession ") == [f"CreateSession {report['model']['path']}"]
    y = np.load(tmp_path / "y.npy")
    assert y.dtype == np.float32
    np.testing.assert_allclose(y, x @ WEIGHTS, rtol=2e-3)
    assert np.array_equal(y, y.astype(np.float16)) == (precision == "fp16")


def test_a_precision_without_weights(whereon):
    assert "linear_fp16.onnx" in whereon.refusal(2, "linear.onnx", "--precision fp16")
    assert "has fp16 weights" in whereon.refusal(2, "hub/onnx/model_fp16.onnx", "--precision fp32")
    assert "not fp16" in whereon.refusal(2, "linear.onnx", "--fp16-model", MODELS / "linear.onnx")
    assert "differs in its inputs" in whereon.refusal(
        2, "pair.onnx", "--fp16-model", MODELS / "hub/onnx/model_fp16.onnx"
    )


def test_fp16_weights_that_were_never_pulled(fake, tmp_path):
    shutil.copytree(MODELS / "hub", tmp_path / "hub")
    (tmp_path / "hub/onnx/model_fp16.onnx").write_text(
        "version https://git-lfs.github.com/spec/v1\n"
    )
    report = fake.run(tmp_path / "hub", "--device cuda")
    assert (report["precision"], warnings(report)) == ("fp32", ["fp16_unusable"])

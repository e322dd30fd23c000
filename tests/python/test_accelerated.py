"""The drop-in on a package that pretends to have accelerators (tests/accelerated.py)."""

import json

import pytest
from harness import BUILD, MODELS, ROOT

pytestmark = pytest.mark.suite("default")


def last_load(python, providers, pretended, *flags):
    """What the package was given, and the report."""
    source = f"""
        import json, accelerated, onnxruntime
        loads = accelerated.pretend({pretended})
        session = onnxruntime.InferenceSession("{MODELS / "relu.onnx"}", providers={providers!r})
        print(json.dumps([loads[-1], json.loads(session.report.to_json())]))
    """
    return json.loads(
        python.output(source, "-m whereon", *flags, env={"PYTHONPATH": ROOT / "tests"})
    )


def test_tensorrt_gets_its_cache_and_its_switches_in_words(python):
    providers = [("TensorrtExecutionProvider", {"trt_fp16_enable": 1}), "CPUExecutionProvider"]
    sent, report = last_load(python, providers, "'Tensorrt'")
    options = sent["TensorrtExecutionProvider"]
    assert (options["trt_fp16_enable"], options["trt_engine_cache_enable"]) == ("true", "true")
    assert list(report["placement"]) == ["tensorrt"]


def test_a_provider_that_lacks_the_cache_options_loads_without(python):
    pretended = "'Tensorrt', unknown_keys=['trt_timing_cache_path']"
    sent, report = last_load(python, ["TensorrtExecutionProvider"], pretended)
    assert (sent, list(report["placement"])) == ({"TensorrtExecutionProvider": {}}, ["tensorrt"])


@pytest.mark.parametrize(("device", "index"), [("cuda", "1"), ("cuda:2", "2")])
def test_the_applications_device_outlives_the_launchers_choice(python, device, index):
    providers = [("CUDAExecutionProvider", {"device_id": 1, "use_tf32": False})]
    sent, _ = last_load(python, providers, "'CUDA'", "--device", device)
    assert sent == {"CUDAExecutionProvider": {"device_id": index, "use_tf32": "0"}}


def test_the_trial_leaves_out_the_options_for_one_model(python):
    source = f"""
        import accelerated, onnxruntime
        loads = accelerated.pretend("OpenVINO")
        providers = [("OpenVINOExecutionProvider", {{"reshape_input": "x[2]"}})]
        onnxruntime.InferenceSession("{MODELS / "relu.onnx"}", providers=providers)
        print(*("reshape_input" in options for load in loads for options in load.values()))
    """
    assert python.output(source, "-m whereon", env={"PYTHONPATH": ROOT / "tests"}) == "False True"


def test_a_provider_outside_the_catalogue_is_passed_on(python):
    sent, report = last_load(python, [("DnnlExecutionProvider", {"use_arena": "1"})], "'Dnnl'")
    assert sent == {"DnnlExecutionProvider": {"use_arena": "1"}}
    assert list(report["placement"]) == ["dnnl"]


def test_a_plugin_that_the_application_has_registered(python):
    source = f"""
        import onnxruntime
        onnxruntime.register_execution_provider_library("own", "{BUILD}/fakes/libtest_plugin.so")
        model = "{MODELS / "relu.onnx"}"
        session = onnxruntime.InferenceSession(model, providers=["TestExecutionProvider"])
        print(*session.report.placement)
    """
    assert python.output(source, "-m whereon") == "test"

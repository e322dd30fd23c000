"""What each accelerator needs of whereon, as its source has it."""

import json
import shutil

import pytest
from harness import BUILD, HOSTS, finding, run, runtime, warnings
from machine import library
from test_installations import diagnosed


def notes(report):
    return {each["code"]: (each["level"], each["message"]) for each in report["diagnostics"]}


def planned(whereon, host, flags):
    return whereon.json("plan --host", HOSTS / f"{host}.json", flags)["chain"][0]["options"]


@pytest.mark.parametrize(
    "option", ["cuda.unknown=1", "trt.trt_dla_core=first", "openvino.num_streams=all"]
)
def test_an_option_that_the_provider_refuses(fake, option):
    device, _, rest = option.partition(".")
    assert rest in fake.refusal(3, "relu.onnx", "--device", device, "--option", option)


def test_the_spelling_of_a_switch_is_not_in_the_fingerprint(fake):
    spellings = ["fp16=true", "trt_fp16_enable=1", "fp16_enable=True", "fp16=false"]
    prints = [
        fake.run("relu.onnx", f"--device trt --option trt.{each}")["fingerprint"]
        for each in spellings
    ]
    assert prints[0] == prints[1] == prints[2] != prints[3]


def test_a_w1_fingerprint_matches_in_the_spelling_that_its_user_gave(fake):
    given = "relu.onnx", "--device cuda --option cuda.prefer_nhwc=true"
    parts = fake.run(*given)["fingerprint"].split("-")
    parts[3] = "58d30008"  # of "cuda (prefer_nhwc=true), cpu"
    rest = "-".join(parts[1:])
    assert fake.run(*given, f"--expect-fingerprint w1-{rest}")["active"] == ["cuda", "cpu"]
    fake.refusal(1, *given, f"--expect-fingerprint w2-{rest}")
    fake.refusal(1, given[0], given[1].replace("true", "false"), f"--expect-fingerprint w1-{rest}")


def test_a_stream_changes_neither_fingerprint_nor_engines(fake):
    first, second = (
        fake.set(engines="load").run("relu.onnx", "--device trt --cache write", flags)
        for flags in ("", "--option trt.user_compute_stream=64")
    )
    assert (second["fingerprint"], second["cache"]["status"]) == (first["fingerprint"], "hit")


@pytest.mark.parametrize(
    "option", ["cuda.enable_cuda_graph=1", "trt.cuda_graph=true", "webgpu.enableGraphCapture=1"]
)
def test_a_replayed_graph_is_refused(fake, option):
    flags = ("--device", option.partition(".")[0], "--option", option)
    assert "ignores later inputs" in fake.refusal(2, "relu.onnx", *flags)


def test_a_provider_that_lowers_precision_says_so(fake):
    gpu = "--device openvino --option openvino.device_type=GPU"
    report = fake.run("relu.onnx", gpu)
    assert report["numerics"]["compute"] is None
    assert notes(report)["lower_precision"][0] == "info"
    report = fake.run("relu.onnx", gpu, "--precision fp32")
    assert report["providers"][0]["options"]["precision"] == "FP32"
    assert "lower_precision" not in notes(report)
    report = fake.run("relu.onnx", gpu.replace("GPU", "NPU"), "--precision fp32")
    assert warnings(report) == ["lower_precision"]


def test_coreml_is_asked_for_fp32_only_on_request(whereon):
    assert planned(whereon, "apple-laptop", "--device coreml") == {}
    asked = planned(whereon, "apple-laptop", "--device coreml --precision fp32")
    assert asked == {"ModelFormat": "MLProgram"}


def test_directml_takes_all_of_its_options(whereon):
    flags = "--device dml --option dml.device_filter=npu --option dml.disable_metacommands=1"
    assert planned(whereon, "windows-laptop", flags) == {
        "device_filter": "npu",
        "disable_metacommands": "true",
    }
    assert "high_performance" in whereon.error(2, "plan --option dml.performance_preference=high")


def test_qnn_gets_a_backend_where_it_has_no_default(fake):
    report = fake.run("relu.onnx", "--device qnn --option qnn.backend_type=gpu")
    assert report["providers"][0]["device"]["kind"] == "gpu"
    report = fake.set(version="1.21.0").json("info --device qnn")
    assert fake.calls("Append")[-1] == "Append generic QNN backend_path=libQnnHtp.so"
    assert report["providers"][0]["device"]["kind"] == "npu"


def test_qnns_plugin_is_found_in_the_folder_for_its_processor(machine):
    machine.add_wheel("onnxruntime")
    (folder := machine.site / "onnxruntime_qnn/libs/amd64").mkdir(parents=True)
    shutil.copy(machine.fakes / "libtest_plugin.so", folder / "libonnxruntime_providers_qnn.so")
    env = {"PLUGIN_NAME": "QNNExecutionProvider", "ORT_DYLIB_PATH": runtime()}
    assert list(machine.run("relu.onnx", "--device qnn", env=env)["placement"]) == ["qnn"]


def test_tensorrt_rtx_where_the_runtime_includes_it(fake):
    report = fake.set(providers="NvTensorRTRTX").json("info --device nvtensorrtrtx")
    assert report["active"] == ["nvtensorrtrtx", "cpu"]
    assert fake.calls("Append") == ["Append generic NvTensorRtRtx"]
    assert fake.json("info --device nvtensorrtrtx --option nvtensorrtrtx.unknown=1")["active"] == []


def test_shape_arithmetic_is_named_as_a_cause(fake):
    assert "shapes on the CPU on purpose" in fake.set(cpu_ops="Relu").refusal(
        3, "linear.onnx", "--providers cuda"
    )


def test_libraries_that_are_opened_late_are_loaded_if_present(machine):
    machine.add_working_cuda()
    machine.add_nvidia_wheels({"cufft": ["libcufft.so.12"], "cuda_nvrtc": ["libnvrtc.so.13"]})
    device = machine.run("linear.onnx")["providers"][0]["device"]
    assert sorted(device["libraries"]) == sorted(map(str, machine.site.glob("nvidia/*/lib/*")))


def test_pytorchs_libraries_serve_if_they_are_for_the_same_cuda(machine):
    machine.add_working_cuda()
    (machine.site / "torch/lib").mkdir(parents=True)
    for file in machine.site.glob("nvidia/*/lib/*"):
        file.rename(machine.site / "torch/lib" / file.name)
    device = machine.run("linear.onnx", "--device cuda")["providers"][0]["device"]
    assert sorted(device["libraries"]) == sorted(map(str, machine.site.glob("torch/lib/*")))


def test_the_rtx_plugin_finds_its_library_without_the_link_that_pip_leaves_out(machine, tmp_path):
    folder = tmp_path / "plugin"
    library(folder / "libtensorrt_rtx.so.1")
    links = [folder / "libtensorrt_rtx.so.1", BUILD / "fakes/libtest_plugin.so"]
    plugin = folder / "libonnxruntime_providers_nv_tensorrt_rtx.so"
    run(
        "cc",
        "-shared",
        "-fPIC",
        "-Wl,--no-as-needed",
        *links,
        "-o",
        plugin,
    )
    links[0].rename(folder / "libtensorrt_rtx.so.1.7.1")
    assert list(machine.run("relu.onnx", "--device test --plugin", plugin)["placement"]) == ["test"]


def test_cuda_after_a_fork(machine):
    machine.add_working_cuda()
    diagnosed(machine, "cuda", "no_device", ["forked"], ["spawn"], env={"FAKE_CUDA_INIT": 3})


def test_a_gpu_that_cuda_13_has_dropped(machine):
    machine.add_working_cuda()
    env = {"FAKE_CUDA_MAJOR": 7, "FAKE_CUDA_MINOR": 0}
    diagnosed(machine, "cuda", "no_device", ["capability 7.0"], ["for CUDA 12"], env=env)


def test_a_jetsons_container(machine):
    machine.add_cuda_runtime()
    machine.write("etc/nv_tegra_release")
    machine.write(".dockerenv")
    assert "--runtime nvidia" in finding(machine.doctor(), "cuda")["hint"]


def test_threads_count_the_cores_inside_the_mask(whereon, tmp_path):
    cpus = {"logical": 64, "physical": 32, "affinity": 8, "affinity_cores": 4, "allowed": 8}
    host = {"schema": 1, "os": "linux", "arch": "x86_64", "cpus": cpus, "detected": []}
    (tmp_path / "host.json").write_text(json.dumps(host))
    assert whereon.json("plan --host host.json")["settings"]["intra_threads"] == 4


def test_the_rtx_plugin_gets_a_cache_and_no_device_id(whereon):
    """Our plugin stands in for it, and refuses that key as it does."""
    env = {"PLUGIN_NAME": "NvTensorRTRTXExecutionProvider"}
    plugin = BUILD / "fakes/libtest_plugin.so"
    report = whereon.run("relu.onnx", "--device nvtensorrtrtx:1 --plugin", plugin, env=env)
    assert list(report["placement"]) == ["nvtensorrtrtx"]
    assert report["providers"][0]["device"]["name"] == "Test GPU 1"
    assert "nv_runtime_cache_path" in report["providers"][0]["options"]


def test_what_the_rtx_plugin_needs_is_named(machine, tmp_path):
    machine.add_gpu("nvidia")
    plugin = tmp_path / "libonnxruntime_providers_nv_tensorrt_rtx.so"
    plugin.write_bytes((BUILD / "fakes/libtest_plugin.so").read_bytes())
    flags = "--device nvtensorrtrtx --plugin", plugin
    error = machine.refusal(3, "relu.onnx", *flags, env={"PLUGIN_FAULT": "no_devices"})
    assert "8.6, 8.9, and 12.0" in error

    driver = tmp_path / "driver/libnvidia-ml.so.1"
    library(driver)
    run(
        "cc",
        "-shared",
        "-Wl,--no-as-needed",
        f"-L{driver.parent}",
        f"-l:{driver.name}",
        "-o",
        plugin,
    )
    assert "libnvidia-ml.so.1 comes with NVIDIA's driver" in machine.refusal(3, "relu.onnx", *flags)

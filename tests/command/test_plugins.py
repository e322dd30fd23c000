"""Our own plugin provider (fakes/test_plugin.cpp), loaded by the real runtime."""

import onnx
import pytest
from harness import finding, reasons, runtime, warnings
from models import row


@pytest.fixture
def plugin(build):
    def variables(**settings):
        given = {f"PLUGIN_{name.upper()}": value for name, value in settings.items()}
        return {"WHEREON_PLUGINS": build / "fakes/libtest_plugin.so", **given}

    return variables


def test_it_computes_its_share(whereon, plugin):
    report = whereon.matching_the_cpu("linear.onnx", "--device TestExecutionProvider", env=plugin())
    assert report["placement"] == {
        "test": {"nodes": 1, "ops": {"Relu": 1}},
        "cpu": {"nodes": 1, "ops": {"MatMul": 1}},
    }
    assert "MatMul ×1" in whereon.refusal(3, "linear.onnx", "--providers test", env=plugin())
    assert whereon.run("relu.onnx", "--providers test", env=plugin())["active"] == ["test"]


@pytest.mark.parametrize(
    ("device", "name", "kind"),
    [
        ("test", "Test GPU 0", "gpu"),
        ("test:1", "Test GPU 1", "gpu"),
        ("gpu", "Test GPU 0", "gpu"),
        ("npu", "Test NPU", "npu"),
    ],
)
def test_devices_by_index_and_kind(whereon, plugin, device, name, kind):
    report = whereon.run("relu.onnx", "--device", device, env=plugin())
    opened = report["providers"][-2]["device"]
    assert (opened["name"], opened["kind"], opened["software"]) == (name, kind, False)
    assert list(report["placement"]) == ["test"]


def test_an_index_past_the_devices(whereon, plugin):
    assert "2: Test NPU (npu)" in whereon.refusal(3, "relu.onnx", "--device test:3", env=plugin())


def test_a_software_device_is_taken_only_by_name(whereon, plugin):
    assert (
        reasons(whereon.run("relu.onnx", "--device gpu", env=plugin(software=1)))["test"]
        == "no_device"
    )
    report = whereon.json("info --device test", env=plugin(software=1))
    assert report["providers"][0]["device"]["software"] is True


def test_names_are_judged_after_the_plugins_are_loaded(whereon, plugin):
    assert "did you mean 'test'" in whereon.error(2, "info --providers tset,cpu", env=plugin())
    assert "unknown device" in whereon.error(2, "info --device test")
    assert (
        whereon.json("plan --device test", env=plugin(fault="crash_on_load"))["chain"][0]["name"]
        == "test"
    )
    assert (
        warnings(whereon.run("relu.onnx", "--device cpu", env=plugin(fault="crash_on_register")))
        == []
    )


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("crash_on_load", "missing_library"),
        ("register", "registration_failed"),
        ("no_devices", "no_device"),
        ("create", "load_failed"),
        ("compile", "load_failed"),
        ("no_nodes", "no_nodes"),
    ],
)
def test_each_stage_that_fails(whereon, plugin, fault, reason):
    report = whereon.matching_the_cpu(
        "linear.onnx", "--providers test,cpu", env=plugin(fault=fault)
    )
    assert (reasons(report), list(report["placement"])) == ({"test": reason}, ["cpu"])
    assert reason in whereon.refusal(3, "linear.onnx", "--device test", env=plugin(fault=fault))


def test_libraries_that_are_no_plugins(whereon, plugin, build):
    def error(*flags):
        return whereon.refusal(3, "relu.onnx", "--device test", *flags, env=plugin())

    assert "does not exist" in error("--plugin nowhere.so")
    assert "no CreateEpFactories" in error("--plugin", build / "fakes/libcuda_driver.so")
    assert "1.23 or newer" in error("--ort-library", runtime("onnxruntime-1.22"))


def test_a_failed_first_run_reloads_fp32_and_keeps_every_setting(whereon, plugin):
    flags = "--providers trt,cpu --cpu-arena false --intra-threads 1 --opt-level basic --spin false"
    name = "TensorrtExecutionProvider"  # one that is given half-precision weights
    healthy = whereon.matching_the_cpu("hub", flags, tolerance=1e-2, env=plugin(name=name))
    assert (healthy["precision"], healthy["placement"]["tensorrt"]["ops"]) == ("fp16", {"Relu": 1})
    fallen = whereon.matching_the_cpu(
        "hub", flags, tolerance=1e-6, env=plugin(name=name, fail_run=1)
    )
    assert (fallen["precision"], reasons(fallen)) == ("fp32", {"tensorrt": "run_failed"})
    assert list(fallen["placement"]) == ["cpu"]
    assert fallen["settings"] == healthy["settings"]


@pytest.mark.parametrize(
    ("model", "inside"), [("branch.onnx", "Det"), ("loop.onnx", "Sin"), ("scan.onnx", "Sin")]
)
def test_placement_looks_inside_control_flow(whereon, plugin, model, inside):
    report = whereon.matching_the_cpu(model, "--device test", env=plugin())
    assert report["placement"]["cpu"]["ops"][inside] == 1
    assert report["placement"]["test"]["nodes"] == 1


@pytest.mark.parametrize(
    ("operators", "codes"),
    [
        (["Neg", "Abs"] * 5 + ["Sin"], []),
        (["Neg", "Abs", "Sin"] * 5, ["fragmented_placement"]),
        (["Neg", "Sin"] * 10, ["fragmented_placement"]),
        (["Neg"] + ["Sin"] * 5, ["small_placement"]),
    ],
)
def test_a_poor_share_is_a_warning_that_names_the_operators(
    whereon, plugin, tmp_path, operators, codes
):
    onnx.save(row(*operators), tmp_path / "m.onnx")
    report = whereon.matching_the_cpu(tmp_path / "m.onnx", "--device test", env=plugin())
    assert warnings(report) == codes
    assert all(f"Sin ×{operators.count('Sin')}" in d["message"] for d in report["diagnostics"])


@pytest.mark.parametrize(
    ("fault", "reason", "said"),
    [
        ("crash", "crashed", "giving up"),
        ("hang", "timed_out", "within 8 s"),
        ("wrong", "wrong_numbers", "off by"),
        ("nan", "wrong_numbers", "NaN"),
        ("compile", "load_failed", "told to fail"),
        ("run", "run_failed", "told to fail"),
    ],
)
def test_the_doctor_outlives_it(whereon, plugin, fault, reason, said):
    limit = "--time-limit 8" if fault == "hang" else ""
    findings = whereon.doctor("--device test", limit, status=3, env=plugin(fault=fault))
    assert finding(findings, "test")["reason"] == reason
    assert said in finding(findings, "test")["detail"]
    assert finding(findings, "cpu")["works"]


def test_the_doctor_outlives_its_registration(whereon, plugin):
    findings = whereon.doctor(env=plugin(fault="crash_on_register"))
    assert "libtest_plugin.so: it crashed" in findings["diagnostics"][0]["message"]
    assert finding(findings, "cpu")["works"]


def test_the_doctor_passes_it(whereon, plugin):
    healthy = finding(whereon.doctor("--device test:1", env=plugin()), "test")
    assert (healthy["works"], healthy["nodes"], healthy["device"]["name"]) == (
        True,
        1,
        "Test GPU 1",
    )

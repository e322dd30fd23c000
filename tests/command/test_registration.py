"""The calls that reach the runtime, their order and their options."""

import json

import pytest
from harness import MINILM, MODELS, reasons

RECORD = "AddSessionConfigEntry session.record_ep_graph_assignment_info=1"


@pytest.mark.parametrize(
    ("flags", "call"),
    [
        ("--device cuda:1 --option cuda.use_tf32=false", "CUDA_V2 device_id=1 use_tf32=0"),
        ("--device trt --option trt.fp16=true", "TensorRT_V2 trt_fp16_enable=true"),
        ("--device rocm:2", "ROCM device_id=2"),
        ("--device migraphx:1", "generic MIGraphX device_id=1"),
        ("--device trt --option trt.user_compute_stream=64", "TensorRT_V2 user_compute_stream=64"),
        (
            "--device openvino --option openvino.enable_qdq_optimizer=1 --intra-threads 3",
            "OpenVINO_V2 enable_qdq_optimizer=true num_of_threads=3",
        ),
        ("--device qnn --option qnn.on=true", "generic QNN on=1"),
        ("--device webgpu --option webgpu.on=false", "generic WebGPU on=0"),
        pytest.param("--device xnnpack", "generic XNNPACK", marks=pytest.mark.suite("default")),
    ],
)
def test_each_accelerator_has_its_call(fake, flags, call):
    report = fake.run("linear.onnx", flags, "--cache off")
    assert [c for c in fake.last_load() if c.startswith("Append")] == [f"Append {call}"]
    assert list(report["placement"]) == [report["accelerator_registered"]] == report["active"][:-1]


def test_migraphx_takes_a_struct_before_1_23(fake):
    fake.set(version="1.22.0").json(
        "info --device migraphx:1 --option migraphx.migraphx_fp16_enable=true"
    )
    assert fake.calls("Append") == ["Append MIGraphX 1 1"]
    report = fake.json("info --device migraphx --option migraphx.new=1")
    assert "needs ONNX Runtime 1.23" in report["providers"][0]["detail"]
    fake.set(version="1.23.0").json("info --device migraphx --option migraphx.migraphx_mem_limit=9")
    assert fake.calls("Append") == ["Append generic MIGraphX migraphx_mem_limit=9"]


def test_providers_come_before_the_optimisation_level(fake):
    fake.run(
        "linear.onnx",
        "--providers trt,cuda,cpu --policy text_embed --intra-threads 3 --cpu-arena false",
        "--cache off",
    )
    assert [call for call in fake.last_load() if "ProviderOptions" not in call] == [
        "SetIntraOpNumThreads 3",
        "SetInterOpNumThreads 1",
        "DisableCpuMemArena",
        RECORD,
        "Append TensorRT_V2",
        "Append CUDA_V2",
        "SetSessionGraphOptimizationLevel 99",
        "SetUserLoggingFunction",
    ]


@pytest.mark.suite("default")
def test_how_threads_are_kept_from_spinning(fake):
    def entries(model, *flags):
        report = fake.run(model, "--device cpu", *flags)
        return report["settings"]["idle_between_runs"], [
            c.split(".")[-1] for c in fake.last_load() if "spin" in c
        ]

    assert entries("relu.onnx") == (True, ["spin_duration_us=500"])
    assert entries(MINILM) == (True, ["force_spinning_stop=1"])
    assert entries("relu.onnx", "--policy throughput") == (None, ["allow_spinning=0"] * 2)
    fake.set(version="1.25.0")
    assert entries("relu.onnx") == (True, ["force_spinning_stop=1"])


@pytest.mark.parametrize(
    ("policy", "workers", "threads"), [("throughput", 4, 16), ("auto", 4, 8), ("auto", 100, 1)]
)
def test_workers_share_the_cpus(whereon, tmp_path, policy, workers, threads):
    cpus = {"logical": 64, "physical": 32, "allowed": 64}
    (tmp_path / "host.json").write_text(
        json.dumps({"schema": 1, "os": "linux", "arch": "x86_64", "cpus": cpus, "detected": []})
    )
    settings = whereon.json(f"plan --host host.json --policy {policy} --workers {workers}")[
        "settings"
    ]
    assert [settings[key] for key in ("intra_threads", "threads_decided_by", "spin")] == [
        threads,
        "workers",
        None,
    ]


def test_ort_defaults_on_the_cpu_sets_and_touches_nothing(fake):
    fake.run("linear.onnx", "--device cpu --policy ort_defaults")
    assert fake.last_load() == [RECORD, "SetUserLoggingFunction"]
    assert fake.calls("Append", "CreateProviderOptions") == []


def test_a_fallback_starts_clean_and_keeps_every_setting(fake):
    flags = "--cpu-arena false --spin false --opt-level basic --policy low_memory"
    direct = fake.run("linear.onnx", "--device cpu", flags)
    calls = fake.last_load()
    fallen = fake.set(fail="load:CUDA").run("linear.onnx", "--providers cuda,cpu", flags)
    assert fake.last_load() == calls
    assert "DisableCpuMemArena" in calls
    assert (fallen["settings"], fallen["fingerprint"]) == (
        direct["settings"],
        direct["fingerprint"],
    )


def test_low_memory_shrinks_the_arena(fake):
    fake.run("linear.onnx", "--device cpu --policy low_memory")
    assert fake.calls("AddRunConfigEntry") == [
        "AddRunConfigEntry memory.enable_memory_arena_shrinkage cpu:0"
    ]


def test_the_report_follows_a_raw_entry_that_shadows_a_setting(fake):
    report = fake.run("relu.onnx", "--spin true --session-option session.intra_op.allow_spinning=0")
    assert "AddSessionConfigEntry session.intra_op.allow_spinning=0" in fake.last_load()
    assert report["settings"]["spin"] is False


@pytest.mark.parametrize(("given", "seen"), [(None, "1"), ("0", "0")])
def test_telemetry_is_off_before_the_runtime_starts(fake, given, seen):
    fake.json("info", env={"ORT_DISABLE_TELEMETRY": given})
    calls = fake.calls()
    assert calls[0] == f"OrtGetApiBase ORT_DISABLE_TELEMETRY={seen}"
    assert calls[calls.index("CreateEnvWithCustomLogger whereon") + 1] == "DisableTelemetryEvents"


def test_failing_any_call_gives_a_clean_error_or_a_true_report(fake):
    command = ("run", MODELS / "linear.onnx", "--random --providers cuda,cpu --policy low_memory")
    outcomes = set()
    for n in range(1, 200):
        result = fake.set(fail_call=n)(*command, "--json")
        if "FAILED" not in fake.calls():
            break
        assert result.returncode in (0, 3), (n, result.stderr)
        if result.returncode == 0:
            report = json.loads(result.stdout)
            assert ("Append CUDA_V2" in fake.last_load()) == (report["active"] == ["cuda", "cpu"])
            placed = "placed" if report["placement"] else "no placement"
            outcomes.add(reasons(report).get("cuda", placed))
    assert outcomes == {
        "registration_failed",
        "load_failed",
        "run_failed",
        "placed",
        "no placement",
    }

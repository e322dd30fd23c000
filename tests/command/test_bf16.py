"""precision=bf16: who computes it, and what happens where nobody can."""

import json
import re
import shutil

import numpy as np
import pytest
from harness import MINILM, MODELS, WITHOUT_BF16, warnings

pytestmark = pytest.mark.suite("default")
BF16 = "--precision bf16"
ARM_SWITCH = {"mlas.enable_gemm_fastmath_arm64_bfloat16": "1"}


def host(folder, instructions, arch="x86_64", os="linux", detected=()):
    cpus = {"logical": 4, "allowed": 4, "instruction_set": instructions}
    fields = {"schema": 1, "os": os, "arch": arch, "cpus": cpus, "detected": detected}
    (folder / "host.json").write_text(json.dumps(fields))
    return "--host host.json"


def tries(plan):
    return [
        (each["backend"], each["providers"][0]["name"], each["settings"]["precision"])
        for each in plan["candidates"]
        if "reason" not in each["providers"][0]
    ]


def test_the_planner_picks_a_backend_that_can_do_it(whereon, tmp_path):
    zen = host(tmp_path, ["avx512_bf16"], detected=["cuda"])
    assert tries(whereon.json("plan", zen, BF16)) == [("openvino", "cpu", "bf16")]
    assert tries(whereon.json("plan", zen, BF16, "--fallback lenient")) == [
        ("openvino", "cpu", "bf16"),
        ("ort", "cuda", None),
        ("ort", "cpu", None),
    ]
    for flags in ("", "--backend openvino"):  # auto never chooses it
        assert {each[2] for each in tries(whereon.json("plan", zen, flags))} == {None}

    plan = whereon.json("plan", host(tmp_path, ["amx_bf16"]), BF16, "--providers cuda,cpu")
    assert tries(plan) == [("openvino", "cpu", "bf16")]
    plan = whereon.json("plan", host(tmp_path, ["bf16"], "aarch64"), BF16)
    assert (tries(plan), plan["settings"]["session_options"]) == (
        [("ort", "cpu", "bf16")],
        ARM_SWITCH,
    )


@pytest.mark.parametrize(
    ("machine_has", "flags", "why"),
    [
        ({"instructions": ["avx512f"]}, "", "no bf16 instructions"),
        ({"instructions": ["bf16"], "arch": "aarch64", "os": "macos"}, "", "no backend computes"),
        ({"instructions": ["amx_bf16"]}, "--backend ort", "use --backend openvino"),
        ({"instructions": ["amx_bf16"]}, "--backend tract", "use --backend openvino"),
        ({"instructions": ["amx_bf16"], "detected": ["cuda"]}, "--device cuda", "only the CPU"),
    ],
)
def test_where_it_cannot_be_had(whereon, tmp_path, machine_has, flags, why):
    asked = ("plan", host(tmp_path, **machine_has), BF16, flags)
    assert why in whereon.error(3, *asked)
    plan = whereon.json(*asked, "--fallback lenient")
    assert {(each[0], each[2]) for each in tries(plan)} == {("ort", None)}
    assert warnings(plan) == ["precision_unavailable"]


@pytest.mark.parametrize(
    ("flags", "who"),
    [("avx2", "this CPU has no bf16"), ("avx512_bf16", "OpenVINO finds no bf16|cannot load")],
)
def test_the_refusal_and_the_fallback(machine, flags, who):
    """The second CPU claims what OpenVINO cannot use."""
    machine.write("proc/cpuinfo", f"flags : {flags}\n")
    machine.variables |= WITHOUT_BF16
    said = machine.refusal(3, "conv.onnx", BF16)
    assert re.search(f"({who}).*--fallback lenient", said, re.DOTALL)
    report = machine.run("conv.onnx", BF16, "--fallback lenient")
    assert (report["backend"], warnings(report)) == ("ort", ["precision_unavailable"])
    assert (report["numerics"]["compute"], report["settings"]["precision"]) == ("fp32", None)
    assert report["fingerprint"] == machine.run("conv.onnx")["fingerprint"]
    if "cannot load" in said:  # OpenVINO sees the real CPU's bf16, so only a model shows the fault
        return
    assert machine.json("info", BF16)["diagnostics"][-1]["code"] == "request_would_fail"
    assert warnings(machine.json("info", BF16, "--fallback lenient")) == ["precision_unavailable"]
    assert not machine.doctor(BF16, status=3)["request_works"]


def test_the_doctor_says_what_to_install(machine, tmp_path):
    (tmp_path / "bin").mkdir()
    machine.program = shutil.copy(machine.program, tmp_path / "bin")
    machine.add_runtime("onnxruntime")
    machine.write("proc/cpuinfo", "flags : avx512_vnni avx512_bf16\n")
    findings = machine.doctor()
    assert findings["instructions"] == {"bf16": ["avx512_bf16"], "int8": ["avx512_vnni"]}
    assert "whereon[openvino]" in findings["bf16"]["hint"]
    (warning,) = machine.run("conv.onnx", BF16, "--fallback lenient")["diagnostics"]
    assert "whereon[openvino]" in warning["message"]


@pytest.mark.bf16
def test_minilm(whereon, tmp_path):
    given = ("run", MINILM, "-i", MINILM / "sentence.json")
    full = whereon.json(*given, "--backend openvino --cache write -o full.npz")
    half = whereon.json(*given, BF16, "--cache write -o half.npz")
    assert (half["backend"], half["numerics"]["compute"]) == ("openvino", "bf16")
    assert (full["numerics"]["compute"], half["cache"]["status"]) == ("fp32", "miss")
    assert half["fingerprint"] != full["fingerprint"]
    a, b = (np.load(tmp_path / f)["last_hidden_state"].ravel() for f in ("full.npz", "half.npz"))
    assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) > 0.999
    assert abs(a - b).max() > 1e-4


@pytest.mark.bf16
def test_the_tools(whereon):
    assert whereon.doctor(BF16)["bf16"]["works"]
    model = (MODELS / "conv.onnx", "--dim batch=1", BF16)
    assert whereon.json("verify", *model)["reference"]["numerics"]["compute"] == "fp32"
    whereon.json("tune", *model, "--for memory --intra-threads 1")
    assert whereon.run("conv.onnx", BF16)["profile"]["aim"] == "memory"
    assert whereon.run("conv.onnx", "--backend openvino")["profile"] is None


@pytest.mark.bf16
def test_a_model_that_does_not_load_or_run_there(whereon, tmp_path):
    (tmp_path / "x.json").write_text('{"x": [1], "bias": [2]}')
    (tmp_path / "large.json").write_text(json.dumps({"x": [[2**40]]}))
    for model, inputs, status in (
        ("determinant.onnx", "--random", 3),
        ("pass-7.onnx", "-i large.json", 3),
        ("default.onnx", "-i x.json", 5),
    ):
        whereon.error(status, "run", MODELS / model, inputs, BF16)
        report = whereon.json("run", MODELS / model, inputs, BF16, "--fallback lenient")
        assert (report["backend"], report["settings"]["precision"]) == ("ort", None)
        assert "precision_unavailable" in warnings(report)

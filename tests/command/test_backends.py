"""tract and candle through the command. unit/conformance_test.cpp has what all backends share."""

import shutil
import subprocess
import sys

import onnx
import pytest
from harness import BUILD, MINILM, MODELS, ROOT, environment_with, reasons, warnings
from models import parse

pytestmark = pytest.mark.suite("default")
HAS_CANDLE = pytest.mark.skipif(
    not (BUILD / "lib/whereon/libwhereon_candle.so").exists(), reason="candle needs cargo"
)
BOTH = pytest.mark.parametrize("backend", ["tract", pytest.param("candle", marks=HAS_CANDLE)])


@pytest.fixture
def alone(whereon, tmp_path):
    """The command without any library that is bundled with it."""
    (tmp_path / "bin").mkdir()
    whereon.program = shutil.copy(whereon.program, tmp_path / "bin")
    return whereon


@BOTH
def test_minilm_matches_ort(whereon, backend):
    report = whereon.matching_the_cpu(MINILM, "--backend", backend)
    assert (report["ort"], report[backend]["provisioning"]) == (None, "bundled")
    assert report[backend]["version"] in (ROOT / "docs/limits.md").read_text()
    if backend == "candle":
        assert report["placement"]["cpu"]["ops"]["MatMul"] == 48
    else:
        assert report["placement"] is None


def test_tract_on_a_convolutional_model_in_two_sizes(whereon):
    result = whereon.json(
        "verify", MODELS / "conv.onnx", "--backend tract --dim batch=1,5 --tolerance 0 --atol 1e-4"
    )
    assert [result[side]["backend"] for side in ("report", "reference")] == ["tract", "ort"]


def test_tract_from_pip_on_a_machine_without_onnx_runtime(alone, tmp_path):
    env = environment_with(tmp_path, BUILD / "deps/tract/tract")
    assert "no usable ONNX Runtime" in alone.refusal(3, "conv.onnx", env=env)
    report = alone.run("conv.onnx", "--backend tract", env=env)
    assert "site-packages/tract" in report["tract"]["library"]
    assert alone.doctor("--backend tract", env=env)["tract"] == report["tract"]
    result = alone.json("verify", MODELS / "relu.onnx", "--backend tract", env=env)
    assert warnings(result) == ["reference_not_independent"]


@pytest.mark.parametrize(
    ("backend", "way_out"), [("tract", "pip install"), ("candle", "WHEREON_CANDLE=ON")]
)
def test_a_missing_library_has_a_way_out(alone, build, backend, way_out):
    assert way_out in alone.refusal(3, "relu.onnx", "--backend", backend)
    report = alone.json("info --device cpu --backend", backend)
    assert (report[backend], report["accelerator_registered"]) == (None, None)
    assert reasons(report) == {"cpu": "missing_library"}
    foreign = (f"--backend {backend} --{backend}-library", build / "fakes/libtest_plugin.so")
    assert "it has no" in alone.refusal(3, "relu.onnx", *foreign)
    assert "it is a folder without" in alone.refusal(3, "relu.onnx", foreign[0], build / "fakes")


@BOTH
def test_what_is_not_honoured_is_said(whereon, backend):
    flags = "--opt-level basic --policy low_memory --intra-threads 3 --cache write --backend"
    report = whereon.run("relu.onnx", flags, backend)
    (note,) = report["diagnostics"]
    for setting in ("opt_level=basic", "shrink_arena", "cache=write"):
        assert setting in note["message"]
    threads = {"tract": 1, "candle": 3}[backend]
    assert (report["settings"]["intra_threads"], report["settings"]["opt_level"]) == (threads, None)
    assert ("intra_threads=3" in note["message"]) == (threads != 3)


@HAS_CANDLE
def test_candle_names_what_it_lacks(whereon):
    said = whereon.refusal(4, "branch.onnx", "--backend candle")
    assert "lacks the operators Det" in said
    said = whereon.refusal(3, "relu.onnx", "--backend candle --device cuda")
    assert ("not_compiled" in said, "-DWHEREON_CANDLE_CUDA=ON" in said) == (True, True)
    report = whereon.run("relu.onnx", "--backend candle")
    assert (reasons(report), warnings(report)) == ({"cuda": "not_compiled"}, [])


@HAS_CANDLE
def test_a_panic_is_an_error_and_prints_nothing(whereon, tmp_path):
    onnx.save(parse("g (float[1] x) => (float[1] y) {y = Add(x)}"), tmp_path / "bad.onnx")
    result = whereon("run bad.onnx --random --backend candle")
    assert (result.returncode, "candle panicked" in result.stderr) == (6, True)
    assert "panicked at" not in result.stderr


@HAS_CANDLE
def test_candle_heeds_the_attributes_of_old_opsets(whereon, tmp_path):
    graph = """g (float[1,1,4] x) => (float[1,4] y)
        {a = Clip <min = 0.3, max = 0.6> (x) y = Squeeze <axes = [1]> (a)}"""
    onnx.save(parse(graph, '"": 10'), tmp_path / "old.onnx")
    assert whereon.json("verify old.onnx --backend candle")["passed"]


@HAS_CANDLE
def test_the_doctor_and_bench_know_them_all(whereon):
    others = whereon.doctor(MODELS / "conv.onnx")["other_backends"]
    assert [(b["name"], b["reason"]) for b in others] == [
        ("tract", None),
        ("candle", "load_failed"),
        ("openvino", None),
    ]
    assert [a["name"] for a in whereon.doctor("--backend candle")["accelerators"]] == [
        "cuda",
        "metal",
        "cpu",
    ]

    linear = (MODELS / "linear.onnx", "--dim batch=1")
    rows = whereon.json(
        "bench", *linear, "--seconds 1ms --compare backend=tract --compare backend=candle"
    )["rows"]
    assert [row["report"]["backend"] for row in rows] == ["ort", "tract", "candle", "ort"]


@pytest.mark.parametrize(
    "backend", ["ort", "tract", "openvino", pytest.param("candle", marks=HAS_CANDLE)]
)
def test_a_sample_of_onnxs_node_tests(backend):
    command = [sys.executable, ROOT / "tests/conformance/run.py", "--sample", "40", backend]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(result.stdout.split()[0]) > 200

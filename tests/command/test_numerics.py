"""What a model computes in."""

import numpy as np
import onnx
import pytest
from harness import MODELS, warnings
from models import parse, quantised, with_weights

INT8 = {"w": np.ones((64, 16), np.int8), "step": np.float32(0.01)}
STATIC = """g (float[n,64] x) => (float[n,16] y) {
    q = QuantizeLinear(x, step) a = DequantizeLinear(q, step) b = DequantizeLinear(w, step)
    y = MatMul(a, b)}"""
STORED_SMALL = (
    "g (float[n,64] x) => (float[n,16] y) {b = DequantizeLinear(w, step) y = MatMul(x, b)}"
)


@pytest.mark.parametrize(
    ("model", "kind", "words"),
    [
        (quantised(1), "dynamic", "int8, dynamically quantised"),
        (with_weights(parse(STATIC), **INT8), "static", "int8, statically quantised"),
        (with_weights(parse(STORED_SMALL), **INT8), "weights", "int8, quantised weights"),
    ],
    ids=["dynamic", "static", "weights"],
)
def test_an_int8_model_is_not_shown_as_fp32(whereon, tmp_path, model, kind, words):
    onnx.save(model, tmp_path / "m.onnx")
    declared = {
        "weights": {"int8": 1024, "fp32": 4},
        "quantization": kind,
        "batch_dependent": kind == "dynamic",
    }
    assert whereon.json("inspect m.onnx")["numerics"] == declared
    report = whereon.json("run m.onnx --random")
    assert report["numerics"] == declared | {"compute": "fp32", "variant": "named"}
    assert report["precision"] == "fp32"  # it keeps its meaning
    for command in ("inspect m.onnx", "run m.onnx --random"):
        assert words in whereon(command).stdout.splitlines()[0]


def test_a_sibling_and_what_a_cpu_makes_of_it(whereon):
    numerics = whereon.run("hub", "--precision fp16")["numerics"]
    assert (numerics["weights"], numerics["variant"], numerics["compute"]) == (
        {"fp16": 24},
        "sibling",
        None,
    )


def test_a_row_depends_on_its_batch_as_the_report_says(whereon, tmp_path):
    onnx.save(quantised(1), tmp_path / "m.onnx")
    row = np.linspace(0, 1, 64) ** 2
    for name, rows in {"alone": [row], "together": [row, row * 90]}.items():
        np.savez(tmp_path / "x.npz", x=np.float32(rows))
        report = whereon.json(f"run m.onnx -i x.npz -o {name}.npz")
    assert (
        np.load(tmp_path / "alone.npz")["y"][0, 0] != np.load(tmp_path / "together.npz")["y"][0, 0]
    )
    assert "batch_dependent" not in warnings(report)
    again = whereon.json("run m.onnx -i x.npz --expect-fingerprint", report["fingerprint"])
    assert "batch_dependent" in warnings(again)


@pytest.mark.parametrize(
    ("features", "weight", "is_cured"),
    [
        ("avx2", 127, True),
        ("avx2", -128, True),
        ("avx2", 64, False),
        ("avx2 avx_vnni", 127, False),
        ("avx2 avx512f avx512_vnni", 127, False),
    ],
)
def test_sums_that_can_saturate(machine, tmp_path, features, weight, is_cured):
    machine.write("proc/cpuinfo", f"model name: A CPU\nflags: fma {features}\n")
    onnx.save(quantised(weight), tmp_path / "m.onnx")
    report = machine.json("run m.onnx --random")
    cure = {"session.x64quantprecision": "1"} if is_cured else None
    assert (report["settings"]["session_options"], warnings(report)) == (cure, [])
    refused = machine.json("run m.onnx --random --session-option session.x64quantprecision=0")
    assert ("int8_saturation" in warnings(refused)) is is_cured


def test_whole_numbers_in_json_keep_their_value(whereon, tmp_path):
    (tmp_path / "x.json").write_text('{"x": [[9007199254740993.0]]}')
    whereon.json("run", MODELS / "pass-7.onnx", "-i x.json -o y.npz")
    assert np.load(tmp_path / "y.npz")["y"].item() == 9007199254740993
    (tmp_path / "x.json").write_text('{"x": [[9.007199254740993e15]]}')
    assert "warning" in whereon("run", MODELS / "pass-7.onnx", "-i x.json").stderr
    (tmp_path / "x.json").write_text('{"x": [[1e-400]]}')
    assert "1e-400" in whereon.error(5, "run", MODELS / "pass-11.onnx", "-i x.json")

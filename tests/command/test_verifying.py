"""Outputs that a careless comparison would let through."""

import json

import numpy as np
import onnx
import pytest
from harness import MODELS, warnings
from models import parse, quantised, with_weights

RELU = MODELS / "relu.onnx"
NEGATE = "g (float[n] x) => (float[n] y) {y = Neg(x)}"


def verified(whereon, *arguments, **options):
    result = whereon("verify", *arguments, "--json", **options)
    answer = json.loads(result.stdout)
    assert result.returncode == (0 if answer["passed"] else 1)
    return answer, result.stderr


def against(whereon, actual, expected):
    onnx.save(parse(NEGATE), whereon.folder / "m.onnx")
    np.savez(whereon.folder / "x.npz", x=-np.float32(actual))
    np.savez(whereon.folder / "y.npz", y=np.float32(expected))
    return verified(whereon, "m.onnx -i x.npz --expect y.npz")


@pytest.mark.parametrize(
    ("actual", "expected", "passes"),
    [
        ([1, 2, 3, -1e9], [900, -5000, -70000, -1e9], False),
        ([900, -5000, -70000, -1e9], [1, 2, 3, -1e9], False),
        ([1, 2, 3.1, -3e38], [1, 2, 3, -3e38], False),
        ([0.5, 0, -1e4], [0, 0, -1e4], False),
        ([1, 2, 3.0001, -1.0001e9], [1, 2, 3, -1e9], True),
        ([1e-9, 0.999, 1e-3], [2e-9, 0.999, 1e-3], True),
    ],
)
def test_one_large_value_hides_nothing(whereon, actual, expected, passes):
    assert against(whereon, actual, expected)[0]["passed"] is passes


@pytest.mark.parametrize("values", [[], [0, 0], [np.inf, -np.inf], [np.nan, 0]])
def test_nothing_to_compare_does_not_pass(whereon, values):
    answer, said = against(whereon, values, values)
    assert not answer["passed"]
    assert "nothing was compared" in said
    assert "nothing was compared" in whereon.error(1, "tune m.onnx -i x.npz --budget 1")


def test_the_reference_is_the_model_as_written(whereon):
    answer, _ = verified(whereon, MODELS / "conv.onnx")
    assert (answer["passed"], answer["reference"]["settings"]["opt_level"]) == (True, "none")
    assert "reference_not_independent" not in warnings(answer)
    assert "reference_not_independent" in warnings(
        verified(whereon, MODELS / "conv.onnx", "--opt-level none")[0]
    )


def test_the_reference_of_an_int8_model_does_not_saturate(machine, tmp_path):
    machine.write("proc/cpuinfo", "model name: A CPU\nflags: avx2 fma\n")
    onnx.save(quantised(127), tmp_path / "m.onnx")
    reference = json.loads(machine("verify m.onnx --json").stdout)["reference"]
    assert reference["settings"]["session_options"] == {"session.x64quantprecision": "1"}


@pytest.mark.parametrize("wrong", [slice(2, None), slice(777, 778), slice(0)])
def test_made_up_indices_cover_the_table(whereon, tmp_path, wrong):
    table = np.random.default_rng(0).normal(size=(1000, 8))
    graph = "g (int64[b,n] ids) => (float[b,n,8] y) {h = Gather(table, ids) y = Cast <to = 1> (h)}"
    onnx.save(with_weights(parse(graph), table=np.float32(table)), tmp_path / "m.onnx")
    table[wrong] = 0
    onnx.save(with_weights(parse(graph), table=np.float16(table)), tmp_path / "m_fp16.onnx")
    answer, _ = verified(whereon, "m.onnx --precision fp16")
    assert answer["passed"] is (wrong == slice(0))


def test_bench_marks_a_row_whose_outputs_differ(whereon, build):
    flags = "--seconds 1ms --device cpu --compare device=test --compare intra_threads=1 --dim n=9"
    arguments = "bench", RELU, flags, "--plugin", build / "fakes/libtest_plugin.so"
    env = {"PLUGIN_FAULT": "wrong"}
    rows = whereon.json(*arguments, env=env)["rows"]
    assert [bool(row["outputs_differ"]) for row in rows] == [False, True, False, False]
    assert "differ" in whereon(*arguments, env=env).stdout

"""The user's own evaluation judges the finalists, and a recording's models share the time."""

import shlex
import sys

import lossy
import numpy as np
import onnx
import pytest
from harness import warnings

pytestmark = [pytest.mark.suite("default"), pytest.mark.slow]
FIXED = "--backend ort --intra-threads 1 --batching off --budget 1h"
# Gives x + shift / 10, after work that grows with `size`.
WASTEFUL = """g (float[n,4] x) => (float[n,4] y)
    <int8[1] shift = {%d}, float tenth = {0.1}, float zero = {0}, int64[3] size = {%d,1,1}>
    {wide = Expand(x, size) bent = Sin(wide) most = ReduceMax <keepdims = 0> (bent)
     none = Mul(most, zero) same = Add(x, none) %s y = Add(same, more)}"""
EVALUATION = """
import sys, numpy as np, onnxruntime
x = np.zeros((1, 4), np.float32)
errors = [onnxruntime.InferenceSession(n).run(None, {"x": x})[0].max() for n in sys.argv[2:]]
print(*(f"{error:.1f}" for error in errors), file=open("log", "a"))
sys.exit(f"off by {sum(errors):.1f}" if sum(errors) > float(sys.argv[1]) else 0)
"""


def save_with_forms(folder, name, size):
    """The model, a form that is off by 0.1, and a faster one that is off by 1."""
    quantised = "more = DequantizeLinear(shift, tenth)"
    for suffix, parts in (
        ("", (0, size, "more = Identity(zero)")),
        ("_close", (1, size // 8 + 1, quantised)),
        ("_far", (10, size // 64 + 1, quantised)),
    ):
        onnx.save(lossy.build(WASTEFUL % parts, {}, 17), folder / f"{name}{suffix}.onnx")


def evaluation(*arguments):
    command = shlex.join([sys.executable, "-c", EVALUATION, *arguments])
    return f"--accept-command {shlex.quote(command)}"


def outcomes(result):
    return {t["name"]: t["outcome"] for t in result["trials"] if t["name"].endswith(".onnx")}


def test_several_models_are_judged_together(whereon, tmp_path):
    for name, size, runs in (("a", 400_000, 12), ("b", 100_000, 6), ("c", 1, 6)):
        save_with_forms(tmp_path, name, size)
        for seed in range(runs):
            whereon.json(f"run {name}.onnx --random --seed {seed} --record calls")
    done = whereon("tune calls", FIXED, evaluation("1.15", "a.onnx", "b.onnx", "c.onnx"))
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "log").read_text().splitlines() == [
        "1.0 1.0 0.0",
        "1.0 0.0 0.0",
        "1.0 0.1 0.0",
    ]
    assert "the command exited with 1: 'off by 2.0'" in done.stdout
    assert "too little of the time" in done.stdout
    assert "model 2 of 3: timing b_far.onnx\n" in done.stderr
    reports = [whereon.json(f"run {name}.onnx --random --precision tuned") for name in "abc"]
    assert [each["tuned"]["form"] for each in reports[:2]] == ["a_far.onnx", "b_close.onnx"]
    assert (reports[0]["tuned"]["command_accepted"], reports[2]["tuned"]) == (True, None)


def test_a_command_that_judges_nothing_accepts_nothing(whereon, tmp_path):
    save_with_forms(tmp_path, "model", 100_000)
    (tmp_path / "model_close.onnx").unlink()
    (tmp_path / "cases").mkdir()
    for index in range(6):
        np.save(tmp_path / f"cases/{index}.npy", np.full((1, 4), index, np.float32))
    tune = "tune model.onnx -i cases", FIXED
    assert "is empty" in whereon.error(2, *tune, "--accept-command ' '")
    assert "opened none of the models" in whereon.error(2, *tune, "--accept-command true")
    said = whereon.error(2, *tune, evaluation("-1", "model.onnx"))
    assert "even with no form in force, the command exited with 1: 'off by 0.0'" in said
    assert whereon.json("cache list --tuned")["entries"] == []

    result = whereon.json(*tune, evaluation("0.5", "model.onnx"))
    assert (outcomes(result), warnings(result)) == ({"model_far.onnx": "rejected"}, [])
    assert whereon.json("run model.onnx --random --precision tuned")["tuned"] is None

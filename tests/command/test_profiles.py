"""A profile never makes a default session answer differently, refuse more or crash."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import MODELS
from models import WEIGHTS, parse, with_weights
from test_stored import restore_cache, run, same_machine  # noqa: F401

pytestmark = pytest.mark.suite("default")
LINEAR = MODELS / "linear.onnx"
ONLY_BACKENDS = "--intra-threads 1 --policy latency --spin on --budget 1h"
ONLY_TRACT = (
    f"{ONLY_BACKENDS} --for memory --cpu-arena on --openvino-library /none --candle-library /none"
)


def store(whereon, model, *flags):
    """Tunes with little to vary, and gives what is stored."""
    pinned = f"{ONLY_BACKENDS} --opt-level all"
    return json.loads(Path(whereon.json("tune", model, pinned, *flags)["profile"]).read_text())


def notes(report):
    return {each["code"]: each["message"] for each in report["diagnostics"]}


def test_another_backend_needs_the_users_inputs_and_the_same_answers(whereon, tmp_path):
    graph = "g (float[1,4] x) => (float[1,3] y) {h = MatMul(x, w) y = LogSoftmax(h)}"
    onnx.save(with_weights(parse(graph), w=WEIGHTS * 7), tmp_path / "m.onnx")
    (tmp_path / "small.json").write_text('{"x": [[0.1, 0.2, 0.3, 0.4]]}')
    (tmp_path / "large.json").write_text('{"x": [[35, 180, 72, 120]]}')
    for inputs, tried in (("", {}), ("-i small.json", {"backend=tract": "wrong_numbers"})):
        trials = whereon.json("tune m.onnx", ONLY_TRACT, inputs)["trials"]
        assert {t["name"]: t["outcome"] for t in trials if t["name"] == "backend=tract"} == tried
        assert whereon.json("run m.onnx -i large.json -o y.npz")["backend"] == "ort"
        assert np.isfinite(np.load(tmp_path / "y.npz")["y"]).all()


@pytest.mark.parametrize(
    ("model", "given"), [("default.onnx", '{"x": [1]}'), ("lookup.onnx", '{"index": [1]}')]
)
def test_tract_is_not_tried_where_it_could_do_less(whereon, tmp_path, model, given):
    (tmp_path / "x.json").write_text(given)
    trials = whereon.json("tune", MODELS / model, "-i x.json", ONLY_TRACT)["trials"]
    assert "backend=tract" not in [trial["name"] for trial in trials]


def test_only_what_was_found_is_stored(whereon):
    profile = store(whereon, LINEAR, "--session-option optimization.enable_gelu_approximation=1")
    assert (profile["settings"], profile["measured_on"]) == ({}, "cpu")
    assert whereon.run("linear.onnx")["settings"]["session_options"] is None


def test_a_profile_whose_device_agrees_is_followed(same_machine, tmp_path):  # noqa: F811
    def tuning(report):
        return report["settings"]["opt_level"], report["settings"]["spin"] is False

    untuned = tuning(run(same_machine))
    assert untuned != ("basic", True)
    restore_cache(tmp_path)  # a stored one, since what tune finds depends on this machine's speed
    for flags in ("--device cpu", "--providers cpu"):
        assert tuning(run(same_machine, flags)) == ("basic", True)
    for flags, why in (
        ("--providers cuda,cpu", "it is for cpu, and this session asks for cuda,cpu"),
        ("--policy latency", "policy latency"),
    ):
        report = run(same_machine, flags)
        assert (report["profile"], tuning(report)[0]) == (None, untuned[0])
        assert why in notes(report)["profile_not_followed"]

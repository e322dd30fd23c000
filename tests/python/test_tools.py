"""bench, verify, tune and the cache, from Python."""

import numpy as np
import pytest
import whereon
from harness import MODELS

pytestmark = pytest.mark.suite("default")
RELU = MODELS / "relu.onnx"
X = {"x": np.array([-1, 2], np.float32)}


def test_bench_and_verify():
    seen = []
    result = whereon.bench(
        RELU, [X, {"x": [1, 2, 3]}], compare=[{"intra_threads": 1}], seconds=0.001, cache="off",
        progress=lambda doing, done: seen.append(done),
    )  # fmt: skip
    assert [row["name"] for row in result.rows[:3]] == [
        "baseline",
        "intra_threads=1",
        "A/A control",
    ]
    assert [(case["shapes"], case["made_up"]) for case in result.cases] == [
        ({"x": [2]}, []),
        ({"x": [3]}, []),
    ]
    assert seen == sorted(seen) != []
    assert "<svg" in result.to_html()
    assert whereon.verify(RELU, X, expected={"y": [0, 2]}).passed
    assert not whereon.verify(RELU, X, expected={"y": [0, 2.1]}).passed
    assert len(whereon.verify(RELU, dims={"n": [1, 2]}, shapes={"x": (4,)}).cases) == 2
    with pytest.raises(whereon.ConfigError, match="runs cannot be 'many'"):
        whereon.verify(RELU, runs="many")


def test_what_the_callback_raises_ends_the_work():
    def stop(doing, done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        whereon.tune(RELU, progress=stop)


def test_sessions_follow_the_profile_and_the_cache(tmp_path):
    cache = {"cache_dir": tmp_path}
    assert whereon.stored_profile(RELU, **cache) is None
    whereon.tune(RELU, X, intra_threads=1, opt_level="basic", backend="ort", **cache)
    assert whereon.stored_profile(RELU, **cache) == {}  # it found nothing, and the rest was given
    assert whereon.warm_cache(RELU, **cache).cache["status"] == "hit"

    for model in (RELU, RELU.read_bytes()):
        report = whereon.Session(model, **cache).report
        assert (report.cache["status"], report.profile["aim"]) == ("hit", "latency")
    drop_in = whereon.InferenceSession(RELU, **cache).report
    assert (drop_in.cache["status"], drop_in.profile["aim"]) == ("hit", "latency")

    for tuned, kind in ((False, "model"), (True, "profile")):
        removed = whereon.clear_cache(RELU, tuned=tuned, **cache).entries
        assert [entry["kind"] for entry in removed] == [kind]
        assert whereon.list_cache(tuned=tuned, **cache).entries == []


@pytest.mark.parametrize("kind", [whereon.Session, whereon.InferenceSession])
@pytest.mark.parametrize("model", ["linear.onnx", "classifier.onnx"])
def test_saved_outputs_guard_either_kind_of_session(tmp_path, kind, model):
    file = tmp_path / "saved"
    assert whereon.verify(MODELS / model, save=file).saved == str(file)
    session = kind(MODELS / model, expect_outputs=file, opt_level="basic")
    assert (session.report.expected_outputs.cases_run, session.stats().runs) == (1, 0)
    whereon.verify(MODELS / "scalar.onnx", save=file)
    with pytest.raises(whereon.MismatchError):
        kind(MODELS / model, expect_outputs=file)


def test_profile(tmp_path):
    result = whereon.profile(
        MODELS / "relu.onnx", {"x": [1]}, compare=[{"opt_level": "none"}], trace=tmp_path / "t.json"
    )
    assert (result.ops[0].op, result.compared[0].name) == ("Relu", "opt_level=none")
    assert "Relu" in result.to_html()
    assert "Relu" in (tmp_path / "t.json").read_text()

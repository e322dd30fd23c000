"""whereon profile, on the real runtimes' profilers."""

import json
import os

import onnx
import pytest
from harness import MODELS, runtime, webgpu
from models import parse

CONV = (MODELS / "conv.onnx", "--dim batch=16")


def calls_of(result):
    return {(each["op"], each["provider"]): each["calls"] for each in result["ops"]}


@pytest.mark.parametrize(
    "backend", ["ort", pytest.param("openvino", marks=pytest.mark.suite("default"))]
)
def test_the_lists_agree_and_the_fingerprint_stays(whereon, tmp_path, backend):
    (tmp_path / "temporary").mkdir()
    flags = "--backend", backend, "--cache write"
    fingerprint = whereon.run(*CONV, *flags)["fingerprint"]
    result = whereon.json("profile", *CONV, *flags, "--trace t.json", env={"TMPDIR": "temporary"})
    assert result["report"]["fingerprint"] == fingerprint
    assert any("Conv" in op for op, _ in calls_of(result))
    (provider,) = result["providers"]
    assert 0 < provider["seconds"] <= result["seconds"]
    for shares in (result["ops"], result["nodes"]):
        seconds = [each["seconds"] for each in shares]
        assert seconds == sorted(seconds, reverse=True)
        assert sum(seconds) == pytest.approx(provider["seconds"])
        assert sum(each["share"] for each in shares) == pytest.approx(1)
    assert [each["calls"] for each in result["nodes"]] == pytest.approx([1] * len(result["nodes"]))
    spans = [e for e in json.loads((tmp_path / "t.json").read_text())["traceEvents"] if "dur" in e]
    assert len(spans) == len(result["nodes"]) * (result["runs"] if backend == "ort" else 1)
    assert not os.listdir(tmp_path / "temporary")


def test_a_loop_does_not_count_its_body_again(whereon, tmp_path):
    result = whereon.json("profile", MODELS / "loop.onnx", "--dim n=100000 --trace t.json")
    assert calls_of(result)["Sin", "cpu"] == pytest.approx(2)
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    outermost = sum(event["dur"] for event in events if event["name"] == "Loop") / result["runs"]
    assert sum(each["seconds"] for each in result["ops"]) * 1e6 == pytest.approx(outermost, abs=2)


@pytest.mark.suite("default")
def test_copies_between_devices(whereon):
    flags = "--device webgpu", "--compare device=cpu"
    result = whereon.json("profile", MODELS / "determinant.onnx", *flags, env=webgpu())
    assert {each["provider"] for each in result["providers"]} == {"webgpu", "cpu"}
    assert "MemcpyToHost" in {each["op"] for each in result["copies"]}
    assert result["compared"][0]["copies"] == []


@pytest.mark.parametrize("version", ["onnxruntime", "onnxruntime-1.20"])
def test_two_models_side_by_side_with_names_that_stay_text(whereon, tmp_path, version):
    name = '<b>"a"\\c\n\x1b[31m'
    model = parse("g (float[n] x) => (float[n] y) {y = Exp(x)}")
    model.graph.node[0].name = name
    onnx.save(model, tmp_path / "odd.onnx")
    flags = "--dim n=9 --compare model=odd.onnx --html p.html --ort-library", runtime(version)
    result = whereon.json("profile", MODELS / "relu.onnx", *flags)
    assert list(calls_of(result)) == [("Relu", "cpu")]
    assert result["compared"][0]["nodes"][0]["name"] == name
    page = (tmp_path / "p.html").read_text()
    assert ("&lt;b&gt;" in page, "<b>" in page) == (True, False)
    printed = whereon("profile", MODELS / "relu.onnx", *flags).stdout
    assert all(word in printed for word in ("Relu", "Exp", "model=odd.onnx"))
    assert "\x1b" not in printed


@pytest.mark.suite("default")
def test_a_backend_without_a_profiler(whereon):
    assert "has no profiler" in whereon.error(3, "profile", *CONV, "--backend tract")

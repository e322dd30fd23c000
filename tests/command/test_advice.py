"""Errors and warnings that name the real cause, and a way out that works."""

import json
import resource

import numpy as np
import onnx
import pytest
from harness import BUILD, MODELS, warnings
from models import parse

CUSTOM = BUILD / "fakes/libcustom_ops.so"
ONCE = pytest.mark.suite("default")


def test_custom_operators(whereon, tmp_path):
    said = whereon.refusal(4, "custom.onnx")
    assert all(
        part in said for part in ("ai.onnx.contrib", "onnxruntime-extensions", "--custom-ops")
    )
    (tmp_path / "x.json").write_text('{"x": [1, 2]}')
    report = whereon.json("run", MODELS / "custom.onnx", "-i x.json -o y.npz --custom-ops", CUSTOM)
    assert np.load(tmp_path / "y.npz")["y"].tolist() == [2, 4]
    assert report["placement"]["cpu"]["ops"] == {"Twice": 1}

    (tmp_path / "other.so").write_bytes(CUSTOM.read_bytes() + b"\0")
    other = whereon.run("custom.onnx", env={"WHEREON_CUSTOM_OPS": tmp_path / "other.so"})
    assert other["fingerprint"] != report["fingerprint"]
    assert "does not exist" in whereon.refusal(2, "custom.onnx", "--custom-ops nowhere.so")


def test_a_type_without_a_kernel(whereon, tmp_path):
    onnx.save(
        parse(
            "g (double[2,2] x) => (double y) {y = Det(x)}".replace("double", "bfloat16"),
            '"": 22',
            10,
        ),
        tmp_path / "m.onnx",
    )
    version = whereon.json("info")["ort"]["version_string"]
    assert f"ONNX Runtime {version} does not have this operator" in whereon.error(
        4, "run m.onnx --random"
    )


def test_the_step_out_of_a_newer_ir_version_works(whereon, tmp_path, monkeypatch):
    onnx.save(
        parse("g (float[1] x) => (float[1] y) {y = Relu(x)}", ir_version=99), tmp_path / "m.onnx"
    )
    said = whereon.error(4, "run m.onnx --random")
    assert "IR version 99, but ONNX Runtime" in said
    monkeypatch.chdir(tmp_path)
    exec(said.split("in Python, ")[1], {"onnx": onnx, "FILE": "m.onnx", "NEW_FILE": "new.onnx"})
    whereon.json("run new.onnx --random")


def test_a_failed_run_says_what_it_was_given(whereon):
    assert "the run was given 'x' as float32[3]" in whereon.refusal(6, "reshape.onnx", "--dim n=3")


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


@ONCE
def test_too_little_memory_is_not_the_models_fault(whereon, tmp_path):
    graph = "g (int64[1] n) => (float[m] y) {y = ConstantOfShape(n)}"
    onnx.save(parse(graph), tmp_path / "m.onnx")
    (tmp_path / "n.json").write_text('{"n": [4000000000]}')
    said = whereon.error(6, "run m.onnx -i n.json", **limited(resource.RLIMIT_AS, 2**31))
    assert "there is not enough memory" in said
    assert "low_memory" in said


def no_room_for_a_thread():
    resource.setrlimit(resource.RLIMIT_STACK, (2**33, 2**33))
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))


@ONCE
def test_a_limit_on_threads_falls_back_to_one(whereon):
    limit = {"preexec_fn": no_room_for_a_thread}
    report = whereon.run("linear.onnx", "--policy '{\"intra_threads\": 4}'", **limit)
    assert warnings(report) == ["thread_limit"]
    assert [report["settings"][key] for key in ("intra_threads", "threads_decided_by")] == [
        1,
        "thread_limit",
    ]
    assert "refused to start a thread" in whereon.refusal(
        3, "linear.onnx", "--intra-threads 4", **limit
    )


@ONCE
def test_a_crash_still_prints_one_error(whereon, tmp_path):
    onnx.save(
        parse("g (int64[n] a, int64[n] b) => (int64[n] y) {y = Div(a, b)}"), tmp_path / "m.onnx"
    )
    (tmp_path / "x.json").write_text(json.dumps({"a": [-(2**63)], "b": [-1]}))
    assert "crashed" in whereon.error(6, "run m.onnx -i x.json")


def test_an_option_that_the_runtime_does_not_know(whereon):
    report = whereon.run("relu.onnx", "--session-option enable_profiling=1")
    assert warnings(report) == ["unknown_session_option"]
    assert report["fingerprint"] == whereon.run("relu.onnx")["fingerprint"]
    assert warnings(whereon.run("relu.onnx", "--session-option session.disable_prepacking=1")) == []


def test_the_runtimes_warning_reaches_the_report_once(whereon, tmp_path):
    graph = """g (float[1] x, float[1] a, float[1] b) => (float[1] y)
        <float[1] a = {1}, float[1] b = {2}> {y = Sum(x, a, b)}"""
    onnx.save(parse(graph), tmp_path / "m.onnx")
    result = whereon("run m.onnx --random --json")
    assert warnings(json.loads(result.stdout)) == ["runtime_warning"]
    assert result.stderr.count("warning") == 1


def test_a_provider_that_the_runtime_lists_is_never_unknown(whereon):
    report = whereon.run("relu.onnx", "--providers AzureExecutionProvider,CPUExecutionProvider")
    assert (report["active"], warnings(report)) == (["cpu"], [])


@pytest.mark.parametrize(
    ("flags", "threads", "decided_by"),
    [
        ("", 3, "variable"),
        ("--policy throughput", 3, "variable"),
        ("--intra-threads 5", 5, "setting"),
    ],
)
def test_the_runtimes_variable_for_threads(fake, flags, threads, decided_by):
    settings = fake.run("relu.onnx", flags, env={"ORT_INTRA_OP_NUM_THREADS": 3})["settings"]
    assert (settings["intra_threads"], settings["threads_decided_by"]) == (threads, decided_by)
    assert f"SetIntraOpNumThreads {threads}" in fake.last_load()

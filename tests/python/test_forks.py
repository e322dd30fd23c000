"""A forked child goes on with the model that was opened."""

import json
import shutil

import onnx
import pytest
from harness import BUILD, MODELS
from models import parse

pytestmark = pytest.mark.suite("default")
PLUGIN = f"plugins=[{str(BUILD / 'fakes/libtest_plugin.so')!r}], device='test'"
IN_A_CHILD = """
import os, sys, threading, numpy, onnxruntime, whereon

def in_a_child(work):
    if os.fork() == 0:
        work()
        sys.exit()
    assert os.wait()[1] == 0

x = {"x": numpy.float32([-1, 2])}
"""


def run(python, *lines):
    return python.output(IN_A_CHILD + "\n".join(lines))


@pytest.mark.parametrize("change", ["os.replace('other.onnx', 'm.onnx')", "os.remove('m.onnx')"])
@pytest.mark.parametrize(
    ("opening", "result", "where"),
    [
        ("Session('m.onnx')", "run(x)['y']", "cpu"),
        ("Session('m.onnx', intra_threads=2)", "run(x)['y']", "cpu"),
        ("InferenceSession('m.onnx')", "run(None, x)[0]", "cpu"),
        (f"InferenceSession('m.onnx', {PLUGIN})", "run(None, x)[0]", "test"),
    ],
    ids=["shared", "loaded again", "drop-in shared", "drop-in loaded again"],
)
def test_the_file_changes_before_the_fork(python, tmp_path, opening, result, where, change):
    shutil.copy(MODELS / "relu.onnx", tmp_path / "m.onnx")
    onnx.save(parse("g (float[n] x) => (float[n] y) {y = Neg(x)}"), tmp_path / "other.onnx")
    printed = run(
        python,
        f"session = whereon.{opening}",
        "before = session.report.fingerprint",
        change,
        f"in_a_child(lambda: print(session.{result}.tolist(), *session.report.placement, "
        "session.report.fingerprint == before))",
    )
    assert printed == f"[0.0, 2.0] {where} True"


def test_external_weights_that_are_deleted(python, tmp_path):
    for name in ("external.onnx", "external.data"):
        shutil.copy(MODELS / name, tmp_path)
    printed = run(
        python,
        "session = whereon.Session('external.onnx', intra_threads=2)",
        "os.remove('external.data')",
        "in_a_child(lambda: print(round(session.run({'x': [[7] * 4]})['y'].sum())))",
    )
    assert printed == "66"


def test_a_shared_session_says_that_its_threads_are_gone(python):
    report = json.loads(
        run(
            python,
            f"session = whereon.InferenceSession({str(MODELS / 'relu.onnx')!r}, intra_threads=2)",
            "in_a_child(lambda: print(session.report.to_json()))",
        )
    )
    assert [report["settings"][key] for key in ("intra_threads", "threads_decided_by")] == [
        1,
        "fork",
    ]
    assert "threads_lost_in_fork" in [each["code"] for each in report["diagnostics"]]


def test_many_threads_load_it_again_once(python):
    printed = run(
        python,
        f"session = whereon.InferenceSession({str(MODELS / 'relu.onnx')!r}, {PLUGIN})",
        "plain = whereon._backend.WithoutFallback",
        "loads = []",
        "whereon._backend.WithoutFallback = lambda *a, **k: loads.append(a[0]) or plain(*a, **k)",
        "def work():",
        "    threads = [threading.Thread(target=session.run, args=(None, x)) for _ in range(16)]",
        "    for step in (threading.Thread.start, threading.Thread.join):",
        "        list(map(step, threads))",
        "    print(sum(model != whereon._backend.SMALL_MODEL for model in loads))",
        "in_a_child(work)",
    )
    assert printed == "1"


@pytest.mark.parametrize("settings", ["", PLUGIN], ids=["shared", "loaded again"])
def test_io_bindings_from_before_and_after_the_fork(python, settings):
    printed = run(
        python,
        f"session = whereon.InferenceSession({str(MODELS / 'relu.onnx')!r}, {settings})",
        "def bound():",
        "    binding = onnxruntime.IOBinding(session)",
        "    binding.bind_cpu_input('x', x['x'])",
        "    binding.bind_output('y')",
        "    return binding",
        "before = bound()",
        "def work():",
        "    for binding in (bound(), before):",
        "        session.run_with_iobinding(binding)",
        "        print(binding.copy_outputs_to_cpu()[0].tolist())",
        "in_a_child(work)",
    )
    assert printed.splitlines() == ["[0.0, 2.0]"] * 2

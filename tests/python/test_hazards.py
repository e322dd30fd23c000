"""Cancelled runs, exits, forks, and models that cannot be trusted."""

import json
import pickle
import shutil

import numpy as np
import onnxruntime
import pytest
import whereon
from harness import MODELS

pytestmark = pytest.mark.suite("default")


def test_a_run_is_cancelled_or_passes_its_limit(python):
    script = f"""
        import threading, whereon
        session = whereon.Session({str(MODELS / "endless.onnx")!r})
        cancellation = whereon.Cancellation()
        threading.Timer(0.05, cancellation.cancel).start()
        for limit in ({{"cancellation": cancellation}}, {{"time_limit": 0.05}}):
            try:
                session.run({{"x": [1], "turns": 2**62}}, **limit)
            except whereon.CancelledError as error:
                print(error)
        print(session.run({{"x": [1], "turns": 1}})["y"], cancellation.is_cancelled)"""
    said = ["the run was cancelled", "the run exceeded its time limit of 0.05 s", "[-1.] True"]
    assert python.output(script).splitlines() == said


def test_an_exit_while_daemon_threads_run(python):
    script = f"""
        import threading, numpy, whereon
        session = whereon.Session({str(MODELS / "conv.onnx")!r})
        busy = threading.Semaphore(0)
        def serve():
            while True:
                session.run({{"image": numpy.zeros((4, 3, 32, 32), "f4")}})
                busy.release()
        for _ in range(4):
            threading.Thread(target=serve, daemon=True).start()
            busy.acquire()"""
    result = python.script(script)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_drop_in_after_fork_and_pickle(python):
    script = f"""
        import os, pickle, sys, numpy, whereon
        session = whereon.InferenceSession({str(MODELS / "conv.onnx")!r}, intra_threads=2)
        feeds = {{"image": numpy.ones((8, 3, 32, 32), "f4")}}
        (expected,) = session.run(None, feeds)
        copy = pickle.loads(pickle.dumps(session))
        assert copy.report.settings == session.report.settings
        assert (copy.run(None, feeds)[0] == expected).all()
        inherited = session._sess
        if os.fork() == 0:
            works = (session.run(None, feeds)[0] == expected).all()
            sys.exit(not works or session._sess is not inherited)
        print(os.wait()[1])"""
    assert python.output(script) == "0"


class Derived(whereon.InferenceSession):
    pass


class PicklingItself(whereon.InferenceSession):
    def __getstate__(self):
        return {"model": MODELS / "relu.onnx"}

    def __setstate__(self, state):
        self.__init__(state["model"], intra_threads=3)


@pytest.mark.parametrize("kind", [whereon.InferenceSession, Derived])
def test_a_pickled_drop_in_keeps_its_class_providers_and_options(kind):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 3
    providers = [("CUDAExecutionProvider", {"device_id": 1}), "CPUExecutionProvider"]
    session = kind((MODELS / "relu.onnx").read_bytes(), options, providers, opt_level="basic")
    copy = pickle.loads(pickle.dumps(session))
    assert type(copy) is kind
    assert (copy.report.settings["intra_threads"], copy.report.settings["opt_level"]) == (
        3,
        "basic",
    )
    assert "skipped cuda" in repr(copy.report)


def test_a_subclass_of_the_drop_in_may_pickle_itself():
    copy = pickle.loads(pickle.dumps(PicklingItself(MODELS / "pair.onnx")))
    assert [given.name for given in copy.get_inputs()] == ["x"]
    assert copy.report.settings["intra_threads"] == 3


def test_a_forked_child_reports_beside_its_parent(python, tmp_path):
    script = f"""
        import os, numpy, onnxruntime
        session = onnxruntime.InferenceSession({str(MODELS / "relu.onnx")!r})
        if os.fork() == 0:
            session.run(None, {{"x": numpy.ones(2, "f4")}})
            os._exit(0)
        print(os.wait()[1])"""
    assert python.output(script, "-m whereon --report r.json") == "0"
    assert len(json.loads((tmp_path / "r.json").read_text())) == 2


def test_the_drop_in_takes_the_same_files_and_refuses_the_same(tmp_path):
    x = {"x": np.ones((1, 4), np.float32)}
    (tmp_path / "link.onnx").symlink_to(MODELS / "external.onnx")
    for model in (
        MODELS / "linear.ort",
        (MODELS / "linear.ort").read_bytes(),
        tmp_path / "link.onnx",
    ):
        session = whereon.InferenceSession(model)
        assert session.run(None, x)[0][0, 0] == pytest.approx(18 / 7)
        assert session.report.precision == "fp32"
    shutil.copy(MODELS / "external.onnx", tmp_path)
    (tmp_path / "external.data").symlink_to(MODELS / "external.data")
    with pytest.raises(whereon.ModelError, match="outside its folder") as refusal:
        whereon.InferenceSession(tmp_path / "external.onnx")
    assert refusal.value.is_untrusted


def test_errors_stay_text_and_losses_are_logged(caplog):
    session = whereon.Session(MODELS / "relu.onnx")
    with pytest.raises(whereon.InputError, match=r"\\x1b\[2J"):
        session.run({"\x1b[2J": np.zeros(1)})
    session.run({"x": [0.1, 2**24]})
    assert not caplog.messages
    session.run({"x": [2**24 + 1]})
    assert caplog.messages == ["input 'x' has values that change when converted to float32"]

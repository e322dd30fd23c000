import logging
import pickle
import sys
import threading

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
import whereon
from harness import BUILD, HOSTS, MODELS, finding
from models import passing
from onnx import helper

pytestmark = pytest.mark.suite("default")
X = np.array([-1, 2], np.float32)


def test_a_run_and_its_report():
    session = whereon.Session(
        MODELS / "pair.onnx", providers=[("cuda", {"device_id": 1})], fallback="lenient"
    )
    assert {k: v.tolist() for k, v in session.run({"a": X, "b": X}).items()} == {
        "sum": [-2, 4],
        "gap": [0, 0],
    }
    assert list(session.run({"a": X, "b": X}, ["gap"])) == ["gap"]
    assert session.report.to_dict()["active"] == session.report.active == ["cpu"]
    assert repr(session.report).startswith(
        "<whereon.Report nodes on cpu (2); skipped cuda (not_in_runtime)"
    )
    assert session.report.ort["library"].startswith(onnxruntime.__path__[0])
    assert [value["name"] for value in session.model.inputs] == ["a", "b"]


@pytest.mark.parametrize(
    "kind",
    [
        np.float16,
        np.float64,
        np.int8,
        np.uint64,
        np.longlong,
        bool,
        ml_dtypes.bfloat16,
        ml_dtypes.float8_e5m2,
    ],
)
def test_types_in_every_layout(kind):
    x = np.arange(6).reshape(2, 3).astype(kind)
    session = whereon.Session(passing(helper.np_dtype_to_tensor_dtype(x.dtype)).SerializeToString())
    layouts = [x, x.T, x[:, ::2], x[:0]] + (
        [x.astype(x.dtype.newbyteorder())] if x.dtype.kind in "iu" else []
    )
    for given in layouts:
        y = session.run({"x": given})["y"]
        assert (y.dtype, y.shape, y.tolist()) == (x.dtype, given.shape, given.tolist())


def test_strings_scalars_lists_and_dlpack():
    class Foreign:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    strings = whereon.Session(MODELS / "strings.onnx")
    for given in (["é", ""], np.array(["é", ""]), np.array(["é".encode(), b""])):
        assert strings.run({"x": given})["y"].tolist() == ["é", ""]
    assert whereon.Session(MODELS / "scalar.onnx").run({"x": np.float32(2)})["y"].shape == ()
    for given in ([-1, 2], Foreign()):
        assert whereon.Session(MODELS / "relu.onnx").run({"x": given})["y"].tolist() == [0, 2]


def test_nothing_is_copied():
    import tracemalloc  # it sees NumPy's allocations, and not the runtime's

    session = whereon.Session(MODELS / "relu.onnx")
    x = np.ones(1_000_000, np.float32)
    x.flags.writeable = False
    session.run({"x": x})
    tracemalloc.start()
    y = session.run({"x": x})["y"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    del session
    assert peak < 10_000
    assert (y.flags.owndata, y.sum()) == (False, 1_000_000)


def test_a_run_is_not_misled_by_the_one_before():
    session = whereon.Session(MODELS / "pair.onnx")
    memory, ones = np.arange(4, dtype=np.float32), np.ones(4, np.float32)

    def gap(**inputs):
        return session.run(inputs)["gap"].tolist()

    assert gap(a=memory, b=ones) == [-1, 0, 1, 2]
    memory += 1
    assert gap(a=memory, b=ones) == [0, 1, 2, 3]
    assert gap(b=memory, a=ones) == [0, -1, -2, -3]
    assert gap(b=memory[:2], a=ones[:2]) == [0, -1]
    assert gap(b=memory[::2], a=ones[:2]) == [0, -2]
    for wrong in (memory.view(np.int32), memory.reshape(2, 2)):
        gap(a=memory, b=ones)
        with pytest.raises(whereon.InputError, match="must be float32"):
            gap(a=wrong, b=ones)
    with pytest.raises(whereon.InputError, match="no input 'c'"):
        gap(a=memory, c=ones)
    with pytest.raises(TypeError):
        session.run()

    texts = whereon.Session(MODELS / "strings.onnx")
    name, words = texts.model.inputs[0].name, np.array(["a"], object)
    for words[0] in ("a", "b"):
        assert [each.tolist() for each in texts.run({name: words}).values()] == [[words[0]]]


def test_other_threads_go_on_during_a_run():
    session = whereon.Session(MODELS / "endless.onnx")
    cancellation, go = whereon.Cancellation(), threading.Event()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # only letting go of the GIL can now wake the other thread
    try:
        thread = threading.Thread(target=lambda: (go.wait(), cancellation.cancel()))
        thread.start()
        inputs = {"x": np.ones(1, np.float32), "turns": np.array(2**62)}
        go.set()
        with pytest.raises(whereon.CancelledError, match="was cancelled"):
            session.run(inputs, cancellation=cancellation, time_limit=60)
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize(
    ("kind", "said", "action"),
    [
        (whereon.ConfigError, "did you mean 'device'", lambda: whereon.info(devise="cpu")),
        (
            whereon.UnavailableError,
            "not_in_runtime",
            lambda: whereon.Session(MODELS / "relu.onnx", device="cuda"),
        ),
        (whereon.ModelError, "not an ONNX model", lambda: whereon.Session(b"junk")),
        (
            whereon.MismatchError,
            "w1-0",
            lambda: whereon.Session(MODELS / "relu.onnx", expect_fingerprint="w1-0"),
        ),
        (
            whereon.InputError,
            "but is float64",
            lambda: whereon.Session(MODELS / "relu.onnx").run({"x": np.ones(1)}),
        ),
        (
            whereon.InputError,
            "no input 'z'",
            lambda: whereon.Session(MODELS / "relu.onnx").run({"z": X}),
        ),
        (
            whereon.InputError,
            "cannot hold",
            lambda: whereon.Session(MODELS / "lookup.onnx").run({"index": [0.5]}),
        ),
        (
            whereon.InputError,
            "dict of arrays",
            lambda: whereon.Session(MODELS / "relu.onnx").run(X),
        ),
        (
            whereon.InferenceError,
            "Gather",
            lambda: whereon.Session(MODELS / "lookup.onnx").run({"index": [9]}),
        ),
    ],
)
def test_exceptions_by_code(kind, said, action):
    with pytest.raises(kind, match=said) as caught:
        action()
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_warnings_go_through_logging(caplog):
    with caplog.at_level(logging.WARNING, "whereon"):
        whereon.info(providers=["sundial"], fallback="lenient")
    assert "unknown provider 'sundial'" in caplog.text


def test_plan_and_doctor():
    assert whereon.plan(HOSTS / "apple-laptop.json").chain[0]["name"] == "coreml"
    planned = whereon.plan(HOSTS / "container.json", model=MODELS / "hub")
    assert planned.candidates[0]["variant"]["precision"] == "fp16"
    findings = whereon.doctor()
    assert finding(findings, "cpu")["works"]
    assert findings.ort["library"] == whereon.info().ort["library"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_spawned_child_chooses_again_and_a_forked_one_does_not(python, method):
    source = f"""
        import multiprocessing, os, whereon

        def work(session):
            y = session.run({{"x": [-1, 2]}})["y"]
            print(y.tolist(), session.report.settings["intra_threads"], flush=True)

        if __name__ == "__main__":
            os.environ["WHEREON_INTRA_THREADS"] = "2"
            session = whereon.Session({str(MODELS / "relu.onnx")!r})
            os.environ["WHEREON_INTRA_THREADS"] = "3"
            child = multiprocessing.get_context({method!r}).Process(target=work, args=(session,))
            child.start()
            child.join()
            work(session)
            raise SystemExit(child.exitcode)
    """
    threads = 2 if method == "fork" else 3
    assert python.output(source).splitlines() == [f"[0.0, 2.0] {threads}", "[0.0, 2.0] 2"]


@pytest.mark.parametrize("order", ["ours(); theirs(); ours()", "theirs(); ours(); theirs()"])
@pytest.mark.parametrize("provider", ["CPU", "OpenVINO"])
def test_two_runtimes_in_one_process(python, order, provider):
    source = f"""
        import numpy as np
        model = {str(MODELS / "conv.onnx")!r}
        feeds = {{"image": np.ones((1, 3, 32, 32), np.float32)}}

        def ours():
            import whereon
            session = whereon.Session(model, device={provider!r})
            print(round(float(session.run(feeds)["scores"].sum()), 1), *session.report.placement)

        def theirs():
            import onnxruntime
            session = onnxruntime.InferenceSession(model, providers=["{provider}ExecutionProvider"])
            name = session.get_providers()[0].removesuffix("ExecutionProvider").lower()
            print(round(float(session.run(None, feeds)[0].sum()), 1), name)

        {order}
    """
    env = {"PYTHONPATH": BUILD / "other-wheel/site-packages"} if provider == "OpenVINO" else {}
    (line,) = set(python.output(source, env=env).splitlines())
    assert line.endswith(provider.lower())


def test_importing_is_light(python):
    assert (
        python.output("import sys, whereon; print({'numpy', 'onnxruntime'} & set(sys.modules))")
        == "set()"
    )

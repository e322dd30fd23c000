"""The drop-in while a backend other than onnxruntime computes."""

import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime as ort
import pytest
import whereon
from harness import MINILM, MODELS, WITHOUT_BF16
from models import parse

pytestmark = pytest.mark.suite("default")
BOTH = pytest.mark.parametrize("backend", ["openvino", "tract"])
X = np.array([1, -2], "f")


def pair(model, *arguments, backend="openvino", **settings):
    ours = whereon.InferenceSession(model, *arguments, backend=backend, **settings)
    return ours, ort.InferenceSession(model, *arguments)


def warned(session):
    return [each.code for each in session.report.diagnostics if each.level == "warning"]


def described(session):
    about = session.get_modelmeta()
    lists = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    return (
        [[(type(each), each.name, each.type, each.shape) for each in one] for one in lists],
        {name: getattr(about, name) for name in dir(about) if not name.startswith("_")},
        session.get_providers(),
    )


@BOTH
def test_the_same_answers_to_questions_and_runs(backend):
    model = parse("""g (float[n,3] x, int64 k, float[1] b) => (float[n,unknown] z, int64 m)
        <float[1] b = {10}> {z = Add(x, b) m = Neg(k)}""")
    model.metadata_props.add(key="labels", value="é\n" * 100)
    model.model_version = 300
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    ours = whereon.InferenceSession(model.SerializeToString(), None, providers, backend=backend)
    theirs = ort.InferenceSession(model.SerializeToString(), None, providers[1:])
    assert described(ours) == described(theirs)
    assert ours.get_outputs()[0].shape == ["n", 3]
    feeds = {"k": np.array(2), "x": np.ones((3, 2), "f").T}
    for names in (None, [], ["m", "z"], ("z",)):
        for given in (feeds, feeds | {"x": [[1, 2, 3]]}):
            actual, expected = ours.run(names, given), theirs.run(names, given)
            assert isinstance(actual, list)
            for one, other in zip(actual, expected, strict=True):
                np.testing.assert_array_equal(one, other, strict=True)
    assert ours.report.backend == pickle.loads(pickle.dumps(ours)).report.backend == backend


@pytest.mark.parametrize(
    ("names", "feeds"),
    [
        (None, {}),
        (None, {"a": X, "b": X, "c": X}),
        (None, {"a": X, "b": X.astype("d")}),
        (None, {"a": X, "b": X[None]}),
        (None, {"a": X, "b": None}),
        (None, {"a": X, "b": np.ones(3, "f")}),
        (None, None),
        (["none"], {"a": X, "b": X}),
        ("sum", {"a": X, "b": X}),
    ],
)
def test_a_bad_run_raises_onnxruntimes_exception_and_moves_nothing(names, feeds):
    ours, theirs = pair(MODELS / "pair.onnx")
    with pytest.raises(Exception) as expected:  # noqa: PT011
        theirs.run(names, feeds)
    with pytest.raises(expected.type):
        ours.run(names, feeds)
    assert ours.run(["sum"], {"a": X, "b": X})[0].tolist() == [2, -4]
    assert ours.report.backend == "openvino"


def through_a_binding(session):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X[:1])
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()[0]


def with_values(session):
    value = ort.OrtValue.ortvalue_from_numpy(X[:1])
    return session.run_with_ort_values(None, {"x": value})[0].numpy()


def overriding_a_weight(session):
    return session.run(None, {"x": X[:1], "bias": X[1:]})[0]


@BOTH
@pytest.mark.parametrize("call", [through_a_binding, with_values, overriding_a_weight])
def test_a_call_that_only_onnxruntime_serves(backend, call):
    ours, theirs = pair(MODELS / "default.onnx", backend=backend)
    assert (ours.run(None, {"x": X[:1]}), ours.report.backend) == ([11], backend)
    assert call(ours) == call(theirs)
    assert (ours.report.backend, warned(ours)) == ("ort", ["backend_left"])
    assert ours.run(None, {"x": X[:1]}) == [11]

    strict, _ = pair(MODELS / "default.onnx", backend=backend, fallback="strict")
    with pytest.raises(whereon.UnavailableError, match="lenient"):
        call(strict)
    assert (strict.run(None, {"x": X[:1]}), strict.report.backend) == ([11], backend)


def test_a_model_or_options_that_only_onnxruntime_takes():
    session, _ = pair(MODELS / "determinant.onnx")
    assert (session.report.backend, warned(session)) == ("ort", ["backend_left"])

    options = ort.SessionOptions()
    bias = ort.OrtValue.ortvalue_from_numpy(np.array([20], "f"))
    options.add_initializer("bias", bias)
    session, _ = pair(MODELS / "default.onnx", options)
    assert (session.run(None, {"x": X[:1]}), session.report.backend) == ([21], "ort")
    with pytest.raises(whereon.UnavailableError, match="add_initializer"):
        pair(MODELS / "default.onnx", options, fallback="strict")


def test_run_options():
    session, _ = pair(MODELS / "relu.onnx")
    options = ort.RunOptions()
    assert session.run(None, {"x": X}, options)[0].tolist() == [1, 0]
    options.terminate = True
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.Fail, match="terminate flag"):
        session.run(None, {"x": X}, options)
    assert session.report.backend == "openvino"


def test_threads_go_on_while_the_session_moves():
    session, _ = pair(MODELS / "relu.onnx", intra_threads=1)

    def work(number):
        if number == 200:
            session.io_binding()
        return session.run(None, {"x": np.array([number], "f")})[0].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(400))) == list(range(400))
    assert session.report.backend == "ort"


def test_onnxruntime_keeps_no_session_of_the_whole_model(monkeypatch):
    made = {}
    create = ort.InferenceSession._create_inference_session

    def noting(session, *arguments, **keywords):
        create(session, *arguments, **keywords)
        made[weakref.ref(session._sess)] = session._model_path

    monkeypatch.setattr(ort.InferenceSession, "_create_inference_session", noting)
    session = whereon.InferenceSession(MINILM, backend="openvino")
    assert [held() for held, path in made.items() if path] == [None]
    assert session.get_outputs()[0].shape[-1] == 384


APPLICATION = f"""
    import os, sys, numpy, onnxruntime
    cpu = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession("{MODELS}/linear.onnx", providers=cpu)
    run = lambda: session.run(None, {{"x": numpy.array([[0, 0, 0, 7]], "f")}})[0].dtype
    run()
    if os.fork() == 0:
        print(run(), session.report.backend, session.report.settings.precision, flush=True)
        os._exit(0)
    os.wait()
    print(any(name.startswith("openvino") for name in sys.modules))
    """


@pytest.mark.parametrize(
    ("flags", "env", "printed"),
    [
        ("--backend openvino", {}, "openvino None"),
        ("--backend openvino --intra-threads 1", {}, "openvino None"),
        ("--precision bf16", WITHOUT_BF16, "ort None"),
        pytest.param("--precision bf16", {}, "openvino bf16", marks=pytest.mark.bf16),
    ],
)
def test_under_the_launcher_and_in_a_forked_child(python, flags, env, printed):
    assert python.output(APPLICATION, "-m whereon", flags, env=env) == f"float32 {printed}\nFalse"

"""The report against the numbers: what it says is applied has its effect, and a fingerprint
vouches only for numbers that are the same."""

import copy
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import whereon
from harness import MODELS, ROOT, warnings
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from models import parse, with_weights

pytestmark = pytest.mark.suite("default", "parity")
GELU = "optimization.enable_gelu_approximation"
DENORMALS = "session.set_denormal_as_zero"
FOLDER = "session.model_external_initializers_file_folder_path"
# An output for each thing that an option can change: weights, a fusion, and a denormal product.
GRAPH = """g (float[n,64] x, float[1] tiny) => (float[n,64] y, float[1] product)
    <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
    h = MatMul(x, w) s = Add(h, bias)
    a = Div(s, root) b = Erf(a) c = Add(b, one) d = Mul(s, c) y = Mul(d, half)
    product = Mul(tiny, tiny)}"""
FEEDS = {
    "x": np.float32(np.random.default_rng(0).normal(size=(3, 64))),
    "tiny": np.float32([1e-20]),
}


def weights(number):
    return np.float32(np.random.default_rng(number).normal(0, 0.1, (64, 64)))


VALUES = [onnxruntime.OrtValue.ortvalue_from_numpy(weights(number)) for number in (8, 9)]
CALLS = [
    *(("add_initializer", "w", value) for value in VALUES),
    ("add_external_initializers", ["w"], VALUES[:1]),
    ("add_session_config_entry", GELU, "1"),
    ("add_session_config_entry", DENORMALS, "1"),
    ("add_session_config_entry", "optimization.disable_specified_optimizers", "GeluFusionL2"),
    ("add_free_dimension_override_by_name", "n", 3),
]


def options_after(*calls):
    options = onnxruntime.SessionOptions()
    for method, *arguments in calls:
        getattr(options, method)(*arguments)
    return options


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The same model's file in two folders, with other weights beside it."""
    root = tmp_path_factory.mktemp("models")
    for number, name in enumerate("ab"):
        (root / name).mkdir()
        model = with_weights(parse(GRAPH), w=weights(number), bias=weights(5)[0])
        onnx.save(model, root / name / "m.onnx", save_as_external_data=True, location="w.bin")
    return root


@st.composite
def recipes(draw):
    raw = {GELU: "1", DENORMALS: "1", "session.disable_prepacking": "1", FOLDER: "b"}
    chosen = {
        "opt_level": st.sampled_from(["none", "basic", "all"]),
        "intra_threads": st.integers(1, 3),
        "cpu_arena": st.booleans(),
        "parallel": st.booleans(),
        "memory_pattern": st.booleans(),
        "policy": st.sampled_from(["latency", "low_memory", "ort_defaults", "text_embed"]),
        "cache": st.sampled_from(["off", "write"]),
        "session_options": st.fixed_dictionaries(
            {}, optional={k: st.just(v) for k, v in raw.items()}
        ),
    }
    own = draw(st.fixed_dictionaries({}, optional=chosen))
    calls = draw(
        st.none()
        | st.lists(
            st.sampled_from(CALLS),
            max_size=2,
            unique_by=lambda call: call[0].endswith(("r", "rs")) or call[1],
        )
    )
    disabled = draw(st.sampled_from([None, ["GeluFusionL2"], ["MatMulAddFusion"]]))
    return draw(st.sampled_from("ab")), draw(st.booleans()), own, calls, disabled


def opened(files, recipe):
    """A session, and its outputs."""
    folder, as_bytes, own, calls, disabled = recipe
    raw = own.get("session_options", {})
    if as_bytes or FOLDER in raw:
        raw = raw | {FOLDER: str(files / raw.get(FOLDER, folder))}
    model = (files / folder / "m.onnx").read_bytes() if as_bytes else files / folder / "m.onnx"
    own = own | {"session_options": raw, "cache_dir": files / "cache"}
    if calls is None:
        session = whereon.Session(model, **own)
        return session, list(session.run(FEEDS).values())
    session = whereon.InferenceSession(
        model, options_after(*calls), disabled_optimizers=disabled, **own
    )
    return session, session.run(None, FEEDS)


def test_the_report_agrees_with_the_numbers(request, files):
    numbers_by_fingerprint = {}

    @seed(1)
    @settings(
        max_examples=3000 if request.config.option.suite == "parity" else 250,
        deadline=None,
        database=None,
    )
    @given(recipes())
    def check(recipe):
        session, (y, product) = opened(files, recipe)
        report = session.report
        numbers = y.tobytes() + product.tobytes()
        first, its_recipe = numbers_by_fingerprint.setdefault(report.fingerprint, (numbers, recipe))
        assert report.fingerprint
        assert numbers == first, its_recipe

        applied = report.settings.session_options or {}
        assert (product[0] == 0) == (DENORMALS in applied)
        assert FEEDS["tiny"][0] ** 2 != 0  # the rest of the program is left as it was
        if isinstance(session, whereon.InferenceSession):
            used = session.get_session_options()
            assert used.intra_op_num_threads == (report.settings.intra_threads or 0)
            assert used.enable_mem_pattern == (report.settings.memory_pattern is not False)
            assert (used.execution_mode.name == "ORT_PARALLEL") == bool(report.settings.parallel)
            assert used.enable_cpu_mem_arena == (report.settings.cpu_arena is not False)
            assert all(
                Path(used.get_session_config_entry(key)) == Path(applied[key]) for key in applied
            )

    check()
    distinct = {numbers for numbers, _ in numbers_by_fingerprint.values()}
    assert len(distinct) >= 12, "the recipes should change the numbers in many ways"


@pytest.mark.parametrize("kind", [whereon.Session, whereon.InferenceSession])
def test_the_reported_threads_exist(python, kind):
    script = f"""
        import os, onnxruntime, whereon
        for threads in (1, 4, None):
            before = len(os.listdir("/proc/self/task"))
            session = whereon.{kind.__name__}({str(MODELS / "conv.onnx")!r}, intra_threads=threads)
            started = len(os.listdir("/proc/self/task")) - before
            print(started + 1, session.report.settings.intra_threads)
            globals()[str(threads)] = session"""
    lines = [line.split() for line in python.output(script).splitlines()]
    assert [real for real, _ in lines] == [reported for _, reported in lines]


@pytest.mark.parametrize("call", CALLS[:5], ids=lambda call: call[0])
def test_an_override_is_not_vouched_for_and_survives_a_copy(files, call):
    model = files / "a/m.onnx"
    plain = whereon.InferenceSession(model).report.fingerprint
    with pytest.raises(whereon.MismatchError):
        whereon.InferenceSession(model, options_after(call), expect_fingerprint=plain)
    session = whereon.InferenceSession(model, options_after(call))
    reused = whereon.InferenceSession(model, session.get_session_options())
    # A session takes external initializers out of its options.
    like = whereon.InferenceSession(model) if call[0] == "add_external_initializers" else session
    for twin, original in (
        (pickle.loads(pickle.dumps(session)), session),
        (copy.copy(session), session),
        (reused, like),
    ):
        assert twin.report.fingerprint == original.report.fingerprint
        np.testing.assert_equal(twin.run(None, FEEDS), original.run(None, FEEDS))


def test_only_a_w1_fingerprint_is_read_by_the_earliest_rules(files):
    """They saw neither option, and so gave the plain fingerprint. One changes the numbers."""
    model = files / "a/m.onnx"
    plain = whereon.InferenceSession(model).report.fingerprint
    old = plain.replace("w2-", "w1-")
    steady = options_after()
    steady.use_deterministic_compute = True
    assert whereon.InferenceSession(model, steady, expect_fingerprint=old).report
    sized = options_after(CALLS[-1])
    for options, expected in [(steady, plain), (sized, plain), (sized, old)]:
        with pytest.raises(whereon.MismatchError):
            whereon.InferenceSession(model, options, expect_fingerprint=expected)


def test_options_that_whereon_has_not_seen(python):
    script = f"""
        import onnxruntime
        options = onnxruntime.SessionOptions()
        options.register_custom_ops_library({str(MODELS.parent / "fakes/libcustom_ops.so")!r})
        import whereon
        session = whereon.InferenceSession({str(MODELS / "custom.onnx")!r}, options)
        report = session.report
        print(session.run(None, {{"x": [2]}})[0], report.fingerprint, report.diagnostics[-1].code)
        try:
            whereon.InferenceSession(session._model_path, options, expect_fingerprint="w1")
        except whereon.MismatchError as error:
            print(*error.causes)"""
    assert python.output(script).splitlines() == [
        "[4.] None fingerprint_unknown",
        "the SessionOptions were made before `import whereon`",
    ]


def test_profiling_leaves_the_fingerprint(tmp_path):
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = whereon.InferenceSession(MODELS / "relu.onnx", options)
    assert session.report.fingerprint == whereon.Session(MODELS / "relu.onnx").report.fingerprint
    assert [str(path) for path in tmp_path.iterdir()] == [session.end_profiling()]


def test_bytes_with_an_fp16_file(tmp_path):
    graph = "g (float[1] x) => (float[1] y) {h = Cast <to = 1> (w) y = Mul(x, h)}"
    onnx.save(with_weights(parse(graph), w=np.float16([0.1])), tmp_path / "half.onnx")
    full = with_weights(parse(graph), w=np.float32([0.1])).SerializeToString()
    session = whereon.InferenceSession(full, fp16_model=tmp_path / "half.onnx", precision="fp16")
    assert session.report.precision == "fp16"
    assert session.run(None, {"x": [1]})[0][0] == np.float32(np.float16(0.1))


@pytest.mark.parametrize("kind", ["Session", "InferenceSession"])
def test_threads_that_the_model_stores(python, tmp_path, kind):
    model = onnx.load(MODELS / "relu.onnx")
    onnx.helper.set_model_props(
        model, {"ort_config": '{"session_options": {"intra_op_num_threads": 3}}'}
    )
    onnx.save(model, tmp_path / "m.onnx")
    script = f"import whereon; print(whereon.{kind}('m.onnx', intra_threads=5).report.to_json())"
    report = json.loads(python.output(script, env={"ORT_LOAD_CONFIG_FROM_MODEL": 1}))
    assert [report["settings"][key] for key in ("intra_threads", "threads_decided_by")] == [
        3,
        "model",
    ]
    assert warnings(report) == ["setting_ignored"]


def test_threads_of_a_shared_pool_are_unknown(python):
    script = f"""
        import onnxruntime, whereon
        onnxruntime.set_global_thread_pool_sizes(3, 1)
        options = onnxruntime.SessionOptions()
        options.use_per_session_threads = False
        session = whereon.InferenceSession({str(MODELS / "relu.onnx")!r}, options)
        print(session.report.settings.intra_threads)"""
    assert python.output(script) == "None"


def test_the_digest_is_of_the_weights_that_were_loaded(files, tmp_path):
    shutil.copy(files / "a/m.onnx", tmp_path)  # without weights beside it
    moved = whereon.Session(tmp_path / "m.onnx", session_options={FOLDER: str(files / "b")})
    assert moved.report.fingerprint == whereon.Session(files / "b/m.onnx").report.fingerprint


@pytest.mark.parametrize("face", [whereon.Session, whereon.InferenceSession])
def test_the_cache_does_not_take_the_weights_in_a_named_folder_for_its_own(face, tmp_path):
    model = parse("g (float[n,64] x) => (float[n,64] y) {t = Transpose(w) y = MatMul(x, t)}")
    file, feeds = tmp_path / "m.onnx", {"x": FEEDS["x"]}
    model = with_weights(model, w=weights(0))
    onnx.save(model, file, save_as_external_data=True, location="weights.bin")
    session = face(
        file, cache="write", cache_dir=tmp_path / "cache", session_options={FOLDER: str(tmp_path)}
    )
    y = session.run(feeds)["y"] if face is whereon.Session else session.run(None, feeds)[0]
    np.testing.assert_allclose(y, FEEDS["x"] @ weights(0).T, atol=1e-4)
    assert "cache_not_stored" not in [each.code for each in session.report.diagnostics]


def test_the_texts_that_stored_fingerprints_hash():
    value = onnxruntime.OrtValue.ortvalue_from_numpy(np.ones((4, 3), np.float32))
    options = options_after(
        ("add_initializer", "w", value), ("add_free_dimension_override_by_name", "batch", 2)
    )
    options.use_deterministic_compute = True
    session = whereon.InferenceSession(
        MODELS / "linear.onnx", options, disabled_optimizers=["B", "A"]
    )
    assert session.report.influences == json.loads(
        (ROOT / "tests/stored/influences-1.json").read_text()
    )

"""Portions, and rows without their padding."""

import numpy as np
import onnx
import onnxruntime
import pytest
import texts
import whereon
from harness import MINILM, MODELS, warnings
from models import parse, with_weights

pytestmark = pytest.mark.suite("default")
ATTENTION = texts.model(["dense", "added mask"])
REAL = texts.lengths(3, 90, 20, 4, of=120)


def why(session):
    return " ".join(d.message for d in session.report.diagnostics if d.code == "batching_unused")


def plain(model, feeds):
    return onnxruntime.InferenceSession(model).run(None, feeds)[0]


def sentences(*lengths, of=None):
    mask = texts.lengths(*lengths, of=of).astype("i8")
    ids = np.random.default_rng(0).integers(1000, 20000, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": mask * 0}


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_minilm_gives_the_same_numbers_from_fewer_tokens(backend):
    feeds = sentences(5, 70, 6, 33, 7, of=96)
    expected = plain(MINILM / "onnx/model.onnx", feeds) * feeds["attention_mask"][..., None]
    session = whereon.InferenceSession(MINILM, batching="trim", backend=backend)
    session.run(None, feeds)  # with the check on a few rows
    before = session.stats().portions
    np.testing.assert_allclose(session.run(None, feeds)[0], expected, atol=1e-5, rtol=0)
    assert (session.stats().portions - before, why(session)) == (3, "")
    assert session.stats().to_dict()["tokens"] == {"real": 242, "padding": 718}


@pytest.mark.parametrize("step", texts.STEPS)
def test_what_the_graph_shows(step):
    model = texts.model(["added mask", step])
    session = whereon.Session(model, batching="trim")
    verdict = "goes whole" if step in texts.MIXES_ROWS else "rows go whole"
    assert why(session) == "" if step in texts.SAFE else verdict in why(session)
    feeds = texts.batch(REAL)
    expected = plain(model, feeds)
    expected = texts.at_real_tokens(expected, REAL, "tokens") if step in texts.SAFE else expected
    np.testing.assert_allclose(session.run(feeds)["y"], expected, atol=1e-4)
    assert (session.stats().portions > 1) is (step in texts.SAFE)


def test_a_graph_in_pieces_is_read_whole():
    """Protobuf merges them, and so does every runtime."""
    model = ATTENTION + onnx.ModelProto(graph={"doc_string": "a second piece"}).SerializeToString()
    session = whereon.Session(model, batching="trim")
    feeds = texts.batch(REAL)
    expected = texts.at_real_tokens(plain(model, feeds), REAL, "tokens")
    np.testing.assert_allclose(session.run(feeds)["y"], expected, atol=1e-4)
    assert (why(session), session.stats().portions > 1) == ("", True)


def test_a_model_that_ignores_its_mask_keeps_every_token():
    session = whereon.Session(model := texts.model(["dense"]), batching="trim")
    np.testing.assert_array_equal(session.run(feeds := texts.batch(REAL))["y"], plain(model, feeds))
    assert ("does not use" in why(session), session.stats().tokens) == (True, None)


def test_rows_that_contradict_the_graph_go_whole(monkeypatch):
    """Its mask has the right value for padding, and the same for real tokens."""
    even = texts.SAFE["added mask"].replace("Sub(one, keep)", "Max(one, keep)")
    monkeypatch.setitem(texts.STEPS, "even mask", even)
    model = texts.model(["even mask"])
    session = whereon.Session(model, batching="trim")
    assert why(session) == ""
    np.testing.assert_array_equal(session.run(feeds := texts.batch(REAL))["y"], plain(model, feeds))
    assert "not the same alone" in why(session)


def test_padding_on_the_left_is_left_out_where_positions_do_not_count():
    """Whole, these rows would need 80 GB."""
    real = np.zeros((2, 100_000), bool)
    real[0, -3:] = real[1, 50:55] = True
    session = whereon.Session(ATTENTION, batching="trim")
    session.run(texts.batch(REAL))
    feeds = texts.batch(real)
    y = session.run(feeds)["y"]
    alone = plain(ATTENTION, {name: value[:1, -3:] for name, value in feeds.items()})
    np.testing.assert_allclose(y[:1, -3:], alone, atol=1e-5)


def test_an_additive_mask():
    model = parse("""g (float[n,t,4] h, float[n,t] bias) => (float[n,t,4] y) {
        k = Transpose <perm = [0,2,1]> (h) raw = MatMul(h, k) keys = Unsqueeze(bias, one)
        hidden = Add(raw, keys) p = Softmax <axis = -1> (hidden) y = MatMul(p, h)}""")
    model = with_weights(model, one=np.array([1])).SerializeToString()
    feeds = {
        "h": np.random.default_rng(0).random((4, 120, 4), "f"),
        "bias": np.where(REAL, 0, -np.inf).astype("f"),
    }
    session = whereon.Session(model, batching="trim")
    expected = texts.at_real_tokens(plain(model, feeds), REAL, "tokens")
    np.testing.assert_allclose(session.run(feeds)["y"], expected, atol=1e-5)
    feeds["bias"][0, 0] = -1  # neither real nor padding
    np.testing.assert_allclose(session.run(feeds)["y"], plain(model, feeds), atol=1e-5)


@pytest.mark.parametrize("backend", ["ort", "openvino", "tract"])
def test_images_are_split_and_put_back_in_order(backend):
    feeds = {"image": np.random.default_rng(0).random((400, 3, 32, 32), "f")}
    session = whereon.Session(
        MODELS / "conv.onnx", batching="split", backend=backend, intra_threads=1
    )
    scores = np.empty((400, 10), "f")
    session.run_into(feeds, {"scores": scores})
    np.testing.assert_allclose(scores, plain(MODELS / "conv.onnx", feeds), atol=1e-5)
    assert session.stats().portions >= 4 + 5  # four for the check


def test_the_fingerprint_changes_only_where_the_numbers_can():
    def fingerprints(model):
        each = ({}, {"batching": "split"}, {"batching": "trim"}, {"merge_runs": True})
        return {whereon.Session(model, **settings).report.fingerprint for settings in each}

    assert (len(fingerprints(ATTENTION)), len(fingerprints(texts.model(["batch mean"])))) == (4, 1)


def test_tokens_are_counted_without_batching():
    session = whereon.Session(ATTENTION)
    assert session.stats().to_dict()["tokens"] == {"real": 0, "padding": 0}
    session.run(texts.batch(REAL))
    stats = session.stats().to_dict()
    assert (stats["tokens"], stats["portions"]) == ({"real": 117, "padding": 363}, 1)


def test_the_drop_in_keeps_onnxruntimes_exceptions_and_bindings():
    session = whereon.InferenceSession(ATTENTION, batching="trim", merge_runs=True)
    feeds = texts.batch(REAL)
    with pytest.raises(onnxruntime.capi.onnxruntime_pybind11_state.InvalidArgument, match="bounds"):
        session.run(None, feeds | {"ids": feeds["ids"] + 50})
    with pytest.raises(ValueError, match="missing"):
        session.run(None, {"ids": feeds["ids"]})
    binding = session.io_binding()
    for name, value in feeds.items():
        binding.bind_cpu_input(name, value)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu()[0], plain(ATTENTION, feeds))
    assert "IO binding" in why(session)


def test_the_command(whereon, tmp_path):
    np.savez(tmp_path / "in.npz", **sentences(5, 40))
    report = whereon.json("run", MINILM, "-i in.npz -o out.npy --batching trim")
    y = np.load(tmp_path / "out.npy")
    assert (y[0, :5].all(), y[0, 5:].any(), warnings(report)) == (True, False, [])

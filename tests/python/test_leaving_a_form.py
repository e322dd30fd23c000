"""When a session leaves its tuned form or another backend for the model as it is named."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import whereon
from harness import MINILM, MODELS, ROOT
from models import parse

pytestmark = pytest.mark.suite("default")
X = {"x": np.ones(1, "f")}
OVERRIDING = X | {"bias": np.ones(1, "f")}


def digest(model):
    return whereon.Session(model, cache="off").report.model.digest


def store(folder, original, form):
    """`form` as if tune had exported it for `original`."""
    own = folder / digest(original).partition(":")[2]
    own.mkdir()
    onnx.save(form, own / "model.onnx")
    record = json.loads(next(ROOT.glob("tests/stored/tuned-1/*/tuned.json")).read_text())
    record["digest"] = digest(own / "model.onnx")
    record["measured"]["original_digest"] = digest(original)
    (own / "tuned.json").write_text(json.dumps(record))
    return {"precision": "tuned", "tuned_dir": folder, "device": "cpu"}


@pytest.fixture
def narrower(tmp_path):
    """A form that adds 10.5 in place of 10, and has lost the input that overrides it."""
    form = parse("g (float[1] x) => (float[1] y) <float[1] bias = {10.5}> {y = Add(x, bias)}")
    return store(tmp_path, MODELS / "default.onnx", form)


def test_a_strict_session_stays_on_its_form(narrower):
    session = whereon.Session(MODELS / "default.onnx", **narrower)
    assert session.run(X)["y"] == 11.5
    with pytest.raises(whereon.UnavailableError, match="lenient"):
        session.run(OVERRIDING)
    assert (session.run(X)["y"], session.stats().moves) == (11.5, 0)


def test_a_lenient_one_leaves_for_a_run_that_only_the_original_takes(narrower):
    session = whereon.InferenceSession(MODELS / "default.onnx", **narrower)
    assert session.run(None, X) == [11.5]
    assert (session.run(None, OVERRIDING), session.run(None, X)) == ([2], [11])
    assert (session.report.tuned, session.stats().moves) == (None, 1)


@pytest.mark.parametrize("how", ["tuned", "openvino", pytest.param("bf16", marks=pytest.mark.bf16)])
def test_a_bad_request_loads_nothing(tmp_path, monkeypatch, how):
    model = MINILM / "onnx/model.onnx"
    settings = {"precision": how} if how == "bf16" else {"backend": how}
    if how == "tuned":
        form = onnx.load(model)
        form.doc_string = "another file"
        settings = store(tmp_path, model, form)
    session = whereon.InferenceSession(model, **settings)
    loads = []
    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", loads.append)
    names = [each.name for each in session.get_inputs()]
    too_long = dict.fromkeys(names, np.ones((1, 513), "i8"))
    unknown_word = dict.fromkeys(names, np.ones((1, 5), "i8")) | {
        "input_ids": np.full((1, 5), 10**6)
    }
    for bad in (too_long, unknown_word):
        with pytest.raises(Exception, match=r"broadcast|shape|range|bounds"):
            session.run(None, bad)
    assert (loads, session.stats().moves, session.stats().runs) == ([], 0, 2)

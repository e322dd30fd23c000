"""Sequences, maps and optional values."""

import json

import pytest
from harness import MODELS


def result(whereon, model, inputs):
    (whereon.folder / "in.json").write_text(json.dumps(inputs))
    report = whereon.json("run", MODELS / model, "-i in.json -o out.json")
    return json.loads((whereon.folder / "out.json").read_text()), report


def test_a_classifiers_list_of_maps(whereon):
    outputs, report = result(whereon, "classifier.onnx", {"x": [[0.25, 0.75], [1, 0]]})
    assert outputs == {"scores": [{"cat": 0.25, "dog": 0.75}, {"cat": 1, "dog": 0}]}
    assert report["outputs"] == [
        {"name": "scores", "dtype": "sequence<map<string,float32>>", "shape": None}
    ]
    assert ".json" in whereon.refusal(7, "classifier.onnx", "-o out.npz")
    (check,) = whereon.json("verify", MODELS / "classifier.onnx", "-i in.json --expect out.json")[
        "outputs"
    ]
    assert check["absolute_error"] == 0


@pytest.mark.parametrize(
    ("model", "inputs", "outputs"),
    [
        ("append.onnx", {"list": [[1], [2, 3]], "x": [4]}, {"longer": [[1], [2, 3], [4]]}),
        ("append.onnx", {"list": [], "x": [4]}, {"longer": [[4]]}),
        ("vectorizer.onnx", {"counts": {"7": 2.5}}, {"y": [[0, 2.5]]}),
        ("optional.onnx", {"maybe": [1]}, {"same": [1], "has": True}),
        ("optional.onnx", {"maybe": None}, {"same": None, "has": False}),
    ],
)
def test_in_and_out(whereon, model, inputs, outputs):
    assert result(whereon, model, inputs)[0] == outputs


def test_what_does_not_fit_is_named(whereon, tmp_path):
    (tmp_path / "in.json").write_text('{"list": 3, "x": [1]}')
    assert "3 is not a valid sequence<float32>" in whereon.error(
        5, "run", MODELS / "append.onnx", "-i in.json"
    )
    assert "cannot be generated" in whereon.refusal(5, "append.onnx")

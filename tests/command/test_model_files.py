import gzip
import io
import os
import pickle
import shutil
import zipfile

import onnx
import pytest
from harness import MINILM, MODELS
from models import linear, parse


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "x")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "HTML page"),
        (b'\xef\xbb\xbf{"error": "not found"}', "JSON"),
        (b"Entry not found", "text file"),
        (b"GGUF\3\0\0\0", "GGUF"),
        (b'\x10\0\0\0\0\0\0\0{"a":{}}', "safetensors"),
        (b"\x1c\0\0\0TFL3\0\0", "TensorFlow Lite"),
        (zipped("model/data.pkl"), "PyTorch"),
        (zipped("model.onnx"), "zip archive"),
        (gzip.compress(b"x"), "gzip"),
        (pickle.dumps({}), "pickle"),
        (bytes(100), "zeros"),
        (linear().SerializeToString()[:100], "truncated"),
        (onnx.TensorProto(dims=[1]).SerializeToString(), "no graph"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_model_is_named_and_no_provider_is_tried(fake, tmp_path, content, said):
    (tmp_path / "m.onnx").write_bytes(content)
    assert said in fake.error(4, "run m.onnx --random --device cuda")
    assert fake.calls() == []


def test_paths_that_hold_no_model(whereon, tmp_path):
    assert "contains no ONNX model" in whereon.error(4, "inspect .")
    shutil.copy(MODELS / "relu.onnx", tmp_path / "a.onnx")
    assert whereon.json("inspect .")["graph_name"] == "relu"
    assert "a.onnx" in whereon.error(4, "inspect b.onnx")
    shutil.copy(MODELS / "relu.onnx", tmp_path / "b.onnx")
    assert "several models" in whereon.error(4, "inspect .")
    os.mkfifo(tmp_path / "pipe")
    assert "pipe" in whereon.error(4, "inspect pipe")


def test_external_weights(whereon, tmp_path):
    shutil.copy(MODELS / "external.onnx", tmp_path)
    assert "external.data does not exist" in whereon.error(4, "run external.onnx --random")
    (tmp_path / "external.data").write_bytes(bytes(10))
    assert "truncated" in whereon.error(4, "run external.onnx --random")
    model = onnx.load(tmp_path / "external.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../external.data"
    (tmp_path / "external.onnx").write_bytes(model.SerializeToString())
    assert "outside its folder" in whereon.error(4, "run external.onnx --random")


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (parse("g (float[1] x) => (float[1] y) {y = Relu(x)}", ir_version=99), "IR version 99"),
        (parse("g (float[1] x) => (float[1] y) {y = Relu(x)}", '"": 999'), "opset 999"),
        (parse("g (float[1] x) => (float[1] y) {y = a.Odd(x)}", '"": 17, "a": 1'), "Odd"),
    ],
    ids=["ir", "opset", "operator"],
)
@pytest.mark.parametrize("flags", ["--device cuda", "--providers cuda", "--device gpu"])
def test_a_model_that_loads_nowhere_is_not_the_accelerators_fault(
    fake, tmp_path, model, said, flags
):
    onnx.save(model, tmp_path / "m.onnx")
    assert said in fake.error(4, "run m.onnx --random", flags)


def test_inspect_agrees_with_onnx(whereon):
    model = onnx.load(MINILM / "onnx/model.onnx")
    header = whereon.json("inspect", MINILM, env={"ORT_DYLIB_PATH": "nowhere"})
    assert [value["name"] for value in header["inputs"]] == [
        value.name for value in model.graph.input
    ]
    assert header["outputs"][0]["shape"] == ["batch_size", "sequence_length", 384]
    assert (header["opset"], header["ir_version"]) == (
        model.opset_import[0].version,
        model.ir_version,
    )
    assert sum(header["ops"].values()) == len(model.graph.node)
    assert header["precision"] == "fp32"


def test_inspect_looks_into_subgraphs_and_composite_types(whereon):
    header = whereon.json("inspect", MODELS / "branch.onnx")
    assert (header["ops"]["Det"], header["precision"]) == (1, None)
    assert (
        whereon.json("inspect", MODELS / "sequence.onnx")["outputs"][0]["dtype"]
        == "sequence<float32>"
    )

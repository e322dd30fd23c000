"""Models as hubs, exporters and archives store them, and those that reach for other files."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from harness import MODELS, runtime
from models import WEIGHTS, linear, parse

EXPECTED = np.ones((1, 4)) @ WEIGHTS
RUNTIMES = {
    "newest": [],
    "1.24.1": ["--ort-library", runtime("onnxruntime-openvino")],
    "tract": ["--backend tract"],
    "openvino": ["--backend openvino"],
    "candle": ["--backend candle"],
}
on_each_runtime = pytest.mark.parametrize("flags", RUNTIMES.values(), ids=list(RUNTIMES))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.symlink_to(os.path.relpath(content, path.parent))
    return path


def naming(location, offset="0"):
    model = onnx.load(MODELS / "external.onnx", load_external_data=False)
    entries = {entry.key: entry for entry in model.graph.initializer[0].external_data}
    entries["location"].value, entries["offset"].value = location, offset
    return model.SerializeToString()


def hub_cache(root):
    snapshot = root / "snapshots/abc/onnx"
    put(snapshot / "model.onnx", put(root / "blobs/1", naming("model.onnx_data")))
    put(snapshot / "model.onnx_data", put(root / "blobs/2", WEIGHTS.tobytes()))
    put(root / "snapshots/def/model.onnx", b"an older revision")
    put(root / "refs/main", b"abc")


def annex(root):
    put(root / "m.onnx", put(root / ".git/annex/objects/a/1/1", naming("w")))
    put(root / "w", put(root / ".git/annex/objects/b/2/2", WEIGHTS.tobytes()))


def link_to_the_model_alone(root):
    put(root / "m.onnx", put(root.parent / "store/v3.onnx", naming("w")))
    put(root.parent / "store/w", WEIGHTS.tobytes())


def exported_on_windows(root):
    put(root / "M.ONNX", naming("weights\\w.bin", offset="3"))
    put(root / "weights/w.bin", b"pad" + WEIGHTS.tobytes())


def exported_with_a_whole_path(root):
    put(root / "m.onnx", naming("C:\\Users\\me\\w.bin"))
    put(root / "w.bin", WEIGHTS.tobytes())


def exported_with_a_whole_posix_path(root):
    put(root / "m.onnx", naming("/home/me/w.bin"))
    put(root / "w.bin", WEIGHTS.tobytes())


def unpacked_on_a_mac(root):
    put(root / "net/1/net.onnx", linear().SerializeToString())
    for litter in ("net/1/._net.onnx", "__MACOSX/net/._net.onnx", ".DS_Store"):
        put(root / litter, b"\0\5\26\7")


def a_folder_named_like_a_model(root):
    put(root / "model.onnx/model.onnx", naming("./w"))
    put(root / "model.onnx/w", WEIGHTS.tobytes())


LAYOUTS = (
    hub_cache,
    annex,
    link_to_the_model_alone,
    exported_on_windows,
    exported_with_a_whole_path,
    exported_with_a_whole_posix_path,
    unpacked_on_a_mac,
    a_folder_named_like_a_model,
)


def result_of(whereon, model, *flags):
    whereon.json("run", model, "--device cpu -i /dev/stdin -o y.npy", *flags, input="[[1,1,1,1]]")
    return np.load(whereon.folder / "y.npy")


@pytest.mark.suite("default")
@on_each_runtime
def test_every_layout(whereon, tmp_path, flags):
    for lay_out in LAYOUTS:
        lay_out(folder := tmp_path / lay_out.__name__)
        np.testing.assert_allclose(result_of(whereon, folder, *flags), EXPECTED, rtol=1e-6)


@pytest.mark.suite("default")
@pytest.mark.parametrize("lay_out", LAYOUTS)
def test_every_layout_is_recorded_and_derived(whereon, tmp_path, lay_out):
    lay_out(tmp_path / "home/it")
    for seed in range(2):
        whereon.json(f"run home/it --random --seed {seed} --record calls")
    whereon.json("derive home/it --precision fp16 -i calls -o half.onnx")
    shutil.rmtree(tmp_path / "home")
    (copy,) = tmp_path.glob("calls/*/model")
    np.testing.assert_allclose(result_of(whereon, copy), EXPECTED, rtol=1e-6)
    np.testing.assert_allclose(result_of(whereon, "half.onnx"), EXPECTED, rtol=2e-3)


def test_the_layout_changes_neither_the_fingerprint_nor_the_cache(whereon, tmp_path):
    hub_cache(tmp_path / "hub")
    shutil.copytree(tmp_path / "hub/snapshots/abc", tmp_path / "copy")
    linked, copied = (whereon.run(tmp_path / name, "--cache write") for name in ("hub", "copy"))
    assert (linked["fingerprint"], copied["cache"]["status"]) == (copied["fingerprint"], "hit")


def test_weights_in_subgraphs_and_a_file_for_each(whereon, tmp_path):
    model = parse("""g (float[1,4] x) => (float[1,3] y) {
        yes = Constant <value = bool {1}> ()
        y = If (yes) <then_branch = t () => (float[1,3] p) {p = MatMul(x, w)},
                      else_branch = e () => (float[1,3] q)
                          {q = Constant <value = float[1,3] {0,0,0}> ()}>}""")
    branch = next(a.g for a in model.graph.node[1].attribute if a.name == "then_branch")
    branch.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "w"))
    (tmp_path / "real").mkdir()
    onnx.save(
        model,
        tmp_path / "real/m.onnx",
        save_as_external_data=True,
        all_tensors_to_one_file=False,
        size_threshold=0,
    )
    for path in (tmp_path / "real/m.onnx", put(tmp_path / "link.onnx", tmp_path / "real/m.onnx")):
        np.testing.assert_allclose(result_of(whereon, path), EXPECTED, rtol=1e-6)


@pytest.mark.parametrize(
    "location",
    [
        "../secret",
        "a/../../secret",
        "..\\secret",
        "ABSOLUTE",
        "link",
        "dir/secret",
        "",
        "w\0",
        "*/_ORT_MEM_ADDR_/*",
    ],
)
def test_a_model_cannot_read_outside_its_folder(fake, tmp_path, location):
    secret = put(tmp_path / "secret", WEIGHTS.tobytes())
    put(tmp_path / "m/link", secret)
    put(tmp_path / "m/dir", tmp_path)
    put(tmp_path / "m/m.onnx", naming(location.replace("ABSOLUTE", str(secret))))
    assert "outside its folder" in fake.error(4, "run m/m.onnx --random")
    assert fake.calls() == []


def test_a_weight_cannot_be_hidden_from_the_reader(whereon, tmp_path):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    named = onnx.TensorProto(
        dims=[1], data_type=1, external_data=[{"key": "location", "value": "../x"}]
    )
    halves = field(5, named.SerializeToString()) + field(
        5, onnx.TensorProto(data_location=1).SerializeToString()
    )
    put(tmp_path / "m.onnx", linear().SerializeToString() + field(7, field(1, field(5, halves))))
    assert "two pieces" in whereon.error(4, "inspect m.onnx")
    put(tmp_path / "m.onnx", naming("w", offset="-1"))
    assert "offset" in whereon.error(4, "inspect m.onnx")


@pytest.mark.parametrize("name", ["linear", "branch", "default", "classifier"])
def test_the_ort_format_is_the_same_model(whereon, tmp_path, name):
    ours, theirs = (whereon.json("inspect", MODELS / f"{name}.{kind}") for kind in ("ort", "onnx"))
    for field in ("inputs", "outputs", "opset", "metadata", "ops", "weights", "producer"):
        assert ours[field] == theirs[field]
    assert (ours["format"], theirs["format"]) == ("ort", "onnx")
    report = whereon.run(f"{name}.ort", "-o ort.json --cache write")
    assert (list(report["placement"]), report["cache"]["status"]) == (["cpu"], "unused")
    whereon.run(f"{name}.onnx", "-o onnx.json")
    assert json.loads((tmp_path / "ort.json").read_text()) == json.loads(
        (tmp_path / "onnx.json").read_text()
    )


def test_the_content_tells_the_format(whereon, tmp_path):
    ort, plain = ((MODELS / f"linear.{kind}").read_bytes() for kind in ("ort", "onnx"))
    for path in (
        put(tmp_path / "a.onnx", ort),
        put(tmp_path / "b.ort", plain),
        put(tmp_path / "c/c.ort", ort).parent,
    ):
        np.testing.assert_allclose(result_of(whereon, path), EXPECTED, rtol=1e-6)
    assert "truncated" in whereon.error(4, "run", put(tmp_path / "cut.ort", ort[:-20]), "--random")


@pytest.mark.suite("default")
@on_each_runtime
def test_any_path(whereon, tmp_path, flags):
    folder = tmp_path / os.fsdecode("-é 日本 'a\"=$b\n%s".encode() + b"\xff")
    model = put(folder / "m.onnx", naming("w"))
    put(folder / "w", WEIGHTS.tobytes())
    np.testing.assert_allclose(result_of(whereon, model, *flags), EXPECTED, rtol=1e-6)
    if not flags:
        assert whereon.json("cache warm", model, "--cache-dir", folder)["cache"]["status"] == "hit"
        assert (folder / "v1").is_dir()

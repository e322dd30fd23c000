"""Bounds, folders of cases, two models side by side, and precision=tuned."""

import json
import shutil

import lossy
import numpy as np
import onnx
import pytest
from harness import ROOT, Command, warnings
from lossy import build
from onnxruntime.quantization import quantize_dynamic

pytestmark = pytest.mark.suite("default")
# By memory, which a busy machine cannot make noisy.
TUNE = "tune model.onnx -i cases --for memory --intra-threads 1 --backend ort --budget 1h"
TUNE += " --batching off"
RUN = "run model.onnx -i cases/00.npz"
TUNED = "--precision tuned"
LENIENT = "--fallback lenient"


def pair(folder, change, rows):
    """other.onnx gives x + change where model.onnx gives x."""
    for name, shift in (("model", np.zeros_like(change)), ("other", change)):
        model = build("g (float[n,2] x) => (float[n,2] y) {y = Add(x, shift)}", {}, 17)
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(shift), "shift"))
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "cases").mkdir()
    for name, row in rows.items():
        np.save(folder / "cases" / name, np.float32([row]))
    return "verify other.onnx -i cases --reference model=model.onnx"


def test_what_each_bound_means(whereon, tmp_path):
    verify = pair(tmp_path, [0, 3], {"a": [0, 4], "b": [4, 0]})
    (tmp_path / "cases/._a.npy").write_text("what macOS leaves")
    (tmp_path / "cases/README").write_text("no case")
    (accuracy,) = whereon.json(verify, "--accept cosine=0.89")["accuracy"]
    expected = {"cosine": 0.9, "worst_cosine": 0.8, "error": 0.75, "argmax": 1, "vectors": 2}
    expected |= {"pooled_cosine": 0.9, "neighbours": None, "width": 2}
    assert accuracy == pytest.approx(expected | {"output": "y"})
    whereon.json(verify, "--accept y:worst_cosine=0.79 --accept error=0.76 --accept argmax=1")
    for bound in ("cosine=0.91", "y:worst_cosine=0.81", "error=0.74"):
        assert f"misses {bound}" in whereon.error(1, verify, "--accept argmax=1 --accept", bound)
    whereon.error(1, verify)
    assert "not both" in whereon.error(2, verify, "--accept error=1 --tolerance 1")


@pytest.mark.parametrize(
    ("change", "row", "why"),
    [([0, np.inf], [1, 2], "NaN or infinity"), ([0, 0], [0, 0], "nothing to judge")],
)
def test_what_meets_no_bound(whereon, tmp_path, change, row, why):
    assert why in whereon.error(1, pair(tmp_path, change, {"a": row}), "--accept cosine=0")


def test_bench_sets_two_models_side_by_side(whereon, tmp_path):
    pair(tmp_path, [0, 3], {"a": [0, 4]})
    rows = whereon.json("bench model.onnx -i cases --compare model=other.onnx --seconds 0.02")[
        "rows"
    ]
    assert [row["report"]["model"]["path"][-10:-5] for row in rows] == ["model", "other", "model"]
    assert "off by 3" in rows[1]["outputs_differ"]
    (tmp_path / "empty").mkdir()
    assert "holds no cases" in whereon.error(5, "bench model.onnx -i empty")


@pytest.mark.slow
def test_from_tuning_to_another_machine(whereon, tmp_path, tmp_path_factory):
    first = Command(whereon.program, tmp_path_factory.mktemp("first"))
    lossy.save(first.folder, lossy.chain(1024, 8), 12)
    result = first.json(TUNE, "--accept cosine=0.99 --export it.toml --html it.html")
    (kept,) = [trial for trial in result["trials"] if trial["outcome"] == "kept"]
    assert (kept["name"], len(result["cases"])) == ("int8", 6)
    assert (first.folder / "it.html").read_text().count("<circle") == 2

    plain, report = first.json(RUN, "-o plain.npy"), first.json(RUN, TUNED, "-o tuned.npy")
    assert (plain["tuned"], plain["numerics"]["variant"], plain["profile"]) == (None, "named", None)
    assert (report["numerics"]["variant"], warnings(report)) == ("derived", [])
    assert report["tuned"]["original_digest"] == plain["model"]["digest"]
    assert report["tuned"]["accuracy"] == kept["accuracy"]
    assert result["report"]["fingerprint"] == report["fingerprint"] != plain["fingerprint"]
    assert (
        1e-3 < lossy.error(*(np.load(first.folder / f"{n}.npy") for n in ("tuned", "plain"))) < 0.1
    )
    assert first.json("plan model.onnx", TUNED)["candidates"][0]["tuned"]
    assert "tuned_unusable" in warnings(first.json(RUN, TUNED, LENIENT, "--backend openvino"))

    # Entries of the cache go to make room, and it stays.
    first.json("cache warm model.onnx --cache-limit-mb 35")
    assert first.json(RUN, TUNED)["tuned"] == report["tuned"]

    first.json(RUN, TUNED, "--expect-fingerprint", report["fingerprint"])
    first.error(1, RUN, TUNED, "--expect-fingerprint", plain["fingerprint"])
    assert first("cache export model.onnx -o again.toml", TUNED).returncode == 0
    assert first.json(RUN, "--config again.toml --cache off")["tuned"] == report["tuned"]

    shutil.copytree(
        first.folder, tmp_path, dirs_exist_ok=True, ignore=lambda *_: [".cache", ".local"]
    )
    assert warnings(whereon.json(RUN, TUNED, LENIENT)) == ["tuned_unusable"]
    assert whereon.json(RUN, "--config it.toml")["fingerprint"] == report["fingerprint"]
    (file,) = tmp_path.glob("it.tuned/*/*/model.onnx")
    shutil.copy(tmp_path / "model.onnx", file)
    damaged = whereon.json(RUN, LENIENT, "--config it.toml")
    assert (damaged["fingerprint"], damaged["tuned"]) == (plain["fingerprint"], None)
    assert "not the file that was measured" in damaged["diagnostics"][0]["message"]

    # A result for looser bounds must not outlive a search that has failed.
    said = first(TUNE, "--accept error=0.00001").stdout
    assert "the closest to that bound was int8" in said
    assert first.json(RUN, TUNED)["fingerprint"] == plain["fingerprint"]


@pytest.mark.slow
def test_a_file_that_came_with_the_model(whereon, machine, tmp_path):
    lossy.save(tmp_path, lossy.chain(1024, 8), 6)
    quantize_dynamic(tmp_path / "model.onnx", tmp_path / "model_q8.onnx", reduce_range=True)
    (tmp_path / "model_q4.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    no_python = {"_WHEREON_PYTHON": "/bin/false"}
    result = whereon.json(TUNE, "--accept cosine=0.9 --export it.json", env=no_python)
    assert [(trial["name"], trial["outcome"]) for trial in result["trials"][1:]] == [
        ("int8", "unavailable"),
        ("model_q8.onnx", "kept"),
    ]
    assert (result["finished"], warnings(result)[-1]) == (False, "search_unfinished")
    assert "whereon[derive]" in result["diagnostics"][0]["message"]
    assert whereon.json(RUN, TUNED)["numerics"]["variant"] == "sibling"
    said = whereon(TUNE, "--accept cosine=0.9 --cache off", env=no_python).stdout
    assert ("kept" in said, "not stored" in said, "--precision tuned" in said) == (
        True,
        True,
        False,
    )

    # The same file with all 8 bits, as a CPU with VNNI could have chosen it.
    (folder,) = tmp_path.glob("it.tuned/*")
    (weights,) = folder.glob("*/model.onnx")
    quantize_dynamic(tmp_path / "model.onnx", weights)
    form = json.loads((folder / "tuned.json").read_text())
    form["digest"] = whereon.run(weights)["model"]["digest"]
    (folder / "tuned.json").write_text(json.dumps(form))
    for flags, variant in (("avx2 avx_vnni", "sibling"), ("avx2", "named")):
        machine.write("proc/cpuinfo", f"flags : {flags}\n")
        assert machine.json(RUN, LENIENT, "--config it.json")["numerics"]["variant"] == variant


def test_refusals(whereon, tmp_path):
    lossy.save(tmp_path, build(*lossy.DENSE), 5)
    assert "made-up" in whereon.error(2, "tune model.onnx --accept cosine=0.99")
    assert "too few" in whereon.error(2, TUNE, "--accept cosine=0.99")
    assert "chooses the precision" in whereon.error(2, TUNE, "--accept cosine=0.9 --precision fp32")
    said = whereon.error(2, RUN, "--precision int8")
    assert ("whereon derive" in said, "--precision tuned" in said) == (True, True)
    fixed = "--device cpu --intra-threads 1 --backend ort --opt-level all --budget 1h"
    assert "--accept" in whereon("tune model.onnx -i cases", fixed).stdout


def test_the_stored_formats(whereon):
    stored = ROOT / "tests/stored"
    (model,) = stored.glob("recording-1/*/model/*.onnx")
    given = ("verify", model, "-i", stored / "recording-1", "--accept cosine=0.99")
    result = whereon.json(*given, TUNED, "--tuned-dir", stored / "tuned-1")
    assert (len(result["cases"]), result["report"]["tuned"]["accept"]) == (2, ["cosine=0.99"])

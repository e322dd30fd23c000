"""verify --save, expect_outputs and lists of fingerprints, across two real runtimes."""

import json
import shutil

import numpy as np
import onnx
import pytest
from harness import MINILM, MODELS, ROOT, runtime

OLD = ("--ort-library", runtime("onnxruntime-1.22"))
SENTENCE = (MINILM, "-i", MINILM / "sentence.json")


@pytest.mark.suite("default")
def test_an_upgrade_leads_to_the_check_and_passes_it(whereon):
    old = whereon.json("verify", *SENTENCE, *OLD, "--save index.outputs")["report"]["fingerprint"]
    same = whereon.json("run", *SENTENCE, *OLD, "--expect-outputs index.outputs")
    assert same["expected_outputs"]["cases_run"] == 0
    assert same["expected_outputs"]["absolute_error"] is None

    error = whereon.error(1, "run", *SENTENCE, "--expect-fingerprint", old)
    assert all(way in error for way in ("expect_outputs", "--reference ort_library=OLD"))
    assert "recompute" not in error

    new = whereon.json("run", *SENTENCE, "--expect-outputs index.outputs")
    found = new["expected_outputs"]
    assert (found["fingerprint"], found["cases_run"]) == (old, 1)
    assert found["absolute_error"] < 1e-4 < 0.9999 < found["cosine"]

    flags = "--expect-fingerprint", old, "--reference", f"ort_library={OLD[1]}"
    printed = whereon("verify", *SENTENCE, *flags)
    assert printed.returncode == 0, printed.stderr
    assert all(each in printed.stdout for each in (old, new["fingerprint"]))


def test_a_list_of_fingerprints(whereon, tmp_path):
    both = [whereon.run("relu.onnx", f"--opt-level {x}")["fingerprint"] for x in ("none", "all")]
    (tmp_path / "c.toml").write_text(f"expect_fingerprint = {json.dumps(both)}")
    assert whereon.run("relu.onnx", "--config c.toml --opt-level none")["fingerprint"] == both[0]
    assert whereon.run("relu.onnx", "--expect-fingerprint", ",".join(both))["active"] == ["cpu"]
    assert "here it is basic" in whereon.refusal(
        1, "relu.onnx", "--config c.toml --opt-level basic"
    )
    assert "recompute" in whereon.refusal(1, "pair.onnx", "--config c.toml")


def test_wrong_numbers_do_not_open(whereon, build):
    whereon.json("verify", MODELS / "relu.onnx", "--dim n=8,9 --save s")
    plugin = {"WHEREON_PLUGINS": build / "fakes/libtest_plugin.so", "WHEREON_DEVICE": "test"}
    report = whereon.run("relu.onnx", "--expect-outputs s", env=plugin)
    assert (list(report["placement"]), report["expected_outputs"]["cases_run"]) == (["test"], 2)
    wrong = plugin | {"PLUGIN_FAULT": "wrong"}
    error = whereon.refusal(1, "relu.onnx", "--expect-outputs s --fallback lenient", env=wrong)
    assert "the outputs on test, cpu differ" in error
    assert "'y' in case" in error
    assert (
        whereon("verify", MODELS / "relu.onnx", "--dim n=8 --save never", env=wrong).returncode == 1
    )
    assert not (whereon.folder / "never").exists()
    assert "do not fit this model" in whereon.refusal(1, "pair.onnx", "--expect-outputs s")


@pytest.mark.parametrize(
    ("flags", "status"),
    [("", 1), ("--tolerance 0.02", 0), ("--accept cosine=0.999", 0), ("--accept error=0.001", 1)],
)
def test_the_saved_tolerance_or_bound_decides(whereon, tmp_path, flags, status):
    model = onnx.load(MODELS / "linear.onnx")
    weights = model.graph.initializer[0]
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights) * 1.01, "w"))
    onnx.save(model, tmp_path / "changed.onnx")
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    whereon.json("verify", MODELS / "linear.onnx", "-i x.npy --save s", flags)
    assert whereon("run changed.onnx -i x.npy --expect-outputs s").returncode == status


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_file_opens_and_a_damaged_one_says_so(whereon, tmp_path, version):
    file = shutil.copy(ROOT / f"tests/stored/outputs-{version}", tmp_path / "s")
    report = whereon.run("classifier.onnx", "--expect-outputs s --opt-level none")
    assert report["expected_outputs"]["cases_run"] == 2
    whole = file.read_bytes()
    for content, words in [
        (whole[:-9], "damaged"),
        (whole.replace(b"\n", b"\r\n"), "damaged"),
        (whole.replace(b"outputs %d" % version, b"outputs 3"), "upgrade"),
        (b"", "verify MODEL -i INPUTS --save"),
    ]:
        file.write_bytes(content)
        assert words in whereon.refusal(2, "classifier.onnx", "--expect-outputs s")
    assert "missing" in whereon.refusal(2, "classifier.onnx", "--expect-outputs missing")

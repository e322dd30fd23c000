import json
import os
import shutil

import numpy as np
import onnxruntime
import pytest
from harness import MINILM, MODELS, runtime


def test_minilm_equals_pythons_onnxruntime(whereon, tmp_path):
    report = whereon.json("run", MINILM, "--device cpu -o out.npz -i", MINILM / "sentence.json")
    feeds = {k: np.array(v) for k, v in json.loads((MINILM / "sentence.json").read_text()).items()}
    (expected,) = onnxruntime.InferenceSession(MINILM / "onnx/model.onnx").run(None, feeds)
    np.testing.assert_allclose(
        np.load(tmp_path / "out.npz")["last_hidden_state"], expected, rtol=0, atol=1e-5
    )
    assert report["placement"]["cpu"]["ops"]["MatMul"] == 48
    assert report["outputs"][0]["shape"] == list(expected.shape)
    assert report["ort"]["version_string"] == onnxruntime.__version__


def test_threads_fit_the_affinity_mask(whereon):
    if len(allowed := os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    report = whereon.run("relu.onnx", preexec_fn=lambda: os.sched_setaffinity(0, {min(allowed)}))
    assert (report["settings"]["intra_threads"], report["settings"]["threads_decided_by"]) == (
        1,
        "affinity",
    )


def test_the_fingerprint_ignores_what_cannot_change_the_numbers(fake, tmp_path):
    expected = fake.run("linear.onnx", "--device cuda")["fingerprint"]
    shutil.copy(MODELS / "linear.onnx", tmp_path / "copy.onnx")
    flags = """--providers dml,cuda,cpu --intra-threads 1 --cpu-arena false --opt-level all
        --option cuda.gpu_mem_limit=1000 --session-option session.intra_op.allow_spinning=0"""
    assert (
        fake.run(tmp_path / "copy.onnx", flags, "--expect-fingerprint", expected)["fingerprint"]
        == expected
    )


@pytest.mark.parametrize(
    ("model", "flags", "version", "parts"),
    [
        ("external.onnx", "--device cuda", None, ["the model"]),
        ("linear.onnx", "--device cuda", "1.30.0", ["the runtime"]),
        ("linear.onnx", "--device cuda --option cuda.use_tf32=false", None, ["the choice of"]),
        ("linear.onnx", "--device cpu", None, ["the choice of", "the device"]),
        ("hub", "--device cuda", None, ["the model", "the precision"]),
        ("linear.onnx", "--device cuda --opt-level none", None, ["the optimisation"]),
        ("linear.onnx", "--device cuda --session-option mlas.fast=1", None, ["the optimisation"]),
    ],
)
def test_a_mismatch_says_which_part_differs(fake, model, flags, version, parts):
    expected = fake.run("linear.onnx", "--device cuda")["fingerprint"]
    error = fake.set(version=version).refusal(1, model, flags, "--expect-fingerprint", expected)
    differing = [line for line in error.splitlines() if "differs;" in line]
    assert [line[: len(part)] for line, part in zip(differing, parts, strict=True)] == parts
    assert fake.calls("Run") == []


def test_a_fingerprint_that_is_cut_short(whereon):
    assert "not a complete fingerprint" in whereon.refusal(
        1, "relu.onnx", "--expect-fingerprint w1-00"
    )


def test_the_digest_covers_external_data(whereon, tmp_path):
    for name in ("external.onnx", "external.data"):
        shutil.copy(MODELS / name, tmp_path)
    before = whereon.run(tmp_path / "external.onnx")["model"]["digest"]
    (tmp_path / "external.data").write_bytes(bytes(48))
    assert whereon.run(tmp_path / "external.onnx")["model"]["digest"] != before


def test_a_model_replaced_while_it_loads(fake, tmp_path):
    shutil.copy(MODELS / "linear.onnx", tmp_path / "m.onnx")
    shutil.copy(MODELS / "external.onnx", tmp_path / "new.onnx")
    shutil.copy(MODELS / "external.data", tmp_path)
    report = fake.set(on_load="new.onnx m.onnx").run(tmp_path / "m.onnx")
    assert report["model"]["digest"] == fake.run("external.onnx")["model"]["digest"]


def test_runtimes_have_different_fingerprints(whereon):
    old = whereon.run("linear.onnx", "--ort-library", runtime("onnxruntime-1.22"))
    assert old["fingerprint"] != whereon.run("linear.onnx")["fingerprint"]

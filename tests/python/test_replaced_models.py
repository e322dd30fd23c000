"""What is measured or recorded of a model is never passed off as another's."""

import shutil

import lossy
import numpy as np
import onnx
import pytest
import whereon
from onnxruntime.quantization import quantize_dynamic

pytestmark = pytest.mark.suite("default")
STEADY = {"aim": "memory", "budget": 3600, "intra_threads": 1, "backend": "ort"}


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHEREON_CACHE_DIR", str(tmp_path / "cache"))
    model = lossy.build(*lossy.DENSE)
    onnx.save(model, "model.onnx")
    weights = model.graph.initializer[0]
    weights.raw_data = np.negative(onnx.numpy_helper.to_array(weights)).tobytes()
    onnx.save(model, "retrained.onnx")
    return lossy.cases_for(model, 6)


def replacing(folder, step, old="model.onnx", new="retrained.onnx"):
    def progress(doing, done):
        if doing.startswith(step) and (folder / new).exists():
            (folder / new).rename(folder / old)

    return progress


def results(folder):
    return [f for name in ("tuned*.json", "profile*.json", "out") for f in folder.rglob(name)]


@pytest.mark.parametrize("step", ["computing the reference", "deriving", "timing int8"])
def test_during_a_search_for_a_form(tmp_path, cases, step):
    how = STEADY | {"accept": "cosine=0.99", "export_dir": "forms"}
    with pytest.raises(whereon.ModelError, match="changed while it was in use"):
        whereon.tune("model.onnx", cases, progress=replacing(tmp_path, step), **how)
    assert results(tmp_path) == []


@pytest.mark.parametrize(
    ("step", "work"),
    [
        (
            "storing",
            lambda *a, **k: whereon.tune(
                *a, policy="latency", cpu_arena=True, opt_level="all", **STEADY, **k
            ),
        ),
        ("measuring", lambda *a, **k: whereon.derive(*a, "out", precision="int8", **k)),
        ("saving", lambda *a, **k: whereon.verify(*a, save="out", **k)),
    ],
)
def test_during_other_work(tmp_path, cases, step, work):
    with pytest.raises(whereon.ModelError, match="changed while it was in use"):
        work("model.onnx", cases, progress=replacing(tmp_path, step))
    assert results(tmp_path) == []


@pytest.mark.slow
def test_a_sibling_that_is_replaced_once_it_was_judged(tmp_path, monkeypatch):
    model = lossy.save(tmp_path, lossy.chain(1024, 8), 0)
    quantize_dynamic("model.onnx", "model_q8.onnx", reduce_range=True)
    quantize_dynamic("model.onnx", "other.onnx", reduce_range=True, per_channel=True)
    monkeypatch.setattr("sys.executable", "/bin/false")  # so that the sibling wins
    progress = replacing(tmp_path, "timing model_q8", "model_q8.onnx", "other.onnx")
    with pytest.raises(whereon.ModelError, match=r"model_q8\.onnx changed"):
        whereon.tune(
            "model.onnx",
            lossy.cases_for(model, 6),
            accept="cosine=0.9",
            progress=progress,
            **STEADY,
        )
    assert results(tmp_path) == []


def record(cases):
    session = whereon.Session("model.onnx", record="calls")
    for case in cases:
        session.run(case)


def test_a_recordings_copy_is_held_to_its_digest(tmp_path, cases):
    record(cases)
    (copy,) = tmp_path.glob("calls/*/model/model.onnx")
    shutil.copy("retrained.onnx", copy)
    record(cases)
    assert copy.read_bytes() == (tmp_path / "model.onnx").read_bytes()

    for file in (copy, "model.onnx"):
        shutil.copy("retrained.onnx", file)
    with pytest.raises(whereon.InputError, match="is not the model that was recorded"):
        whereon.tune("calls", accept="cosine=0.9")


def test_the_functions_replace_no_input_either(tmp_path, cases):
    record(cases)
    case = next(tmp_path.glob("calls/*/*.case"))
    for file in ("model.onnx", case, *tmp_path.glob("calls/*/model/*")):
        for work in (
            lambda out: whereon.verify("model.onnx", "calls", save=out),
            lambda out: whereon.profile("model.onnx", "calls", trace=out),
            lambda out: whereon.derive("model.onnx", "calls", out, precision="int8"),
        ):
            with pytest.raises(whereon.ConfigError, match="would replace the input"):
                work(file)
    with pytest.raises(whereon.Error, match="cannot write"):
        whereon.tune("model.onnx", "calls", accept="cosine=0.9", export_dir="/proc/forms")

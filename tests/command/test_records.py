"""What tune stores is the user's data: where it lies, what spares it, and how it is replaced."""

import json
import shutil

import lossy
import numpy as np
import onnx
import pytest
from harness import ROOT, warnings
from onnxruntime.quantization import quantize_dynamic
from test_stored import run, same_machine  # noqa: F401

pytestmark = pytest.mark.suite("default")
STORED = ROOT / "tests/stored"
# By memory and without a real limit, which a busy machine cannot change.
TUNE = "tune model.onnx -i cases --for memory --intra-threads 1 --backend ort --budget 1h"
PLAIN = f"{TUNE} --policy latency --opt-level all --cpu-arena on --batching off"
LOSSY = f"{TUNE} --accept cosine=0.99 --batching off"
RUN = "run model.onnx -i cases/00.npz"
TUNED = "--precision tuned"


def kinds(listing):
    return sorted(entry["kind"] for entry in listing["entries"])


def notes(report):
    return {each["code"]: each["message"] for each in report["diagnostics"]}


@pytest.mark.slow
def test_records_are_no_cache_entries(whereon, tmp_path):
    lossy.save(tmp_path, lossy.chain(1024, 8), 6)
    limit = "--cache-limit-mb 2"  # a quarter of the form
    assert whereon.json(LOSSY, limit)["profile"].startswith(str(tmp_path / ".local/share/whereon"))
    whereon.json(PLAIN, limit)
    assert whereon.json("cache list", limit)["size_bytes"] == 0
    whereon.json("cache clear model.onnx")
    whereon.json("cache clear")
    shutil.rmtree(tmp_path / ".cache", ignore_errors=True)

    default, tuned = whereon.json(RUN), whereon.json(RUN, TUNED)
    assert (default["profile"]["aim"], default["tuned"]) == ("memory", None)
    assert (tuned["tuned"]["form"], tuned["profile"]) == ("int8", None)
    assert tuned["tuned"]["runtime"].startswith("ort 1.")
    assert "tuned_elsewhere" not in notes(tuned)

    listed = whereon.json("cache list --tuned")
    assert kinds(listed) == ["profile", "tuned"]
    assert listed["size_bytes"] > 8_000_000
    assert {(e["model"], e["damaged"]) for e in listed["entries"]} == {
        (str(tmp_path / "model.onnx"), False)
    }
    (other,) = STORED.glob("recording-1/*/model/*.onnx")
    assert kinds(whereon.json("cache clear --tuned", other)) == []
    assert kinds(whereon.json("cache clear --tuned model.onnx")) == ["profile", "tuned"]
    assert list((tmp_path / ".local/share/whereon/tuned").iterdir()) == []
    assert "there is none" in whereon.error(3, RUN, TUNED)


@pytest.mark.parametrize(
    ("flags", "variables"),
    [("--cache-dir built", []), ("--tuned-dir built", []), ("", ["XDG_DATA_HOME"])],
)
def test_a_folder_of_records_works_where_it_is_copied(whereon, tmp_path, flags, variables):
    def under(name):
        return {"env": dict.fromkeys(variables, tmp_path / name)}

    lossy.save(tmp_path, lossy.build("g (float[n,4] x) => (float[n,4] y) {y = Neg(x)}", {}, 17))
    for tune in (PLAIN, LOSSY):
        whereon.json(tune, flags, **under("built"))
    shutil.copytree(tmp_path / "built", tmp_path / "image")
    shutil.rmtree(tmp_path / "built")
    report = whereon.json(RUN, TUNED, flags.replace("built", "image"), **under("image"))
    assert (list(notes(report)), report["profile"]["aim"]) == (["tuned_as_named"], "memory")
    assert whereon.json(RUN)["profile"] is None


def test_records_that_others_can_change_are_not_followed(whereon, tmp_path):
    lossy.save(tmp_path, lossy.build(*lossy.DENSE), 6)
    whereon.json(PLAIN)
    (tmp_path / ".local/share/whereon/tuned").chmod(0o777)
    report = whereon.json(RUN)
    assert (report["profile"], warnings(report)) == (None, ["profile_unusable"])


def test_a_form_says_where_it_was_measured(whereon):
    (model,) = STORED.glob("recording-1/*/model/*.onnx")
    new, old = (
        whereon.json("run", model, "--random", TUNED, "--tuned-dir", STORED / name)
        for name in ("tuned-2", "tuned-1")
    )
    assert (new["tuned"]["runtime"], old["tuned"]["runtime"]) == ("ort 1.19.2", None)
    assert "measured with ort 1.19.2 on A CPU" in notes(new)["tuned_elsewhere"]
    assert new["fingerprint"] == old["fingerprint"]


def test_an_earlier_export_is_replaced_whole(whereon, tmp_path):
    (model,) = STORED.glob("recording-1/*/model/*.onnx")
    (folder,) = shutil.copytree(STORED / "tuned-1", tmp_path / "it.tuned").iterdir()
    for _ in range(2):
        assert whereon("cache export", model, TUNED, "--tuned-dir it.tuned -o it.toml").stdout
    record = json.loads((folder / "tuned.json").read_text())
    assert {each.name for each in folder.iterdir()} == {"tuned.json", record["folder"]}
    assert whereon.json("run", model, "--random --config it.toml")["tuned"]["form"] == "int8"


def test_no_record_sends_a_default_session_to_another_backend(same_machine, tmp_path):  # noqa: F811
    shutil.copytree(STORED / "profile-2", tmp_path / "cache/tuned")
    (tmp_path / "cache/tuned").chmod(0o700)
    assert run(same_machine)["profile"]["settings"] == {"opt_level": "basic"}
    (file,) = tmp_path.glob("cache/tuned/*/*.json")
    shutil.copy(STORED / "profile-1-measured.json", file)
    report = run(same_machine)
    assert (report["backend"], report["profile"]) == ("ort", None)
    assert "it is for the tract backend" in notes(report)["profile_not_followed"]


def test_a_plain_tune_tries_no_other_backend(whereon, tmp_path):
    lossy.save(tmp_path, lossy.build(*lossy.DENSE), 6)
    flags = "--for memory --intra-threads 1 --policy latency --cpu-arena on --budget 1h"
    trials = whereon.json("tune model.onnx -i cases", flags)["trials"]
    assert {trial["report"]["backend"] for trial in trials} == {"ort"}


def text_model(folder, outputs):
    """Each token's vector, and the mean of those that are real. The cases are mostly padding."""
    graph = f"""g (int64[b,t] input_ids, int64[b,t] attention_mask) => ({outputs}) {{
        e = Gather(table, input_ids)
        wide = MatMul(e, up)
        bent = Tanh(wide)
        tokens = MatMul(bent, down)
        one = Constant <value = int64[1] {{1}}> ()
        two = Constant <value = int64[1] {{2}}> ()
        real = Cast <to=1> (attention_mask)
        weights = Unsqueeze(real, two)
        kept = Mul(tokens, weights)
        sum = ReduceSum <keepdims=0> (kept, one)
        count = ReduceSum <keepdims=0> (weights, one)
        pooled = Div(sum, count)
        context = Unsqueeze(pooled, one)
        mixed = Add(tokens, context)
    }}"""
    shapes = {"table": (100, 32), "up": (32, 2048), "down": (2048, 32)}
    onnx.save(lossy.build(graph, shapes, 17), folder / "model.onnx")
    (folder / "cases").mkdir()
    random = np.random.default_rng(0)
    for index in range(6):
        lengths = np.array([128, *random.integers(4, 12, 31)])
        mask = (np.arange(128) < lengths[:, None]).astype(np.int64)
        ids = random.integers(1, 100, mask.shape) * mask
        np.savez(folder / f"cases/{index:02}.npz", input_ids=ids, attention_mask=mask)


def tried(result):
    return {trial["name"]: trial["outcome"] for trial in result["trials"][1:]}


@pytest.mark.slow
def test_a_record_can_hold_batching(whereon, tmp_path):
    text_model(tmp_path, "float[b,32] pooled")
    whole = whereon.json(RUN, "-o whole.npy")
    result = whereon.json(PLAIN.replace("--batching off", ""))
    assert list(tried(result)) == ["batching=split", "batching=trim"]
    (kept,) = [name.split("=")[1] for name, outcome in tried(result).items() if outcome == "kept"]
    report = whereon.json(RUN, "-o parts.npy")
    assert report["profile"]["settings"] == {"batching": kept}
    assert report["fingerprint"] == whereon.json(RUN, "--cache off --batching", kept)["fingerprint"]
    assert lossy.error(np.load(tmp_path / "parts.npy"), np.load(tmp_path / "whole.npy")) < 1e-5
    assert whereon.json(RUN, "--batching off")["fingerprint"] == whole["fingerprint"]


@pytest.mark.slow
def test_only_the_user_trims_a_model_with_a_vector_for_each_token(whereon, tmp_path):
    text_model(tmp_path, "float[b,t,32] mixed")
    assert list(tried(whereon.json(PLAIN.replace("--batching off", "")))) == ["batching=split"]

    real = sum(np.load(case)["attention_mask"].sum() for case in tmp_path.glob("cases/*"))
    bounds = "--accept cosine=0.99999 --accept error=0.0001 --accept argmax=0.999"
    (accuracy,) = whereon.json("verify model.onnx -i cases --batching trim", bounds)["accuracy"]
    assert accuracy["vectors"] == real

    # One scale for the whole batch ties this file's rows together.
    quantize_dynamic(tmp_path / "model.onnx", tmp_path / "model_q8.onnx", reduce_range=True)
    result = whereon.json(TUNE, "--batching trim --accept cosine=0.9")
    assert tried(result)["model_q8.onnx"] == "unavailable"
    (accuracy,) = next(trial for trial in result["trials"] if trial["name"] == "int8")["accuracy"]
    assert accuracy["cosine"] > 0.99
    assert 0 < accuracy["vectors"] < real

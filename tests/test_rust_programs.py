"""The crate under each version of `ort`, and under published crates that use `ort`."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, MINILM, MODELS, ROOT, Command, reasons, run, runtime

pytestmark = pytest.mark.suite("programs")

PROGRAMS = ROOT / "tests/rust"
TARGET = BUILD / "rust-programs"
LIBRARIES = TARGET / "runtime"
BUILDING = {
    "CARGO_TARGET_DIR": str(TARGET),
    "CARGO_PROFILE_DEV_DEBUG": "false",
    "CARGO_INCREMENTAL": "0",
    "LIBWHEREON_ARCHIVE": str(BUILD / "src/libwhereon_static.a"),
    "ORT_LIB_LOCATION": str(LIBRARIES),
    "ORT_PREFER_DYNAMIC_LINK": "1",
    "ORT_SKIP_DOWNLOAD": "1",
}
RUNNING = {"LD_LIBRARY_PATH": LIBRARIES}
CUDA = {"WHEREON_DEVICE": "cuda"}


@pytest.fixture(scope="module", autouse=True)
def libraries():
    if not shutil.which("cargo"):
        pytest.skip("Rust is not installed")
    LIBRARIES.mkdir(parents=True, exist_ok=True)
    for link in (LIBRARIES / "libonnxruntime.so", LIBRARIES / "libonnxruntime.so.1"):
        link.unlink(missing_ok=True)
        link.symlink_to(runtime())


def cargo(name, *arguments):
    run("cargo", *arguments, cwd=PROGRAMS / name, env=os.environ | BUILDING)


def built(name, folder, *features):
    cargo(name, "build", "--features", ",".join(features))
    return Command(Path(shutil.copy(TARGET / f"debug/with-{name}", folder)), folder)


def printed(program, *arguments, env=None):
    result = program(*arguments, env=RUNNING | (env or {}))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def ops_on_the_cpu(report):
    assert list(report["placement"]) == ["cpu"]
    assert report["fingerprint"]
    return report["placement"]["cpu"]["ops"]


@pytest.mark.parametrize("loading", ["linked", "load-dynamic"])
@pytest.mark.parametrize("candidate", range(10, 16), ids="rc.{}".format)
def test_each_version_of_ort(tmp_path, candidate, loading):
    cargo("versions", "update", "ort", "--precise", f"2.0.0-rc.{candidate}")
    features = [
        *(["ort/load-dynamic"] if loading == "load-dynamic" else []),
        *(["ort/api-24"] if candidate >= 12 else []),
        *(["environment"] if candidate >= 14 else []),
    ]
    program = built("versions", tmp_path, *features)
    assert ("libonnxruntime" in run("readelf", "-d", program.program)) == (loading == "linked")

    answer = printed(program, MODELS / "relu.onnx", env=CUDA)
    plain, committed = answer["sessions"]
    assert (answer["result"], answer["runs"]) == ([0, 2], 1)
    assert (reasons(plain), plain["settings"]["intra_threads"]) == ({"cuda": "not_in_runtime"}, 3)
    assert (reasons(committed), committed["accelerator_requested"]) == ({}, "cpu")
    assert ops_on_the_cpu(plain) == ops_on_the_cpu(committed) == {"Relu": 1}
    assert Path(plain["ort"]["library"]).resolve() == runtime().resolve()

    refused = program(MODELS / "relu.onnx", env=RUNNING | CUDA | {"WHEREON_FALLBACK": "strict"})
    assert refused.returncode == 1
    assert "hint: to fall back to the CPU" in refused.stderr


@pytest.fixture(scope="module")
def fastembed(tmp_path_factory, libraries):
    """The program without whereon, its vectors, and the program with the one line."""
    plain = built("fastembed", tmp_path_factory.mktemp("plain"))
    installed = built("fastembed", tmp_path_factory.mktemp("installed"), "whereon")
    return plain, np.array(printed(plain, MINILM)["result"]), installed


@pytest.fixture(params=["install", "exec"])
def embed(request, fastembed, whereon):
    """Runs fastembed with these settings, and gives its vectors and its session's report."""
    plain, _, installed = fastembed

    def by_install(**settings):
        env = {f"WHEREON_{key.upper()}": value for key, value in settings.items()}
        answer = printed(Command(installed.program, whereon.folder), MINILM, env=env)
        return np.array(answer["result"]), *answer["sessions"]

    def by_exec(**settings):
        flags = [word for key, value in settings.items() for word in (f"--{key}", value)]
        answer = printed(whereon, "exec", *flags, "--report r.json --", plain.program, MINILM)
        reports = json.loads((whereon.folder / "r.json").read_text())
        return np.array(answer["result"]), *reports

    return by_install if request.param == "install" else by_exec


def test_fastembed_is_reported_and_batched(fastembed, embed):
    expected = fastembed[1]
    vectors, whole = embed()
    np.testing.assert_array_equal(vectors, expected)
    assert ops_on_the_cpu(whole)["MatMul"] > 20

    vectors, trimmed = embed(batching="trim")
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert "batching_unused" not in [each["code"] for each in trimmed["diagnostics"]]
    assert trimmed["fingerprint"] != whole["fingerprint"]


def test_fastembed_gets_a_tuned_form(fastembed, embed, whereon):
    embed(record="calls")
    tools = {"VIRTUAL_ENV": ROOT / ".venv", "PATH": ROOT / ".venv/bin"}
    whereon.json(
        "tune calls --accept cosine=0.99 --for memory --backend ort --budget 1h", env=tools
    )
    vectors, report = embed(precision="tuned", fallback="strict")
    assert "int8" in report["tuned"]["form"]
    assert 0.99 < np.mean(np.sum(vectors * fastembed[1], axis=1)) < 1 - 1e-6


def test_sceptre(tmp_path):
    answer = printed(built("sceptre", tmp_path), MODELS / "relu.onnx", env=CUDA)
    assert answer["result"]["accelerator_registered"] == "cpu"
    assert [each["settings"]["memory_pattern"] for each in answer["sessions"]] == [False] * 2
    assert [ops_on_the_cpu(each) for each in answer["sessions"]] == [{"Relu": 1}] * 2
    assert [reasons(each) for each in answer["sessions"]] == [{"cuda": "not_in_runtime"}] * 2


def test_embroider(tmp_path):
    answer = printed(built("embroider", tmp_path), MINILM)
    embedder, parallel = answer["sessions"]
    assert np.linalg.norm(answer["result"]) == pytest.approx(1)
    assert ops_on_the_cpu(embedder)["MatMul"] > 20
    assert (embedder["settings"]["cpu_arena"], embedder["settings"]["inter_threads"]) == (False, 1)
    assert reasons(parallel) == {"cuda": "not_in_runtime"}
    assert parallel["settings"]["parallel"]
    assert parallel["settings"]["inter_threads"] != 1  # which one of its models cannot bear


def test_latexsnipper(tmp_path):
    answer = printed(built("latexsnipper", tmp_path), MODELS / "relu.onnx")
    (report,) = answer["sessions"]
    assert answer["result"] == [0, 2]
    assert (ops_on_the_cpu(report), report["settings"]["intra_threads"]) == ({"Relu": 1}, 4)

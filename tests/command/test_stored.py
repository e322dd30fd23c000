"""A fingerprint and a cache that an earlier whereon made, on a machine that a test can rebuild."""

import json
import os
import shutil

import pytest
from harness import ROOT, runtime, warnings

STORED = ROOT / "tests/stored"
RELU = bytes.fromhex(
    "08083a330a0c0a0178120179220452656c751201675a0f0a0178120a0a08080112040a020801"
    "620f0a0179120a0a08080112040a0208014202100d"
)


@pytest.fixture
def same_machine(machine, tmp_path):
    machine.write("proc/cpuinfo", "model name: A CPU\nflags: avx2 fma\n")
    machine.variables |= {
        "WHEREON_ORT_LIBRARY": machine.fakes / "librecording_runtime.so",
        "WHEREON_CACHE_DIR": tmp_path / "cache",
        "FAKE_REAL": runtime(),
        "FAKE_VERSION": "1.30.0",
    }
    (tmp_path / "relu.onnx").write_bytes(RELU)
    return machine


def on_one_cpu():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def run(machine, *flags):
    return machine.json("run relu.onnx --random", *flags, preexec_fn=on_one_cpu)


def restore_cache(folder, version="v1"):
    shutil.copytree(STORED / "cache-1", folder / "cache" / version)
    (folder / "cache" / version).chmod(0o700)


def fingerprint(version):
    return (STORED / f"fingerprint-{version}.txt").read_text().strip()


@pytest.mark.parametrize("version", [1, 2])
def test_a_fingerprint(same_machine, version):
    expecting = "--expect-fingerprint", fingerprint(version)
    assert run(same_machine, *expecting)["fingerprint"] == fingerprint(2)
    error = same_machine.refusal(1, "relu.onnx", "--opt-level none", *expecting)
    assert "the optimisation level or session options differs" in error


def test_a_cache_with_a_profile(same_machine, tmp_path):
    restore_cache(tmp_path)
    report = run(same_machine)
    assert report["profile"]["settings"] == {
        "device": "cpu",
        "backend": "ort",
        "opt_level": "basic",
        "spin": "false",
    }
    assert (report["settings"]["opt_level"], warnings(report)) == ("basic", [])
    (entry,) = same_machine.json("cache list --tuned")["entries"]
    assert (entry["kind"], entry["damaged"]) == ("profile", False)


def test_a_profile_is_the_first_candidate_of_the_plan(same_machine, tmp_path):
    restore_cache(tmp_path)
    first, *_, last = same_machine.json("plan relu.onnx", preexec_fn=on_one_cpu)["candidates"]
    assert first["profile"] == run(same_machine)["profile"]["settings"]
    assert (first["settings"]["opt_level"], last["profile"]) == ("basic", None)


def test_a_profile_stays_when_the_cache_is_full_or_cleared(same_machine, tmp_path):
    restore_cache(tmp_path)
    (tmp_path / "cache/v1").joinpath(f"model-{'0' * 24}-0").mkdir()
    for entry in (tmp_path / "cache/v1").iterdir():
        (entry / "ballast").write_bytes(bytes(2_000_000))
    same_machine.run("linear.onnx", "--cache write --cache-limit-mb 1")
    assert [entry["kind"] for entry in same_machine.json("cache clear")["entries"]] == ["model"]
    assert run(same_machine)["profile"]["aim"] == "latency"
    (removed,) = same_machine.json("cache clear --tuned")["entries"]
    assert (removed["kind"], run(same_machine)["profile"]) == ("profile", None)


def test_a_newer_cache_is_a_miss_and_is_left_alone(same_machine, tmp_path):
    restore_cache(tmp_path, "v2")
    report = run(same_machine, "--cache write")
    assert (report["profile"], report["cache"]["status"], warnings(report)) == (None, "miss", [])
    same_machine.json("cache clear")
    assert list((tmp_path / "cache/v2").rglob("profile.json"))


def test_a_newer_entry_is_a_miss(same_machine, tmp_path):
    restore_cache(tmp_path)
    (manifest,) = (tmp_path / "cache").rglob("entry.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"schema": 2}))
    report = run(same_machine)
    assert (report["profile"], warnings(report)) == (None, ["profile_unusable"])

"""A profile never makes a default session answer differently, refuse more or crash."""

import json
from pathlib import Path

import pytest
from harness import MODELS
from test_stored import restore_cache, run, same_machine  # noqa: F401

pytestmark = pytest.mark.suite("default")
LINEAR = MODELS / "linear.onnx"


def store(whereon, model, *flags):
    """Tunes with little to vary, and gives what is stored."""
    pinned = "--intra-threads 1 --policy latency --spin on --budget 1h --opt-level all"
    return json.loads(Path(whereon.json("tune", model, pinned, *flags)["profile"]).read_text())


def notes(report):
    return {each["code"]: each["message"] for each in report["diagnostics"]}


def test_only_what_was_found_is_stored(whereon):
    profile = store(whereon, LINEAR, "--session-option optimization.enable_gelu_approximation=1")
    assert (profile["settings"], profile["measured_on"]) == ({}, "cpu")
    assert whereon.run("linear.onnx")["settings"]["session_options"] is None


def test_a_profile_whose_device_agrees_is_followed(same_machine, tmp_path):  # noqa: F811
    def tuning(report):
        return report["settings"]["opt_level"], report["settings"]["spin"] is False

    untuned = tuning(run(same_machine))
    assert untuned != ("basic", True)
    restore_cache(tmp_path)  # a stored one, since what tune finds depends on this machine's speed
    for flags in ("--device cpu", "--providers cpu"):
        assert tuning(run(same_machine, flags)) == ("basic", True)
    for flags, why in (
        ("--providers cuda,cpu", "it is for cpu, and this session asks for cuda,cpu"),
        ("--policy latency", "policy latency"),
    ):
        report = run(same_machine, flags)
        assert (report["profile"], tuning(report)[0]) == (None, untuned[0])
        assert why in notes(report)["profile_not_followed"]

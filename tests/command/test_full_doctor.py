"""doctor --full, on real providers and on one that computes wrongly."""

import json

import pytest
from harness import BUILD, ROOT, webgpu

pytestmark = pytest.mark.suite("default")
MODELS = ["convolution", "attention", "dynamic_shapes", "fp16", "control_flow"]


def outcomes(findings, provider):
    return {c["check"]: c["passed"] for c in findings["checks"] if c["provider"] == provider}


def test_the_cpu_and_webgpu_pass_and_no_path_is_shown(whereon):
    findings = whereon.doctor("--full", env=webgpu())
    passes = dict.fromkeys([*MODELS, "placement", "repeated_runs"], True)
    assert outcomes(findings, "cpu") == passes | {"cache": True}
    assert outcomes(findings, "webgpu") == passes | {"device_tensors": True}
    for text in (json.dumps(findings), whereon("doctor --full").stdout):
        assert "libonnxruntime.so" in text
        assert str(ROOT) not in text
        assert str(whereon.folder) not in text


def test_openvino_passes(whereon):
    checked = outcomes(whereon.doctor("--full --backend openvino"), "cpu")
    assert set(MODELS) < set(checked)
    assert all(checked.values())


def test_a_provider_that_computes_wrongly_is_caught(whereon):
    env = {"WHEREON_PLUGINS": BUILD / "fakes/libtest_plugin.so"}
    assert outcomes(whereon.doctor("--full", env=env), "test")["convolution"] is True
    findings = whereon.doctor("--full", status=1, env=env | {"PLUGIN_FAULT": "wrong"})
    assert outcomes(findings, "test")["convolution"] is False
    assert all(outcomes(findings, "cpu").values())

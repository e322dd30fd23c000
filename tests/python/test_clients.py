"""Real applications from PyPI, unchanged, under the launcher."""

import json
import os
from pathlib import Path

import pytest
from harness import BUILD, vulkan

CLIENTS = Path(__file__).parent / "clients"
QUICK = pytest.mark.suite("default", "clients")
SLOW = pytest.mark.suite("clients")
DOWNLOADS = {
    k: v
    for k, v in os.environ.items()
    if k.startswith(("HF_", "SSL_", "REQUESTS_")) or "proxy" in k.lower()
}


def packages(*names):
    return DOWNLOADS | {
        "PYTHONPATH": os.pathsep.join(str(BUILD / n / "site-packages") for n in names)
    }


def launch(python, client, *flags, **options):
    result = python("-m whereon --report r.json", *flags, CLIENTS / f"use_{client}.py", **options)
    assert result.returncode == 0, result.stderr
    return result.stdout, json.loads((python.folder / "r.json").read_text())


@pytest.mark.parametrize(
    ("client", "group", "sessions"),
    [
        pytest.param("magika", "clients", 1, marks=QUICK),
        pytest.param("rapidocr", "clients", 3, marks=QUICK),
        pytest.param("fastembed", "more-clients", 1, marks=SLOW),
        pytest.param("piper", "more-clients", 1, marks=SLOW),
        pytest.param("silero_vad", "more-clients", 1, marks=SLOW),
    ],
)
def test_the_same_results_as_without_whereon(python, client, group, sessions):
    plain = python(CLIENTS / f"use_{client}.py", env=packages(group))
    assert plain.stdout.strip(), plain.stderr
    printed, reports = launch(python, client, env=packages(group))
    assert printed == plain.stdout
    assert [list(report["placement"]) for report in reports] == [["cpu"]] * sessions


@QUICK
def test_code_that_says_cpu_runs_on_openvino_and_on_webgpu(python, tmp_path):
    printed, reports = launch(
        python, "rapidocr", "--device openvino", env=packages("other-wheel", "clients")
    )
    assert printed.replace(" ", "").strip() == "Whereitran"
    assert all("Conv" in report["placement"]["openvino"]["ops"] for report in reports)

    plugin = BUILD / "deps/plugins/onnxruntime_ep_webgpu/libonnxruntime_providers_webgpu.so"
    env = packages("clients") | vulkan() | {"ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": 1}
    printed, (report,) = launch(python, "magika", "--device webgpu --plugin", plugin, env=env)
    assert (printed.split()[0], next(iter(report["placement"]))) == ("c", "webgpu")


@QUICK
@pytest.mark.parametrize(
    ("flags", "compute"),
    [
        ("--backend openvino", "fp32"),
        pytest.param("--precision bf16", "bf16", marks=pytest.mark.bf16),
    ],
)
def test_rapidocr_on_the_openvino_backend(python, flags, compute):
    printed, reports = launch(python, "rapidocr", flags, env=packages("clients"))
    assert printed.replace(" ", "").strip() == "Whereitran"
    assert [(r["backend"], r["numerics"]["compute"]) for r in reports] == [
        ("openvino", compute)
    ] * 3


@QUICK
def test_a_client_is_stopped_with_the_true_reason(python):
    result = python(
        "-m whereon --device cuda --fallback strict",
        CLIENTS / "use_magika.py",
        env=packages("clients"),
    )
    assert result.returncode == 1
    assert "does not have CUDAExecutionProvider (not_in_runtime)" in result.stderr

"""The three ways of installing (make test-install)."""

import json
import os
import subprocess
import sys

import pytest
from harness import MINILM, ROOT, Command


@pytest.mark.suite("install")
@pytest.mark.parametrize("way", ["folder", "wheel", "git"])
def test_a_clean_environment_runs_the_main_job(tmp_path, way):
    python = os.environ.get("INSTALL_PYTHON", sys.executable)
    subprocess.run([python, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/pip", "--quiet"]
    source = f"git+{ROOT.as_uri()}" if way == "git" else ROOT
    if way == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        source = next(tmp_path.glob("whereon-*.whl"))
    subprocess.run([*pip, "install", source], check=True)

    report = Command(tmp_path / "venv/bin/whereon", tmp_path).matching_the_cpu(MINILM)
    assert report["ort"]["provisioning"] == "bundled"
    assert list((tmp_path / "venv").rglob("onnxruntime/LICENSE"))
    job = f"""
import json, whereon
session = whereon.Session({str(MINILM)!r})
outputs = session.run(json.load(open({str(MINILM / "sentence.json")!r})))
assert outputs["last_hidden_state"].shape[2] == 384 and whereon.doctor().request_works
print(session.report.to_json())"""
    (tmp_path / "job.py").write_text(job)
    result = Command(tmp_path / "venv/bin/python", tmp_path)("job.py")
    assert json.loads(result.stdout)["fingerprint"] == report["fingerprint"], result.stderr

"""The three ways of installing (make test-install)."""

import json
import os
import subprocess
import sys

import onnxruntime
import pytest
from harness import BUILD, MINILM, MODELS, ROOT, Command, run
from launched import launch, reaches_a_c_program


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
    whereon = Command(tmp_path / "venv/bin/whereon", tmp_path)
    assert reaches_a_c_program(whereon)
    assert launch(whereon, tmp_path / "venv/bin/python", "job.py", flags="").runs == 1
    if way == "wheel":
        check_frozen(tmp_path, pip)


def check_frozen(folder, pip):
    """PyInstaller finds whereon's hook by itself, with or without the onnxruntime package."""
    uses = {
        "own": "session = whereon.Session(sys.argv[1]); assert whereon.doctor().request_works",
        "drop_in": "session = whereon.InferenceSession(sys.argv[1])",
    }
    env = os.environ | {"PYTHONPATH": str(BUILD / "freezer/site-packages")}
    for name, use in uses.items():
        if name == "drop_in":
            subprocess.run([*pip, "install", f"onnxruntime=={onnxruntime.__version__}"], check=True)
        (folder / f"{name}.py").write_text(
            f"import sys, whereon\n{use}\nprint(session.report.active)"
        )
        run(folder / "venv/bin/python", "-m", "PyInstaller", f"{name}.py", cwd=folder, env=env)
        result = Command(folder / "dist" / name / name, folder)(MODELS / "relu.onnx")
        assert result.stdout == "['cpu']\n", result.stderr

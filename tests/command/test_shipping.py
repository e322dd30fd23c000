"""From a recording to an image: the export, its second choice, and the manual's Dockerfile."""

import contextlib
import json
import re
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
import pytest
import tomllib
from harness import BUILD, ROOT, Command, warnings
from test_manual import blocks, commands

pytestmark = pytest.mark.suite("default")
STORED = ROOT / "tests/stored"
SERVING = ROOT / "docs/serving.md"
RUN = "run model.onnx --random --config whereon.toml"
NOBODY = 65534
PACKAGES = {
    "PYTHONPATH": f"{BUILD / 'python'}:{site.getsitepackages()[0]}",
    "ORT_DISABLE_TELEMETRY": "1",
}
APPLICATION = """
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
session.run(None, {"x": np.ones((1, 4), np.float32)})
"""


def as_if_tuned(folder):
    """A recording, and a record for its model: int8 with bf16, or else int8."""
    shutil.copytree(STORED / "recording-1", folder / "calls")
    shutil.copy(next(folder.glob("calls/*/model/model.onnx")), folder)
    (own,) = shutil.copytree(STORED / "tuned-2", folder / "found").iterdir()
    shutil.copy(STORED / "tuned-2-second.json", own / "tuned.json")
    return {"WHEREON_TUNED_DIR": folder / "found"}


@pytest.fixture
def exported(whereon, tmp_path):
    whereon.json("cache export calls -o whereon.toml --cache off", env=as_if_tuned(tmp_path))
    assert sorted(each.name for each in tmp_path.glob("whereon.*")) == [
        "whereon.toml",
        "whereon.tuned",
    ]
    assert len(list(tmp_path.glob("whereon.tuned/*/*/model.onnx"))) == 1  # both are one file


@pytest.mark.usefixtures("exported")
def test_the_second_choice_runs_where_the_first_cannot(whereon, machine):
    machine.write("proc/cpuinfo", "flags : avx2 avx_vnni\n")
    for report in (
        machine.json(RUN),
        whereon.json(RUN, "--openvino-library /no/such.so"),
        whereon.json(RUN, "--backend ort"),
        whereon.json(RUN, "--openvino-library /no/such.so --fallback lenient"),
    ):
        assert (report["tuned"]["form"], report["backend"]) == ("int8", "ort")
        assert warnings(report) == ["tuned_unusable", "tuned_second_choice"]
    assert "this session asks for tract" in whereon.error(3, RUN, "--backend tract")


@pytest.mark.bf16
@pytest.mark.usefixtures("exported")
def test_the_first_choice_runs_where_it_can(whereon):
    report = whereon.json(RUN)
    assert (report["tuned"]["form"], report["backend"]) == ("int8 with bf16", "openvino")
    assert warnings(report) == []


def test_a_model_without_a_form_is_named_and_a_private_cache_stays_so(whereon, tmp_path):
    found = as_if_tuned(tmp_path)
    other = onnx.load(tmp_path / "model.onnx")
    other.doc_string = "another model"
    onnx.save(other, tmp_path / "other.onnx")
    whereon.json("run other.onnx --random --record calls")
    assert "no tuned form of any model" in whereon.error(2, "cache export calls -o whereon.toml")
    assert list(tmp_path.glob("whereon.*")) == []

    (tmp_path / "whereon.toml").write_text('cache_dir = "mine"\n')
    result = whereon("cache export calls -o whereon.toml --json", env=found)
    assert "other.onnx has no tuned form" in result.stderr
    models = json.loads(result.stdout)["models"]
    assert {each["second_choice"] for each in models} == {None, "int8"}
    assert {each["report"]["cache"]["status"] for each in models} == {"hit"}
    assert tomllib.loads((tmp_path / "whereon.toml").read_text())["cache_dir"] == "mine"
    assert all(each.stat().st_mode & 0o077 == 0 for each in (tmp_path / "mine").iterdir())


def another_user():
    """A user, and a Python of its own for whereon. That of the tests may be in root's home."""
    how = {"user": NOBODY, "cwd": "/", "env": PACKAGES, "capture_output": True}
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([python, "-c", "import whereon"], check=True, **how)
            return NOBODY, python
    print("no other user can run the build here, so the image's files are only made read-only")
    return None, sys.executable


def follow(dockerfile, context, image):
    """Builds the image's files. Its packages are the tests' own. Returns its folder and command."""
    steps = [line.split(" ", 1) for line in dockerfile.splitlines() if line]
    assert {verb for verb, _ in steps} == {"FROM", "WORKDIR", "COPY", "RUN", "USER", "CMD"}
    folder = image / dict(steps)["WORKDIR"].lstrip("/")
    folder.mkdir()
    for verb, text in steps:
        assert verb != "RUN" or text.startswith("pip install ")
        *sources, target = text.split()
        for source in (context / each for each in sources if verb == "COPY"):
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, folder / target)
    for each in [folder, *folder.rglob("*")]:
        each.chmod(each.stat().st_mode & ~0o222)
    assert dict(steps)["USER"] == "nobody"
    return folder, json.loads(dict(steps)["CMD"])


def test_the_dockerfile(whereon, tmp_path):
    found = as_if_tuned(tmp_path)
    (tmp_path / "app.py").write_text(APPLICATION)
    (tmp_path / "requirements.txt").touch()
    (export,) = commands(SERVING, "whereon cache export")
    assert whereon(export.removeprefix("whereon"), env=found, umask=0o022).returncode == 0
    user, python = another_user()

    with tempfile.TemporaryDirectory() as name:
        image = Path(name)
        image.chmod(0o755)
        folder, command = follow(blocks(SERVING, "dockerfile")[0], tmp_path, image)
        shutil.rmtree(tmp_path / "whereon.tuned")
        shutil.rmtree(tmp_path / "whereon.cache")
        (image / "python").symlink_to(python)
        (image / "out").mkdir()
        (image / "out").chmod(0o777)
        variables = PACKAGES | {"PATH": f"{image}:{BUILD / 'bin'}", "HOME": "/nonexistent"}
        command[2:2] = ["--report", image / "out/where.json", "--metrics", image / "out/m.prom"]
        done = Command(BUILD / "bin" / command[0], folder)(
            *map(Path, command[1:]), env=variables, user=user, group=user
        )
        assert done.returncode == 0, done.stderr
        (report,) = json.loads((image / "out/where.json").read_text())
        metrics = (image / "out/m.prom").read_text()
    assert report["tuned"]["form"].startswith("int8")
    assert report["cache"]["status"] == "hit"
    assert set(warnings(report)) <= {"tuned_unusable", "tuned_second_choice"}  # without bf16

    # The alerts use only labels that there are.
    (info,) = re.findall(r"^whereon_session_info\{(.*)\}", metrics, re.M)
    labels = dict(re.findall(r'(\w+)="([^"]*)"', info))
    assert labels["form"] == "tuned"
    rules = "".join(blocks(SERVING, "yaml"))
    used = re.findall(r'(\w+)(?:!?=|=~)"', rules) + re.findall(r"by \(job, (.*?)\)", rules)
    assert {"form", "fingerprint"} < set(", ".join(used).split(", ")) <= set(labels)

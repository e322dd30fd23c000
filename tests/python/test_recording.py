"""From an unchanged application to a tuned one, and what a recording promises."""

import json
import re
import signal
import subprocess

import lossy
import numpy as np
import onnx
import onnxruntime
import pytest
import whereon as package
from harness import wait_for

pytestmark = pytest.mark.suite("default")
RECORD = "-m whereon --record calls"
OPENING = """
import multiprocessing, os, numpy as np, onnxruntime
session = onnxruntime.InferenceSession(open("model.onnx", "rb").read())
def run(number):
    return session.run(None, {"x": np.full((1, 1, 64), number, np.float32)})
"""


@pytest.fixture(autouse=True)
def model(tmp_path):
    return lossy.save(tmp_path, lossy.build(*lossy.DENSE))


def recorded(folder):
    """The first number of each case, as onnx reads it."""
    cases = [onnx.SequenceProto.FromString(f.read_bytes()) for f in folder.glob("calls/*/*.case")]
    return sorted(onnx.numpy_helper.to_list(case)[0].flat[0] for case in cases)


def test_the_sample_is_bounded_even_and_private(python, whereon, tmp_path):
    work = """
os.mkdir("elsewhere"); os.chdir("elsewhere")
run(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(run, range(4000), 1000)
"""
    python.output(OPENING + work, RECORD, umask=0)
    numbers = recorded(tmp_path)
    assert len(numbers) == 64
    assert np.histogram(numbers, 4, (0, 4000))[0].min() >= 2  # by chance, once in a million
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("calls/**/*")} == {0}
    assert (
        next(tmp_path.glob("calls/*/model/*")).read_bytes()
        == (tmp_path / "model.onnx").read_bytes()
    )
    assert len(whereon.json("verify model.onnx -i calls --record calls")["cases"]) == 64
    assert recorded(tmp_path) == numbers


def test_it_survives_sigterm(python, whereon, tmp_path):
    (tmp_path / "app.py").write_text(OPENING + "while True: run(1)")
    command = [python.program, *RECORD.split(), "app.py"]
    environment = python.environment() | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as process:
        wait_for(lambda: len(list(tmp_path.glob("calls/*/*.case"))) > 10, process)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert len(whereon.json("verify model.onnx -i calls")["cases"]) >= 10


@pytest.mark.parametrize(
    ("before", "after"),
    [("open('calls', 'w')", ""), ("", "import shutil; shutil.rmtree('calls')")],
)
def test_a_failure_is_only_a_warning(python, before, after):
    result = python.script(f"{before}\n{OPENING}\n{after}\nrun(1); run(2); print('done')", RECORD)
    assert (result.returncode, result.stdout) == (0, "done\n")
    assert re.search("is not recorded|the recording has stopped", result.stderr)


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_each_run_counts_once(tmp_path, backend):
    settings = {"record": tmp_path / "calls", "backend": backend}
    inputs = [{"x": np.full((1, 1, 64), number, np.float32)} for number in range(5)]
    package.Session(tmp_path / "model.onnx", **settings).run(inputs[0])
    session = package.InferenceSession(tmp_path / "model.onnx", **settings)
    session.run(None, inputs[1])
    session.run(None, inputs[2])
    with pytest.raises(Exception, match="Unexpected input data type"):
        session.run(None, {"x": inputs[3]["x"].astype(int)})
    value = onnxruntime.OrtValue.ortvalue_from_numpy(inputs[4]["x"])
    session.run_with_ort_values(None, {"x": value})
    assert recorded(tmp_path) == [0, 1, 2, 4]


def test_derive_from_python(tmp_path, model):
    original, small = tmp_path / "model.onnx", tmp_path / "small.onnx"
    session = package.Session(original, record=tmp_path / "calls")
    for case in lossy.cases_for(model, 6):
        session.run(case)
    assert package.derive(original, tmp_path / "calls", small, precision="int8").converted == 2
    given = {"inputs": tmp_path / "calls", "reference": {"model": original}}
    assert package.verify(small, accept="cosine=0.999", **given).passed
    assert not package.verify(small, accept=["error=0.0001"], **given).passed


APPLICATION = """
import numpy as np, onnxruntime
from pathlib import Path
cpu = ["CPUExecutionProvider"]
large = onnxruntime.InferenceSession(Path("large.onnx").read_bytes(), providers=cpu)
small = onnxruntime.InferenceSession("model.onnx")
small.run(None, {"x": np.ones((1, 1, 64), np.float32)})
draw = np.random.default_rng(0)
results = [large.run(None, {"h0": draw.random((2, 1024), np.float32)})[0] for _ in range(8)]
np.save("results.npy", results)
"""


@pytest.mark.slow
def test_the_three_commands(python, whereon, tmp_path):
    onnx.save(lossy.chain(1024, 8), tmp_path / "large.onnx")
    python.output(APPLICATION, RECORD)
    exact = np.load(tmp_path / "results.npy")
    result = whereon.json(
        "tune calls --accept cosine=0.99 --for memory --backend ort --intra-threads 1 --budget 1h"
    )
    assert [len(each["cases"]) for each in result["models"]] == [4]
    assert ["too few" in each["error"]["message"] for each in result["skipped"]] == [True]

    python.output(APPLICATION, "-m whereon --precision tuned --report where.json")
    assert 1e-3 < lossy.error(np.load(tmp_path / "results.npy"), exact) < 0.1
    reports = json.loads((tmp_path / "where.json").read_text())
    assert sorted(report["numerics"]["variant"] for report in reports) == ["derived", "named"]
    python.output(APPLICATION, "-m whereon")
    np.testing.assert_array_equal(np.load(tmp_path / "results.npy"), exact)

    # The derived file knows nothing of weights that the application replaces.
    replacing = """
        import numpy as np, onnxruntime
        options = onnxruntime.SessionOptions()
        zeros = onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros((1024, 1024), np.float32))
        options.add_initializer("w7", zeros)
        session = onnxruntime.InferenceSession("large.onnx", options)
        print(session.run(None, {"h0": np.ones((1, 1024), np.float32)})[0].any())
        """
    assert python.output(replacing, "-m whereon --precision tuned") == "False"

"""Each fault that users meet ends the same way through the command, C and Python.

C is a thin layer over C++, and so stands for both. tests/command has the cases' neighbours.
"""

import json
import shutil
import sys
from pathlib import Path

import onnx
import pytest
from harness import BUILD, MODELS, Command, runtime
from models import parse

pytestmark = pytest.mark.suite("default")
THROUGH_PYTHON = """
import json, sys, numpy, whereon
try:
    session = whereon.Session(sys.argv[1], **json.loads(sys.argv[2]))
    session.run({"x": numpy.float32([json.loads(sys.argv[3])])})
    print(session.report.to_json())
except whereon.Error as e:
    error = {"code": e.code, "message": e.message, "causes": e.causes, "hints": e.hints}
    print(json.dumps({"error": error}))
    sys.exit(e.exit_status)
"""
CHAIN = {"providers": ["tensorrt", "cuda", "cpu"]}

# The model, the settings, the runtime's fault; the exit status, and what must be said.
CASES = {
    "cuda alone": ("hub", {"device": "cuda"}, {"providers": ""}, 3, "not_in_runtime"),
    "no node taken": ("hub", CHAIN, {"cpu_ops": "*"}, 0, '"reason": "no_nodes"'),
    "tensorrt missing": (
        "hub",
        CHAIN,
        {"fail": "register:Tensorrt"},
        0,
        '"active": ["cuda", "cpu"]',
    ),
    "first run fails": (
        "hub",
        {"device": "gpu"},
        {"fail": "run:CUDA,run:Tensorrt"},
        0,
        '"precision": "fp32"',
    ),
    "fp16 types": ("hub", {"device": "cuda"}, {}, 0, '"name": "y", "dtype": "float32"'),
    "openvino on the cpu": (
        "hub",
        {"device": "openvino"},
        {},
        0,
        '"kind": "cpu", "software": false, "driver": null, "tf32": null, '
        '"libraries": []}}, {"name": "cpu"',
    ),
    "old runtime": ("hub", {"ort_library": str(runtime("onnxruntime-1.19"))}, {}, 3, "too old"),
    "low memory": ("hub", {"policy": "low_memory"}, {}, 0, '"shrink_arena": true'),
    "lfs pointer": ("pointer.onnx", CHAIN, {}, 4, "Git LFS pointer"),
    "newer opset": ("newer.onnx", CHAIN, {}, 4, "opset 999"),
    "weights missing": ("external.onnx", CHAIN, {}, 4, "external.data does not exist"),
    "optimiser fails": ("hub", CHAIN, {"best_level": 1}, 4, "the model loads with "),
    "wrong type": ("pass-7.onnx", CHAIN, {}, 5, "'x' must be int64[d0,d1], but is float32[1,4]"),
}


def without_hints(answer):
    """They are worded for each caller."""
    return json.loads(json.dumps(answer), object_hook=lambda t: t | {"hint": 0, "hints": 0})


@pytest.mark.parametrize("case", CASES)
def test_through_every_interface(fake, tmp_path, case):
    model, settings, fault, status, said = CASES[case]
    shutil.copytree(MODELS / "hub", tmp_path / "hub")
    for name in ("external.onnx", "pass-7.onnx"):
        shutil.copy(MODELS / name, tmp_path)
    (tmp_path / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    onnx.save(
        parse("g (float[1,4] x) => (float[1,4] y) {y = Relu(x)}", '"": 999'),
        tmp_path / "newer.onnx",
    )
    onnx.save_tensor(onnx.helper.make_tensor("x", 1, [1, 4], [1, 2, 3, 4]), tmp_path / "x.pb")
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    (tmp_path / "app.py").write_text(THROUGH_PYTHON)

    env = fake.set(**fault).environment() | {"VIRTUAL_ENV": sys.prefix}
    env["ORT_DYLIB_PATH"] = env.pop("WHEREON_ORT_LIBRARY")
    python = Command(Path(sys.executable), tmp_path)
    arguments = (tmp_path / model, f"'{json.dumps(settings)}' [1,2,3,4]")
    results = [
        Command(fake.program, tmp_path)(
            "run", tmp_path / model, "-i x.pb --config settings.json --json", env=env
        ),
        python(
            Path(__file__).with_name("through_c.py"),
            next(BUILD.glob("lib*/libwhereon.so")),
            *arguments,
            env=env,
        ),
        python("app.py", *arguments, env=env),
    ]
    assert [result.returncode for result in results] == [status] * 3, [r.stderr for r in results]
    answers = [json.loads(result.stdout) for result in results]
    assert all(said in json.dumps(answer) for answer in answers), answers
    command, in_c, in_python = (
        a | {"outputs": None} for a in answers
    )  # the command's are of its run
    assert in_python == command
    assert without_hints(in_c) == without_hints(command)
    assert " --" not in json.dumps(in_c)

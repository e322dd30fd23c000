"""The fakes' table of options against the real parsers of onnxruntime-gpu, which need no GPU."""

import json
import re
import sys
from pathlib import Path

import pytest
from accelerated import rules, takes
from harness import BUILD, MODELS, Command, runtime
from machine import stand_ins

VALUES = ["1", "true", "True", "kSameAsRequested", "HEURISTIC", "what"]
# The entries of OrtApi that create and update each provider's options.
IN_C = """
import ctypes as c, json, sys
library, create, update = c.CDLL(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
library.OrtGetApiBase.restype = c.POINTER(c.CFUNCTYPE(c.POINTER(c.c_void_p), c.c_uint32))
api, made = library.OrtGetApiBase()[0](24), c.c_void_p()
def call(index, *arguments):
    return c.CFUNCTYPE(c.c_void_p, *[c.c_void_p] * len(arguments))(api[index])(*arguments)
assert not call(3, 4, b"test", c.byref(made))
def takes(key, value):
    assert not call(create, c.byref(made))
    return not call(update, made, *[c.byref(c.c_char_p(each.encode())) for each in (key, value)], 1)
print(json.dumps([takes(*option) for option in json.load(sys.stdin)]))
"""
# Without NVIDIA's libraries it leaves TensorRT out, but only once it has parsed the options.
IN_PYTHON = """
import json, sys, onnxruntime
onnxruntime.set_default_logger_severity(4)
onnxruntime.capi._pybind_state.register_tensorrt_plugins_as_custom_ops = lambda *_: None
def takes(key, value):
    try:
        providers = [("TensorrtExecutionProvider", {key: value})]
        onnxruntime.InferenceSession(sys.argv[1], None, providers, enable_fallback=0)
    except Exception:
        return False
    return True
print(json.dumps([takes(*option) for option in json.load(sys.stdin)]))
"""


def entry(name):
    header = next((BUILD / "deps/onnxruntime-headers").rglob("onnxruntime_c_api.h")).read_text()
    table = re.sub(r"/\*.*?\*/|//.*?\n", "", header.split("struct OrtApi {")[1], flags=re.DOTALL)
    return str(table[: table.index(name)].count(";"))


def disagreements(folder, provider, interface, program, *arguments, env):
    keys = [*(rules(provider, "c") | rules(provider, "python")), "unknown"]
    options = [(key, value) for key in keys for value in VALUES]
    (folder / "parse.py").write_text(program)
    python = Command(Path(sys.executable), folder)
    result = python("parse.py", *arguments, input=json.dumps(options), env=env)
    assert result.returncode == 0, result.stderr
    real = zip(options, json.loads(result.stdout.splitlines()[-1]), strict=True)
    return [each for each, is_taken in real if is_taken != takes(provider, interface, *each)]


@pytest.fixture(scope="module")
def nvidia(tmp_path_factory):
    providers = runtime("onnxruntime-gpu").parent.glob("libonnxruntime_providers_[ct]*.so")
    return {"LD_LIBRARY_PATH": stand_ins(tmp_path_factory.mktemp("nvidia") / "lib", *providers)}


@pytest.mark.suite("default")
@pytest.mark.parametrize(("provider", "in_calls"), [("CUDA", "CUDA"), ("Tensorrt", "TensorRT")])
def test_in_c(tmp_path, nvidia, provider, in_calls):
    calls = [entry(f"{verb}{in_calls}ProviderOptions") for verb in ("Create", "Update")]
    library = runtime("onnxruntime-gpu")
    assert disagreements(tmp_path, provider, "c", IN_C, library, *calls, env=nvidia) == []


@pytest.mark.suite("parity")
def test_tensorrt_in_python(tmp_path):
    env = {"PYTHONPATH": BUILD / "gpu-package/site-packages"}
    model = MODELS / "relu.onnx"
    assert disagreements(tmp_path, "Tensorrt", "python", IN_PYTHON, model, env=env) == []

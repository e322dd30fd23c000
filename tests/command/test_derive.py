"""whereon derive, judged by plain onnxruntime on inputs that it has not seen."""

import re
import shutil
import sys
from pathlib import Path

import lossy
import numpy as np
import onnx
import onnxruntime
import pytest
from deriving import expect_faithful
from graphs import generate
from harness import BUILD, MINILM, Command, cmake
from lossy import CONVOLUTIONS, DENSE, EXPORTS, build, cases_for, error, outputs
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from tokenizers import Tokenizer

pytestmark = pytest.mark.suite("default")
INT8 = "derive model.onnx --precision int8 -i cases -o small.onnx"
FP16 = INT8.replace("int8", "fp16")


def signature(file):
    session = onnxruntime.InferenceSession(file)
    values = [*session.get_inputs(), *session.get_outputs()]
    return [(v.name, v.type, v.shape) for v in values], session.get_modelmeta().custom_metadata_map


def error_on_fresh_inputs(folder, model):
    fresh = cases_for(model, 6, seed=2)
    return error(outputs(folder / "small.onnx", fresh), outputs(folder / "model.onnx", fresh))


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize(("command", "kind", "most"), [(INT8, "int8", 0.05), (FP16, "fp16", 0.003)])
def test_real_exports(whereon, tmp_path, name, command, kind, most):
    model = build(*EXPORTS[name])
    onnx.helper.set_model_props(model, {"labels": "a b"})
    lossy.save(tmp_path, model)
    result = whereon.json(command)
    too_small = ["Gemm"] if (name, kind) == ("convolutions", "int8") else []
    assert [each["op"] for each in result["left"]] == too_small
    onnx.checker.check_model(tmp_path / "small.onnx")
    assert signature(tmp_path / "small.onnx") == signature(tmp_path / "model.onnx")
    assert 0 < error_on_fresh_inputs(tmp_path, model) < most
    weights = whereon.json("inspect small.onnx")["numerics"]["weights"]
    assert weights[kind] > weights.get("fp32", 0) / 2


def test_weights_that_are_external_and_listed_as_inputs(whereon, tmp_path):
    model = lossy.save(tmp_path, build(*DENSE))
    for tensor in model.graph.initializer:
        model.graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, 1, tensor.dims))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="w.bin")
    assert whereon.json(INT8)["converted"] == 2
    assert error_on_fresh_inputs(tmp_path, model) < 0.02


def test_a_row_does_not_depend_on_its_batch(whereon, tmp_path):
    (case,) = cases_for(lossy.save(tmp_path, build(*DENSE)), 1, seed=2)
    whereon.json(INT8)
    beside_huge = {"x": np.concatenate([case["x"], case["x"] * 1e3, case["x"] * 0])}
    together = outputs(tmp_path / "small.onnx", [beside_huge])
    np.testing.assert_array_equal(together[:3], outputs(tmp_path / "small.onnx", [case]))
    assert np.isfinite(together).all()
    numerics = whereon.json("inspect small.onnx")["numerics"]
    assert (numerics["quantization"], numerics["batch_dependent"]) == ("dynamic", False)


@pytest.mark.parametrize("form", [DENSE, CONVOLUTIONS], ids=["dense", "convolutions"])
def test_a_cpu_with_avx2_alone_gives_the_same_numbers(whereon, machine, tmp_path, form):
    if not (qemu := shutil.which("qemu-x86_64")):
        pytest.skip("qemu-user is not installed")
    lossy.save(tmp_path, build(*form))
    whereon.json(INT8)
    wide = onnx.load(tmp_path / "small.onnx")
    for tensor in wide.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            tensor.raw_data = (np.sign(numpy_helper.to_array(tensor)) * 127).tobytes()
    onnx.save(wide, tmp_path / "wide.onnx")

    def under_qemu(file, *flags):
        run = ("-cpu Haswell", whereon.program, "run", file, "-i cases/00.npz -o out.npy")
        Command(Path(qemu), tmp_path).json(*run, "--intra-threads 1", *flags)
        return np.load(tmp_path / "out.npy")

    def exact(file):
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.x64quantprecision", "1")
        case = dict(np.load(tmp_path / "cases/00.npz"))
        return onnxruntime.InferenceSession(tmp_path / file, options).run(None, case)[0]

    assert error(under_qemu("small.onnx"), exact("small.onnx")) < 1e-5
    assert error(under_qemu("wide.onnx"), exact("wide.onnx")) < 1e-5
    uncured = under_qemu("wide.onnx", "--session-option session.x64quantprecision=0")
    assert error(uncured, exact("wide.onnx")) > 1e-2  # so the test can fail
    machine.write("proc/cpuinfo", "flags : avx2\n")
    assert machine.json("run small.onnx --random")["settings"]["session_options"] is None


def test_what_would_overflow_stays_fp32(whereon, tmp_path):
    text = """g (float[n,64] x) => (float[n,64] y) <float k = {1000}>
        {a = MatMul(x, w) b = Mul(a, k) squared = Mul(b, b)
         root = Sqrt(squared) y = Div(root, k)}"""
    model = lossy.save(tmp_path, build(text, {"w": (64, 64)}, 17))
    result = whereon.json(FP16)
    assert [(each["name"], "overflow" in each["reason"]) for each in result["left"]] == [
        ("squared", True),
        ("root", True),
    ]
    # This evaluator really computes in fp16, where a CPU's runtime would widen the values.
    (case,) = cases_for(model, 1, seed=2)
    (actual,) = ReferenceEvaluator(str(tmp_path / "small.onnx")).run(None, case)
    assert error(actual, outputs(tmp_path / "model.onnx", [case])) < 0.003


@pytest.mark.parametrize(("command", "bound"), [(INT8, 0.03), (FP16, 0.002)], ids=["int8", "fp16"])
def test_the_layer_that_causes_the_error_stays_fp32(whereon, tmp_path, command, bound):
    """Its input has a large part in common, which its weights cancel."""
    text = """g (float[n,64] x) => (float[n,64] y) <float k = {40}>
        {a = MatMul(x, w1) b = Add(a, k) touchy = MatMul(b, w2)
         c = Tanh(touchy) y = MatMul(c, w3)}"""
    model = build(text, dict.fromkeys(("w1", "w2", "w3"), (64, 64)), 17)
    weights = numpy_helper.to_array(tensor := model.graph.initializer[2])
    tensor.raw_data = (weights - weights.mean(0)).tobytes()
    lossy.save(tmp_path, model, 16, free=16)
    assert whereon.json(command)["accuracy"][0]["error"] > bound
    result = whereon.json(command, f"--accept error={bound}")
    left = [each["name"] for each in result["left"] if each["op"] == "MatMul"]
    assert (left, result["cases"]) == (["touchy"], 8)
    assert error_on_fresh_inputs(tmp_path, model) < bound

    (tmp_path / "small.onnx").write_text("mine")
    assert "misses error=1e-05" in whereon.error(1, command, "--accept error=0.00001")
    assert (tmp_path / "small.onnx").read_text() == "mine"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("command", "precision"), [(INT8, "int8"), (FP16, "fp16")])
def test_generated_graphs(whereon, tmp_path, command, precision, seed):
    graph = generate(seed)
    onnx.save(graph.model, tmp_path / "model.onnx")
    (tmp_path / "cases").mkdir()
    for index, case in enumerate(cases := graph.cases(6)):
        np.savez(tmp_path / f"cases/{index}", **case)
    whereon.json(command)
    expect_faithful(onnx.load(tmp_path / "small.onnx"), graph.model, cases, precision)


@pytest.mark.parametrize("form", [DENSE, CONVOLUTIONS], ids=["dense", "convolutions"])
@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_a_nan_comes_through_int8(whereon, tmp_path, form, backend):
    (case,) = cases_for(lossy.save(tmp_path, build(*form)), 1, seed=2)
    whereon.json(INT8)
    case["x"][1, 1, 5] = np.nan
    np.savez(tmp_path / "nan.npz", **case)
    whereon.json("run small.onnx -i nan.npz -o out.npy --backend", backend)
    expected = outputs(tmp_path / "model.onnx", [case])
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(np.isnan(np.load(tmp_path / "out.npy")), np.isnan(expected))


def test_refusals(whereon, tmp_path):
    lossy.save(tmp_path, build(*DENSE), 3)
    assert "made-up" in whereon.error(2, INT8.replace("-i cases", "--random"))
    assert "too few" in whereon.error(2, INT8, "-i cases --accept cosine=0.9")
    assert "did you mean 'cosine'" in whereon.error(2, INT8, "--accept cosin=0.9")
    assert "from 0 to 1" in whereon.error(2, INT8, "--accept cosine=99.8")
    assert "'z'" in whereon.error(2, INT8, "--accept z:cosine=0.9")
    assert "would replace the input" in whereon.error(2, INT8.replace("small", "model"))
    whereon.json(INT8)
    again = "derive small.onnx --precision int8 -i cases -o smaller.onnx"
    assert "already quantised" in whereon.error(4, again)
    onnx.save(
        build("g (float[n,t,64] x) => (float[n,t,64] y) {y = Relu(x)}", {}, 17),
        tmp_path / "model.onnx",
    )
    assert "no layer" in whereon.error(4, INT8)


def test_without_the_extra_it_says_what_to_install(whereon, tmp_path):
    lossy.save(tmp_path, build(*DENSE))
    (tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    (tmp_path / "python").chmod(0o700)
    said = whereon.error(3, INT8, env={"_WHEREON_PYTHON": tmp_path / "python"})
    assert ("lacks onnx" in said, "whereon[derive]" in said) == (True, True)


def test_an_installation_brings_its_recipes(tmp_path):
    lossy.save(tmp_path, build(*DENSE))
    cmake("--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    installed, env = Command(prefix / "bin/whereon", tmp_path), {"_WHEREON_PYTHON": sys.executable}
    assert installed.json(INT8, env=env)["converted"] == 2
    assert not list(prefix.rglob("__pycache__"))
    shutil.rmtree(next(prefix.rglob("recipes")))
    assert "folder recipes" in installed.error(3, INT8, env=env)


def with_changed_onnx(folder, change):
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(f"import onnx\n{change}\n")
    return {"PYTHONPATH": folder / "site"}


def test_an_old_onnx_is_refused(whereon, tmp_path):
    lossy.save(tmp_path, build(*DENSE))
    env = with_changed_onnx(tmp_path, "onnx.__version__ = '1.20.1'")
    said = whereon.error(3, INT8, env=env | {"_WHEREON_PYTHON": sys.executable})
    assert ("onnx 1.20.1 is older than 1.24" in said, "whereon[derive]" in said) == (True, True)


def test_a_failure_keeps_its_traceback(whereon, tmp_path):
    lossy.save(tmp_path, build(*DENSE))
    said = whereon.error(4, INT8, env=with_changed_onnx(tmp_path, "onnx.load = None"))
    assert re.search(r"TypeError.*editing\.py:\d+.*preparing\.py:\d+", said, re.DOTALL)


@pytest.mark.slow
def test_minilm(whereon, tmp_path):
    tokenizer = Tokenizer.from_file(str(MINILM / "tokenizer.json"))
    tokenizer.padding = None
    tokenizer = tokenizer.compile()
    texts = [p for p in (Path(__file__).parents[2] / "LICENSE").read_text().split(",") if " " in p]
    (tmp_path / "cases").mkdir()
    for index, text in enumerate(texts):
        ids = np.array([list(tokenizer.encode(text).ids)])
        np.savez(
            tmp_path / f"cases/{index}",
            input_ids=ids,
            attention_mask=ids * 0 + 1,
            token_type_ids=ids * 0,
        )
    result = whereon.json(
        "derive", MINILM, "--precision int8 -i cases -o small.onnx --accept cosine=0.99"
    )
    assert result["converted"] == 36
    given = ("-i", MINILM / "sentence.json", f"--reference model={MINILM}")
    assert whereon.json("verify small.onnx", *given, "--accept cosine=0.997")["passed"]

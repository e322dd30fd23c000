"""derive on generated graphs, against plain onnxruntime."""

import numpy as np
import onnx
import onnx.parser
import pytest
from deriving import derived, expect_faithful, runners
from graphs import generate, session
from harness import BUILD
from lossy import EXPORTS, build, cases_for, save


@pytest.mark.seeds(12, 3000)
@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_the_function_stays_the_same(tmp_path, precision, seed):
    print(graph := generate(seed))
    cases = graph.cases(6)
    share = 0.5 if seed % 3 == 2 else 1  # which leaves some layers in fp32, as --accept does
    model, _ = derived(graph.model, cases, precision, tmp_path, error_share=share)
    onnx.checker.check_model(model, full_check=True)
    expect_faithful(model, graph.model, cases, precision)


@pytest.mark.seeds(6, 1000)
@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_odd_inputs_that_calibration_did_not_see(tmp_path, precision, seed):
    """Nothing undefined is lost, none comes from nothing, and none reaches another item."""
    print(graph := generate(seed + 10_000))
    model, _ = derived(graph.model, graph.cases(6), precision, tmp_path)
    (case,) = graph.cases(1, seed=1)
    case = {name: np.concatenate([value, value]) for name, value in case.items()}
    # In int8 an infinity becomes NaN, and the runtime's ReduceMax may ignore that.
    hides = precision == "int8" and "ReduceMax" in str(graph)
    # Optimised, the runtime's MaxPool loses a NaN in the original too.
    originals = session(graph.model, optimised=True), session(graph.model)
    for opened, plain in zip(runners(model, precision), originals, strict=True):
        for odd in (np.nan, 0) if hides else (np.nan, np.inf, 0):
            x = case["x"].copy()
            x[(0, 1 % x.shape[1], 2) if odd else 0] = odd
            fed = case | {"x": x}
            for got, wanted in zip(opened.run(None, fed), plain.run(None, fed), strict=True):
                defined = slice(1 if odd else 0, None)
                assert np.isfinite(got[defined]).all() or not np.isfinite(wanted[defined]).all()
                assert not (np.isfinite(got) & np.isnan(wanted)).any(), odd


def test_a_clip_with_one_bound_hides_no_overflow(tmp_path):
    original = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 19]>
        g (float[n,2] x) => (float[n,2] y) <float[2,2] w = {1, 2, 3, 4}, float low = {0}> {
            product = MatMul(x, w)
            y = Clip(product, low)
        }""")
    ones = np.ones((1, 2), np.float32)
    model, _ = derived(original, [{"x": ones * i} for i in range(1, 7)], "fp16", tmp_path)
    for opened in runners(model, "fp16"):
        assert opened.run(None, {"x": ones * 2e4})[0].min() >= 8e4


@pytest.mark.suite("differential")
@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_the_oldest_runtime_and_external_weights_in_branches(whereon, tmp_path, precision):
    original = save(tmp_path, build(*EXPORTS["branches"]))
    moved = build(*EXPORTS["branches"])
    for branch in moved.graph.node[-1].attribute:
        branch.g.initializer.append(moved.graph.initializer.pop(1))
    onnx.save(moved, tmp_path / "model.onnx", save_as_external_data=True, location="w.bin")
    old = {"PYTHONPATH": BUILD / "oldest/site-packages"}
    assert (old["PYTHONPATH"] / "onnxruntime").is_dir()
    whereon.json(f"derive model.onnx --precision {precision} -i cases -o small.onnx", env=old)
    small = onnx.load(tmp_path / "small.onnx")
    expect_faithful(small, original, cases_for(original, 8), precision)

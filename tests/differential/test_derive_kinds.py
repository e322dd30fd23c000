"""derive on the kinds of graph that are known to break quantisers and fp16 converters."""

import numpy as np
import onnx
import pytest
from deriving import derived, expect_faithful, runners
from graphs import run
from lossy import CONVOLUTIONS, DENSE, build, cases_for, error
from onnx import helper, numpy_helper
from whereon_recipes.preparing import Refusal

pytestmark = pytest.mark.suite("default", "differential")
BOTH = pytest.mark.parametrize("precision", ["int8", "fp16"])
IMAGE, ROWS = "float[n,8,6,6]", "float[n,16]"
KERNELS = {"k1": (8, 8, 1, 1), "k2": (8, 8, 1, 1), "k3": (8, 8, 1, 1), "b": (8,)}
MATRICES = {"w1": (16, 16), "w2": (16, 16), "c": (16,)}


def graph(given, body, constants="", opset=17, result=None):
    """From `x` to `y`, with those of the weights above that it names."""
    shapes = {n: s for n, s in (KERNELS | MATRICES).items() if f"{n})" in body or f"{n}," in body}
    constants = f"<{constants}>" if constants else ""
    result = result or f"float[{','.join('?' * (given.count(',') + 1))}]"
    model = build(f"g ({given} x) => ({result} y) {constants} {{{body}}}", shapes, opset)
    if "com.microsoft" in body:
        model.opset_import.add(domain="com.microsoft", version=1)
    return model


def change(model, name, how):
    (tensor,) = (each for each in model.graph.initializer if each.name == name)
    values = np.asarray(how(numpy_helper.to_array(tensor)), np.float32)
    tensor.CopyFrom(numpy_helper.from_array(values, name))
    return model


def results(model, precision, x):
    return [opened.run(None, {"x": x})[0] for opened in runners(model, precision)]


LIMITS = "float low = {-1}, float zero = {0}, float high = {1}"
REPORTED = {
    "relu_after_clip": graph(IMAGE, "a = Conv(x, k1) d = Clip(a, low, high) y = Relu(d)", LIMITS),
    "clip_without_a_low": graph(IMAGE, 'a = Conv(x, k1) y = Clip(a, "", high)', LIMITS),
    "relu_after_pool": graph(
        IMAGE, "a = Conv(x, k1) p = MaxPool <kernel_shape = [2,2]> (a) y = Relu(p)"
    ),
    "shared_bias": graph(IMAGE, "a = Conv(x, k1, b) d = Relu(a) y = Conv(d, k2, b)"),
    "huge_bias": change(graph(IMAGE, "y = Conv(x, k1, b)"), "k1", lambda k: k * 1e-9),
    "zero_weights": change(graph(IMAGE, "y = Conv(x, k1, b)"), "k1", lambda k: k * 0),
    "concat_of_one": graph(IMAGE, "a = Conv(x, k1) d = Concat <axis = 1> (a) y = Conv(d, k2)"),
    "concat_of_batches": graph(
        IMAGE, "a = Conv(x, k1) d = Conv(x, k2) y = Concat <axis = 0> (a, d)"
    ),
    "one_dimension": change(graph("float[n,8,9]", "y = Conv(x, k1)"), "k1", lambda k: k[..., 0]),
    "softmax_of_a_convolution": graph(IMAGE, "a = Conv(x, k1) y = Softmax <axis = 1> (a)"),
    "pool_with_indices": graph(
        IMAGE, "a = Conv(x, k1) y, i = MaxPool <kernel_shape = [2,2]> (a)", opset=13
    ),
    "vector": graph("float[16]", "y = MatMul(x, w1)"),
    "stack_of_matrices": change(
        graph("float[2,n,16]", "a = MatMul(x, w1) y = MatMul(a, w2)"), "w2", lambda w: [w, -w]
    ),
    "turned_and_not": graph(ROWS, "a = Gemm <transB = 1> (x, w1) y = Gemm(a, w1, a)"),
    "cast_to_float": graph(ROWS, "a = MatMul(x, w1) d = Cast <to = 1> (a) y = MatMul(d, w2)"),
    "through_double": graph(
        ROWS, "a = MatMul(x, w1) d = Cast <to = 11> (a) e = Exp(d) y = Cast <to = 1> (e)"
    ),
    "sequence": graph(
        ROWS, "a = MatMul(x, w1) s = SplitToSequence(a) y = ConcatFromSequence <axis = 0> (s)"
    ),
    "our_own_names": graph(ROWS, "whereon_0 = MatMul(x, w1) y = MatMul(whereon_0, w2)"),
    "old_softmax_used_in_a_branch": graph(
        IMAGE,
        """a = Conv(x, k1) s = Softmax <axis = 1> (a) t = ReduceSum <keepdims = 0> (x)
           on = Greater(t, zero) y = If (on) <
             then_branch = p () => (float[?,?,?,?] r) {r = Neg(s)},
             else_branch = q () => (float[?,?,?,?] r) {r = Abs(s)}>""",
        LIMITS,
        opset=12,
    ),
    "scan": graph(
        ROWS,
        """a = MatMul(x, w1) y = Scan <num_scan_inputs = 1, body = s (float[16] v) =>
           (float[16] r) {r = MatMul(v, w2)}> (a)""",
    ),
}


@BOTH
@pytest.mark.parametrize("name", REPORTED)
def test_reported_graphs(tmp_path, name, precision):
    cases = cases_for(REPORTED[name], 6)
    model, answer = derived(REPORTED[name], cases, precision, tmp_path)
    assert answer["converted"] or answer["left"]
    x = cases[0]["x"]
    for got in results(model, precision, x):
        assert (
            error(got, run(REPORTED[name], cases[0])["y"]) < {"int8": 0.04, "fp16": 2e-3}[precision]
        )


@BOTH
@pytest.mark.parametrize("form", [DENSE, CONVOLUTIONS], ids=["dense", "convolutions"])
def test_what_is_undefined_stays_so_in_its_own_item(tmp_path, form, precision):
    original = build(*form)
    model, _ = derived(original, cases_for(original, 6), precision, tmp_path)
    x = cases_for(original, 1, seed=2)[0]["x"]
    clean = results(model, precision, x)
    for odd in (np.nan, np.inf, -np.inf):
        for place in (0, 5, x[1].size - 1):
            spoilt = x.copy()
            spoilt[1].flat[place] = odd
            undefined = ~np.isfinite(run(original, {"x": spoilt})["y"])
            for got, before in zip(results(model, precision, spoilt), clean, strict=True):
                assert not np.isfinite(got[undefined]).any()
                np.testing.assert_array_equal(got[[0, 2]], before[[0, 2]])
    assert all(len(got) == 0 for got in results(model, precision, x[:0, :]) if form is DENSE)


BOXES = np.array([320] * 4 + [1] * 4)
HEADS = "a = Conv(x, k1) d = Conv(x, k2) e = Concat <axis = 1> (a, d)"
UNEVEN = {
    "concat": change(graph(IMAGE, HEADS.replace("e =", "y =")), "k1", lambda k: k * 320),
    "mild_concat": change(graph(IMAGE, HEADS.replace("e =", "y =")), "k1", lambda k: k * 12),
    "concat_of_places": change(
        graph(IMAGE, "a = Conv(x, k1) d = Conv(x, k2) y = Concat <axis = 2> (a, d)"),
        "k1",
        lambda k: k * 320,
    ),
    "concat_and_convolution": change(
        change(graph(IMAGE, HEADS + " y = Conv <group = 2> (e, k3)"), "k1", lambda k: k * 320),
        "k3",
        lambda k: k / BOXES[:, None, None, None],
    ),
    "one_head": change(graph(IMAGE, "y = Conv(x, k1)"), "k1", lambda k: (k.T * BOXES).T),
    "one_head_and_more": change(
        graph(IMAGE, "a = Conv(x, k1) r = Relu(a) d = Conv(x, k2) y = Add(r, d)"),
        "k1",
        lambda k: (k.T * BOXES).T,
    ),
    "product": change(
        change(
            graph(ROWS, "a = MatMul(x, w1) y = MatMul(a, w2)"), "w1", lambda w: w * BOXES.repeat(2)
        ),
        "w2",
        lambda w: w * np.kron(np.eye(2), np.ones((8, 8))),
    ),
}


@pytest.mark.parametrize("name", UNEVEN)
def test_large_values_do_not_hide_small_ones(tmp_path, name):
    cases = cases_for(UNEVEN[name], 6, free=8)
    model, answer = derived(UNEVEN[name], cases, "int8", tmp_path)
    assert answer["left"] == []
    wanted = run(UNEVEN[name], cases[0])["y"]
    for got in results(model, "int8", cases[0]["x"]):
        for axis in (1, min(2, got.ndim - 1)):
            parts = zip(np.moveaxis(got, axis, 0), np.moveaxis(wanted, axis, 0), strict=True)
            assert max(error(*pair) for pair in parts) < 0.06


def test_large_cases_do_not_hide_small_ones(tmp_path):
    body = "a = Conv(x, k1) d = InstanceNormalization <epsilon = 1e-12> (a, b, b) y = Conv(d, k2)"
    original = graph(IMAGE, body)
    cases = [{"x": case["x"] * 10**power} for power, case in enumerate(cases_for(original, 4))]
    model, answer = derived(original, cases, "int8", tmp_path)
    assert ([each["name"] for each in answer["left"]], answer["converted"]) == (["a"], 1)
    assert error(run(model, cases[0])["y"], run(original, cases[0])["y"]) < 0.04


GUARDS = {
    "clip": "l = ReduceL2 <axes = [1]> (a) d = Clip(l, tiny) y = Div(a, d)",
    "expanded": """l = ReduceL2 <axes = [1]> (a) d = Max(l, tiny) s = Shape(a) e = Expand(d, s)
                   y = Div(a, e)""",
    "root": """q = Mul(a, a) m = ReduceMean <axes = [1]> (q) e = Add(m, tiny) r = Sqrt(e)
               i = Reciprocal(r) y = Mul(a, i)""",
    "logarithm": "q = Abs(a) e = Add(q, tiny) y = Log(e)",
}


@pytest.mark.parametrize("name", GUARDS)
def test_an_epsilon_still_guards_in_fp16(tmp_path, name):
    original = graph(ROWS, "a = MatMul(x, w1) " + GUARDS[name], "float tiny = {1e-12}")
    cases = cases_for(original, 6)
    model, answer = derived(original, cases, "fp16", tmp_path)
    assert answer["converted"] > 0
    assert {"too small" in each["reason"] for each in answer["left"]} == {True}
    x = cases[0]["x"] * np.float32([[0], [3e-4], [1]])
    for got in results(model, "fp16", x):
        np.testing.assert_allclose(got, run(original, {"x": x})["y"], atol=0.05)


def test_a_mask_that_calibration_never_used_stays_finite_in_fp16(tmp_path):
    original = graph(
        ROWS,
        """a = MatMul(x, w1) hidden = Less(x, limit) h = Cast <to = 1> (hidden) m = Mul(h, never)
           s = Add(a, m) y = Softmax(s)""",
        "float limit = {-10}, float never = {-3e38}",
    )
    model, _ = derived(original, cases_for(original, 6), "fp16", tmp_path)
    for got in results(model, "fp16", np.full((1, 16), -11, np.float32)):
        np.testing.assert_allclose(got, 1 / 16, rtol=1e-3)


@BOTH
def test_angles_stay_exact_at_later_positions(tmp_path, precision):
    original = graph(ROWS, "a = MatMul(x, w1) s = Sin(a) y = MatMul(s, w2)")
    cases = cases_for(original, 6)
    model, answer = derived(original, cases, precision, tmp_path)
    assert [(each["name"], "angles" in each["reason"]) for each in answer["left"]] == [("a", True)]
    far = cases[0]["x"] * 3000
    for got in results(model, precision, far):
        assert error(got, run(original, {"x": far})["y"]) < 0.02


@BOTH
def test_a_random_model_can_be_derived(tmp_path, precision):
    original = graph(ROWS, "a = MatMul(x, w1) r = RandomNormalLike(a) y = Add(a, r)")
    model, answer = derived(original, cases_for(original, 6), precision, tmp_path)
    assert answer["converted"] > 0
    for got in results(model, precision, np.zeros((500, 16), np.float32)):
        assert got.std() == pytest.approx(1, abs=0.1)


FUSED = {
    "FusedMatMul": graph(
        ROWS, "a = com.microsoft.FusedMatMul(x, w1) r = Relu(a) y = MatMul(r, w2)"
    ),
    "FusedConv": graph(
        IMAGE, 'a = com.microsoft.FusedConv <activation = "Relu"> (x, k1) y = Conv(a, k2)'
    ),
    "Attention": change(
        change(
            graph(
                "float[n,4,16]",
                "a = com.microsoft.Attention <num_heads = 2> (x, w1, c) y = MatMul(a, w2)",
            ),
            "w1",
            lambda w: np.tile(w, 3),
        ),
        "c",
        lambda c: np.tile(c, 3),
    ),
}


@BOTH
@pytest.mark.parametrize("operator", FUSED)
def test_fused_operators_are_listed_and_the_rest_is_converted(tmp_path, operator, precision):
    cases = cases_for(FUSED[operator], 6)
    model, answer = derived(FUSED[operator], cases, precision, tmp_path)
    (left,) = answer["left"]
    assert (left["op"], "before it was optimised" in left["reason"]) == (operator, True)
    assert answer["converted"] > 0
    assert 0 < error(run(model, cases[0])["y"], run(FUSED[operator], cases[0])["y"]) < 0.03


def test_a_converter_that_changes_the_function_is_noticed(tmp_path, monkeypatch):
    def relabel(model, opset):
        model.opset_import[0].version = opset
        return model

    monkeypatch.setattr(onnx.version_converter, "convert_version", relabel)
    original = graph(IMAGE, "a = Conv(x, k1) y = Hardmax <axis = 1> (a)", opset=11)
    with pytest.raises(Refusal, match="'y' changes"):
        derived(original, cases_for(original, 6), "int8", tmp_path)
    assert not (tmp_path / "prepared.onnx").exists()


STEPS = ("Tanh", "Abs", "Exp", "Sigmoid", "Softmax")
TO_DAMAGE = {
    "convolutions": graph(
        IMAGE, "a = Conv(x, k1) t = Tanh(a) d = Conv(t, k2) e = Abs(d) f = Exp(e) y = Sigmoid(f)"
    ),
    "products": graph(
        ROWS, "a = MatMul(x, w1) t = Tanh(a) d = MatMul(t, w2) e = Abs(d) f = Exp(e) y = Softmax(f)"
    ),
}


@BOTH
@pytest.mark.parametrize("name", TO_DAMAGE)
@pytest.mark.parametrize("damage", ["drop 0", "drop 2", "swap 1"])
def test_a_damaged_rewrite_fails(tmp_path, name, precision, damage):
    original, cases = TO_DAMAGE[name], cases_for(TO_DAMAGE[name], 6)
    model, _ = derived(original, cases, precision, tmp_path)
    expect_faithful(model, original, cases, precision)
    node, *later = [node for node in model.graph.node if node.op_type in STEPS][int(damage[-1]) :]
    for each, operator in (
        [(node, "Identity")]
        if damage.startswith("drop")
        else [(node, later[0].op_type), (later[0], node.op_type)]
    ):
        each.CopyFrom(helper.make_node(operator, each.input, each.output))
    with pytest.raises(AssertionError, match="is off by"):
        expect_faithful(model, original, cases, precision)

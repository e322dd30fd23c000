"""The work that derive spares a transformer, and where it must not."""

import numpy as np
import onnx
import pytest
import texts
import whereon
from deriving import derived, runners
from graphs import run, session
from lossy import build, cases_for, error
from onnx import numpy_helper
from whereon_recipes import ranking, rounding, shortcuts
from whereon_recipes.editing import Model

pytestmark = pytest.mark.suite("default", "differential")
PARTS = {
    "scores": "s = MatMul(qt, kt)",
    "last": "f = MatMul(m, w5) g = Tanh(f) o = Add(g, r)",
    "ending": "y = Gather <axis = 1> (o, first)",
}
LAYER = """l = LayerNormalization(x, gain, shift) q = MatMul(l, w1) k = MatMul(l, w2)
    v = MatMul(l, w3) q4 = Reshape(q, heads) k4 = Reshape(k, heads) v4 = Reshape(v, heads)
    qt = Transpose <perm = [0,2,1,3]> (q4) kt = Transpose <perm = [0,2,3,1]> (k4)
    vt = Transpose <perm = [0,2,1,3]> (v4) {scores} p = Softmax(s) a = MatMul(p, vt)
    b = Transpose <perm = [0,2,1,3]> (a) c = Reshape(b, flat) d = MatMul(c, w4) r = Add(d, x)
    m = LayerNormalization(r, gain, shift) {last} {ending}"""
CONSTANTS = """int64[4] heads = {0,0,2,16}, int64[3] flat = {0,0,32}, int64 first = {0},
    int64 second = {1}, float half = {0.5}, float[5] ramp = {1,2,3,4,5}"""


def classifier(result="float[n,32] y", **parts):
    """The first channel of each norm is far larger than the others, and is hardly used."""
    shapes = {f"w{i}": (32, 32) for i in range(1, 6)} | {"gain": (32,), "shift": (32,)}
    text = f"g (float[n,5,32] x) => ({result}) <{CONSTANTS}> {{{LAYER.format(**PARTS | parts)}}}"
    model = build(text, shapes | {"places": (5, 32)}, 17)
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor).copy()
        if tensor.name == "gain":
            values[:] = [40] + [0.5] * 31
        elif tensor.name.startswith("w"):
            values[0] /= 80
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return model


def count(model, operator):
    return sum(node.op_type == operator for node in model.graph.node)


# Each with how many values are cut to their first token, and whether the keys stay in place.
FORMS = {
    "plain": (classifier(), 2, True),
    "scaled keys": (classifier(scores="h = Mul(kt, half) s = MatMul(qt, h)"), 2, True),
    "a scale for each key": (classifier(scores="h = Div(kt, ramp) s = MatMul(qt, h)"), 2, False),
    "a weight for each token": (classifier(last="f = MatMul(m, w5) o = Add(f, places)"), 3, True),
    "a norm of all tokens": (
        classifier(last="f = LayerNormalization <axis = 1> (m, places) o = MatMul(f, w5)"),
        1,
        True,
    ),
    "a mean of all tokens": (
        classifier(last="f = ReduceMean <axes = [1]> (m) g = Sub(m, f) o = MatMul(g, w5)"),
        2,
        True,
    ),
    "the second token": (classifier(ending="y = Gather <axis = 1> (o, second)"), 0, True),
    "the first row": (classifier("float[5,32] y", ending="y = Gather(o, first)"), 0, True),
    "the tokens too": (classifier("float[n,32] y, float[n,5,32] o"), 0, True),
}


@pytest.mark.parametrize("name", FORMS)
def test_shortcuts_change_no_result(tmp_path, name):
    original, cuts, is_in_place = FORMS[name]
    onnx.save(original, tmp_path / "model.onnx")
    shortcuts.finish_the_first_token_only(model := Model(tmp_path / "model.onnx"))
    shortcuts.read_keys_in_place(model)
    assert (count(model, "Slice"), count(model, "FusedMatMul")) == (cuts, is_in_place)
    onnx.checker.check_model(model.proto, full_check=True)
    (case,) = cases_for(original, 1)
    for output, wanted in run(original, case).items():
        np.testing.assert_allclose(run(model.proto, case)[output], wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("residual", "folded"), [("r", 2), ("m", 1)])
def test_a_norm_smooths_only_for_products(tmp_path, residual, folded):
    original = classifier(last=PARTS["last"].replace("g, r", f"g, {residual}"))
    model, _ = derived(original, cases_for(original, 8, free=8), "int8", tmp_path)
    gains = [node.input[1] for node in model.graph.node if node.op_type == "LayerNormalization"]
    assert sum(gain != "gain" for gain in gains) == folded
    (case,) = cases_for(original, 1, seed=2)
    wanted = run(original, case)["y"]
    case["x"][0, 3, 1] = np.nan
    openvino = whereon.Session(model.SerializeToString(), backend="openvino").run(case)["y"]
    for got in (openvino, *(opened.run(None, case)[0] for opened in runners(model, "int8"))):
        assert np.isnan(got[0]).all()
        assert error(got[1:, 1:], wanted[1:, 1:]) < 0.02


def test_batching_still_proves_the_derived_graph(tmp_path, monkeypatch):
    heads = f"""q = MatMul(h, w) x = Reshape(q, four) y = Transpose <perm = [0,2,1,3]> (x)
        k = Transpose <perm = [0,2,3,1]> (x) raw = MatMul(y, k) {texts.ADDED.replace("l1", "l12")}
        p = Softmax <axis = -1> (hidden) a = MatMul(p, y) b = Transpose <perm = [0,2,1,3]> (a)
        o = Reshape(b, s)"""
    shaped = f"{texts.SHAPED} four = Concat <axis = 0> (n1, t1, heads)"
    monkeypatch.setitem(texts.STEPS, "heads", f"{shaped} {heads}")
    original = onnx.load_from_string(texts.model(["heads", "norm", "dense"], "first"))
    cases = [texts.batch(texts.lengths(9, 4, 20), seed=seed) for seed in range(4)]
    model, _ = derived(original, cases, "int8", tmp_path)
    assert [count(model, op) for op in ("FusedMatMul", "Slice")] == [1, 1]
    trimming = whereon.Session(model.SerializeToString(), device="cpu", batching="trim")
    feeds = texts.batch(texts.lengths(*[3, 90] * 20))
    assert error(trimming.run(feeds)["y"], session(model).run(None, feeds)[0]) < 1e-3
    assert "batching_unused" not in [each.code for each in trimming.report.diagnostics]


@pytest.mark.parametrize(
    ("size", "ending", "rows"),
    [("n", "y = Tanh(a)", 1), ("n", "y = Softmax <axis = 0> (a)", 3), ("3", "y = Tanh(a)", 3)],
)
def test_layers_are_ranked_on_single_items_where_that_is_the_same(size, ending, rows):
    text = f"g (float[{size},16] x) => (float[{size},16] y) {{a = MatMul(x, w) {ending}}}"
    opened = session(original := build(text, {"w": (16, 16)}, 17))
    (case,) = cases_for(original, 1)
    assert len(ranking._one_item(case, 4, lambda each: opened.run(None, each))["x"]) == rows


def test_neighbouring_weights_cannot_saturate_a_pair_of_products(monkeypatch):
    """Without steps that leave room for it, and across the parts that are settled together."""
    monkeypatch.setattr(rounding, "WIDEST", 70)
    draw = np.random.default_rng(0)
    weights, rows = (draw.normal(0, 60, shape).astype("f") for shape in ((200, 50), (30, 200)))
    small = rounding.round_with_feedback(weights, rows).astype(int)
    assert (np.abs(small).max(), np.abs(small[1:] + small[:-1]).max()) == (127, 128)


@pytest.mark.parametrize(
    ("body", "reductions"),
    [
        ("e = ReduceMax(x) y = Max(e, zero)", 1),
        ("e = ReduceMin(x) m = Mul(e, minus) y = Max(m, zero)", 1),
        ("e = ReduceMin(x) y = Max(e, zero)", 2),
        ("e = ReduceMax(x) m = Mul(e, minus) y = Max(m, zero)", 2),
        ("e = ReduceMax(x) m = Max(e, zero) y = Add(m, e)", 2),
    ],
)
def test_openvino_looks_for_infinite_extremes_only_where_they_show(body, reductions):
    numbers = "float zero = {0}, float minus = {-0.5}"
    model = build(f"g (float[n] x) => (float[1] y) <{numbers}> {{{body}}}", {}, 17)
    opened = whereon.Session(model.SerializeToString(), backend="openvino", cache="off")
    for value in (-np.inf, np.inf, -3):
        case = {"x": np.full(20, value, np.float32)}
        np.testing.assert_array_equal(opened.run(case)["y"], run(model, case)["y"])
    placed = opened.report.placement["cpu"]["ops"]
    assert sum(times for op, times in placed.items() if "Reduce" in op) == reductions

"""Forms that OpenVINO, tract or candle would get wrong in silence: each is right, or refused."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import whereon
from graphs import run
from harness import BUILD, Command
from models import parse, with_weights

pytestmark = pytest.mark.suite("default")
HAS_CANDLE = pytest.mark.skipif(
    not (BUILD / "lib/whereon/libwhereon_candle.so").exists(), reason="candle needs cargo"
)
BF16 = pytest.param("bf16", marks=pytest.mark.bf16)
TABLE = np.arange(24, dtype=np.float32).reshape(6, 4)


def opened(model, engine, **settings):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    how = {"precision": "bf16"} if engine == "bf16" else {"backend": engine}
    return whereon.Session(source, **{"fallback": "strict", "cache": "off"} | how | settings)


def case_for(model, *values):
    def typed(value, declared):
        kind = declared.type.tensor_type.elem_type
        return np.array(value, onnx.helper.tensor_dtype_to_np_dtype(kind))

    return {d.name: typed(v, d) for d, v in zip(model.graph.input, values, strict=True)}


def expect_the_same(session, model, *values, tolerance=0):
    case = case_for(model, *values)
    actual = session.run(case)
    for name, expected in run(model, case).items():
        np.testing.assert_allclose(actual[name], expected, 0, tolerance, strict=True)


def integers(nodes):
    constants = "int64 prime = {1000003}, int64 k = {5000}, int64 one = {1}, int64 zero = {0}"
    return parse(f"g (int64[n] x) => (int64[m] y) <{constants}> {{{nodes}}}")


@pytest.mark.parametrize("engine", ["openvino", BF16])
@pytest.mark.parametrize(
    "nodes",
    [
        "p = Mul(x, prime) y = Mod(p, k)",
        "y = Div(x, k)",
        "a = Add(x, one) y = Pow(a, x)",
        "s = Size(x) r = Range(zero, s, one) y = Mul(r, prime)",
        "big = Constant<value_int = 5000000000>() y = Add(x, big)",
        "big = Constant<value_int = 5000000000>() y = Max(x, big)",
        "c = Cast<to = 2>(x) d = Add(c, c) y = Cast<to = 7>(d)",
    ],
)
def test_integer_arithmetic_that_would_be_inexact_is_refused(engine, nodes):
    with pytest.raises(whereon.Error, match=r"integers.* wrongly"):
        opened(integers(nodes), engine)


@pytest.mark.parametrize("engine", ["openvino", BF16])
@pytest.mark.parametrize(
    ("nodes", "exact", "too_large"),
    [
        ("a = Add(x, k) b = Sub(a, one) y = Neg(b)", [1700000001, -(2**24) - 3], [2**31 - 9]),
        ("y = Mul(x, x)", [46001, 3], [46341]),
        ("y = ReduceMax(x)", [2**24 - 1, 5], [2**24 + 1]),
        ("c = CumSum(x, zero) y = Div(c, k)", [2**23, 2**23 - 1], [2**23, 2**23, 1]),
        ("f = Cast<to = 1>(x) g = Mul(f, f) y = Cast<to = 7>(g)", [3001], [2**16]),
    ],
)
def test_other_arithmetic_is_exact_or_fails(engine, nodes, exact, too_large):
    model = integers(nodes)
    session = opened(model, engine)
    with pytest.raises(whereon.Error, match="too large for OpenVINO"):
        session.run(case_for(model, too_large))
    expect_the_same(session, model, exact)


LOOKUPS = {
    "positions": """p = Equal(x, one) q = Not(p) m = Cast<to = 6>(q) c = CumSum(m, zero)
        d = Mul(c, m) e = CastLike(one, d) i = Add(d, e) y = Gather(table, i)""",
    "elements": """a = Neg(x) b = Unsqueeze(a, last) i = Concat<axis = 1>(b, b, b, b)
        y = GatherElements(table, i)""",
    "tuples": "a = Neg(x) i = Unsqueeze(a, last) y = GatherND(table, i)",
    "scattered": """a = Neg(x) i = Unsqueeze(a, last) z = Mul(x, zero) u = Gather(table, z)
        y = ScatterND(table, i, u)""",
    "branch": """s = Size(x) c = Greater(s, one) y = If(c) <
        then_branch = t () => (float[a,4] u) {u = Gather(table, x)},
        else_branch = e () => (float[a,4] v) {z = Mul(x, zero) v = Gather(table, z)}>""",
    "loop": """s = Size(x) c = Less(zero, s)
        y = Loop(s, c) <body = b (int64 i, bool on) => (bool go, float[4] row)
        {go = Identity(on) j = Add(i, one) row = Gather(table, j)}>""",
    "function": "y = own.Lookup<along = 0>(table, x)",
}
FUNCTION = """<domain: "own", opset_import: ["": 17]> Lookup <along> (t, x) => (y)
    {i = Neg(x) y = Gather<axis: int = @along>(t, i)}"""


@pytest.mark.parametrize(
    ("engine", "name"),
    [(e, n) for e in ("openvino", "tract") for n in LOOKUPS if (e, n) != ("tract", "loop")],
)
def test_a_computed_index_that_is_out_of_range_fails_the_run(engine, name):
    constants = "int64 zero = {0}, int64 one = {1}, int64[1] last = {1}"
    text = f"g (int64[n] x) => (float[a,b] y) <{constants}> {{{LOOKUPS[name]}}} {FUNCTION}"
    model = with_weights(parse(text, '"": 17, "own": 1'), table=TABLE)
    session = opened(model, engine)
    with pytest.raises(whereon.InferenceError, match="index that is out of range for 'table'"):
        session.run(case_for(model, [2, 3, 4, 5, 0, 7]))
    expect_the_same(session, model, [2, 0, 1, 5])


@pytest.mark.bf16
def test_a_bad_input_is_blamed_and_not_the_precision():
    model = parse("g (int64[n] i, float[m,4] x) => (float[k,4] y) {r = Gather(t, i) y = Add(r, x)}")
    session = opened(with_weights(model, t=TABLE), "bf16")
    for indices, words in [([6, 0], "out of range"), ([0, 1, 2], "mismatch")]:
        # Any other failure of a strict session says that bf16 cannot be used.
        with pytest.raises(whereon.InferenceError, match=words):
            session.run(case_for(model, indices, np.ones((2, 4))))


@pytest.mark.parametrize("engine", ["openvino", BF16])
def test_relative_positions_load(engine):
    """As mpnet and T5 sort them into buckets, by way of log(0)."""
    model = parse("""g (float[n] x) => (int64[n] y)
        <int64 zero = {0}, int64 one = {1}, int64 near = {8}, int64 most = {15}, float f = {2.9}> {
        s = Size(x) r = Range(zero, s, one) small = Less(r, near) a = Cast<to = 1>(r) b = Log(a)
        c = Mul(b, f) d = Cast<to = 7>(c) e = Add(d, near) g = Min(e, most)
        y = Where(small, r, g)}""")
    expect_the_same(opened(model, engine), model, np.zeros(300))


@pytest.mark.parametrize(
    ("nodes", "why"),
    [
        ("y = RandomNormalLike(x)", "RandomNormalLike"),
        ("v, i = TopK(x, two) y = Cast<to = 1>(i)", "equal values"),
        ("y = MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(x)", "ceil_mode"),
    ],
)
def test_what_openvino_cannot_compute_is_refused(nodes, why):
    model = parse(f"g (float[1,1,n] x) => (float[1,1,m] y) <int64[1] two = {{2}}> {{{nodes}}}")
    with pytest.raises(whereon.Error, match=f"{why}.* wrongly"):
        opened(model, "openvino")


def test_computed_repeats_and_pads_keep_the_channels_known():
    model = parse("""g (float[n,2,h,w] x) => (float[a,b,c,d] y)
        <int64[1] one = {1}, int64[1] five = {5}, int64[7] none = {0,0,0,0,0,0,0}> {
        h = Shape<start = 2, end = 3>(x) r = Concat<axis = 0>(h, one, h, h) t = Tile(x, r)
        cut = Sub(h, five) pads = Concat<axis = 0>(none, cut) p = Pad(t, pads) y = Conv(p, k)}""")
    model = with_weights(model, k=np.ones((3, 2, 1, 1), np.float32))
    session = opened(model, "openvino")
    expect_the_same(session, model, np.arange(120).reshape(3, 2, 4, 5))
    with pytest.raises(whereon.InferenceError, match="more than there is"):
        session.run(case_for(model, np.ones((1, 2, 1, 2))))


@pytest.mark.bf16
def test_a_length_that_a_layer_predicts_is_refused_in_bf16():
    model = parse("""g (float[1,8] x) => (int64[n] y) <int64 zero = {0}, int64 one = {1}> {
        d = MatMul(x, w) c = Ceil(d) s = ReduceSum<keepdims = 0>(c) n = Cast<to = 7>(s)
        y = Range(zero, n, one)}""")
    model = with_weights(model, w=np.ones((8, 8), np.float32))
    expect_the_same(opened(model, "openvino"), model, np.full((1, 8), 4.7))
    with pytest.raises(whereon.Error, match="Range with sizes that come from rounded numbers"):
        opened(model, "bf16")


@pytest.mark.bf16
@pytest.mark.parametrize("product", ["Mul", "MatMul"])
def test_positions_and_angles_are_not_rounded_in_bf16(product):
    model = parse(f"""g (int64[n,1] at, float[n,32] x) => (float[n,32] y) {{
        p = Cast<to = 1>(at) a = {product}(p, speeds) s = Sin(a) h = MatMul(x, w) t = Add(h, s)
        y = MatMul(t, w)}}""")
    speeds = np.linspace(0.1, 1, 32, dtype=np.float32)[None]
    model = with_weights(model, speeds=speeds, w=np.eye(32, dtype=np.float32))
    session = opened(model, "bf16")
    expect_the_same(session, model, [[4001], [2999]], np.zeros((2, 32)), tolerance=0.01)
    assert session.report.numerics.compute == "bf16"


@pytest.mark.parametrize(
    ("engine", "cache"),
    [
        ("openvino", "off"),
        ("openvino", "write"),
        ("tract", "off"),
        pytest.param("candle", "off", marks=HAS_CANDLE),
    ],
)
def test_a_session_keeps_the_weights_that_it_opened(engine, cache, tmp_path):
    model = parse("g (float[n,512] x) => (float[n,512] y) {h = Add(x, b) y = MatMul(h, w)}")
    draw = np.random.default_rng(0)
    w, b = (draw.integers(9, size=s).astype(np.float32) for s in [(512, 512), (1, 512)])
    expected = ((1 + b) @ w).tolist()
    path = tmp_path / "m.onnx"
    onnx.save(with_weights(model, w=w, b=b), path, save_as_external_data=True, location="m.data")
    session = opened(path, engine, cache=cache, cache_dir=tmp_path / "cache")
    files = [tmp_path / "m.data", *tmp_path.rglob("model.blob")]
    assert len(files) == 1 + (cache == "write")
    for is_cut in (False, True):
        for file in files:
            file.chmod(0o600)
            with file.open("r+b") as open_file:
                open_file.truncate(0) if is_cut else open_file.write(bytes(file.stat().st_size))
        rows = 1 + is_cut
        assert session.run({"x": np.ones((rows, 512), np.float32)})["y"].tolist() == expected * rows


def test_each_thread_gets_its_own_error():
    def fail(name):
        model = parse(f"g (float[n] a, float[m] b) => (float[k] {name}) {{{name} = Add(a, b)}}")
        session = opened(model, "openvino", intra_threads=1)
        for turn in range(150):
            with pytest.raises(whereon.InferenceError, match=name):
                session.run(case_for(model, [1, 2], [1, 2, 3]))
            if turn % 50 == 0:
                opened(model, "openvino").close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fail, ["first_sum", "second_sum", "third_sum"]))


@pytest.mark.parametrize("side", ["UPPER", "LOWER"])
@pytest.mark.parametrize(
    "more", ["strides = [1, 2]", "strides = [3, 2], dilations = [2, 1], output_padding = [1, 1]"]
)
def test_a_transposed_convolution_pads_itself_on_free_sizes(side, more):
    model = parse(f"""g (float[n,2,h,w] x) => (float[n,3,?,?] y)
        {{y = ConvTranspose <auto_pad = "SAME_{side}", {more}> (x, k)}}""")
    draw = np.random.default_rng(0)
    model = with_weights(model, k=draw.normal(size=(2, 3, 3, 3)).astype(np.float32))
    expect_the_same(
        opened(model, "openvino"), model, draw.normal(size=(1, 2, 4, 5)), tolerance=1e-5
    )


def test_tract_survives_an_index_beyond_the_depth():
    model = parse("""g (int64[n] x) => (float[n,3] y) <int64 depth = {3}, float[2] values = {0, 1}>
        {y = OneHot(x, depth, values)}""")
    session = opened(model, "tract")
    with pytest.raises(whereon.Error, match="beyond its depth"):
        session.run(case_for(model, [0, 3]))
    expect_the_same(session, model, [2, 0, -1])


def test_tract_survives_pads_that_come_out_negative():
    def padding_to(width):
        return parse(f"""g (float[3] x) => (float[{width}] y)
            <int64[1] width = {{{width}}}, int64[1] none = {{0}}>
            {{s = Shape(x) d = Sub(width, s) p = Concat <axis = 0> (none, d) y = Pad(x, p)}}""")

    expect_the_same(opened(model := padding_to(5), "tract"), model, [1, 2, 3])
    with pytest.raises(whereon.Error, match="negative pads"):
        opened(model := padding_to(2), "tract").run(case_for(model, [1, 2, 3]))


def test_tract_aligns_corners_only_to_whole_sizes():
    def resizing(width, scale):
        return parse(f"""g (float[1,1,1,{width}] x) => (float[1,1,1,?] y)
            <float[4] by = {{1, 1, 1, {scale}}}> {{y = Resize
            <mode = "linear", coordinate_transformation_mode = "align_corners"> (x, , by)}}""")

    for model in (resizing(6, 0.5), resizing("w", 2)):
        expect_the_same(opened(model, "tract"), model, [[[range(6)]]], tolerance=1e-6)
    with pytest.raises(whereon.Error, match="a fraction"):
        opened(model := resizing(5, 0.5), "tract").run(case_for(model, [[[range(5)]]]))


def test_tract_loads_a_residual_network_with_several_guards(tmp_path):
    nodes = "h0 = Conv(x, k)"
    for i in range(16):
        stride = "<strides = [2, 2]>" if i % 4 == 3 else ""
        nodes += f""" a{i} = Conv(h{i}, k) b{i} = Relu(a{i}) c{i} = Conv {stride} (b{i}, k)
            d{i} = {f"Conv {stride} (h{i}, k)" if stride else f"Identity(h{i})"}
            e{i} = Add(c{i}, d{i}) h{i + 1} = Relu(e{i})"""
    model = parse(f"g (float[n,4,32,32] x) => (float[n,4,2,2] h16) {{{nodes}}}")
    weights = np.random.default_rng(0).uniform(0, 0.3, (4, 4, 1, 1)).astype(np.float32)
    onnx.save(with_weights(model, k=weights), tmp_path / "m.onnx")
    Command(BUILD / "bin/whereon", tmp_path).json("verify m.onnx --backend tract --time-limit 30")

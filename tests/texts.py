"""Small text models, made of steps, and padded batches for them.

A step takes h[n,t,W] to another such value. Some keep rows and padding apart, and some do not.
"""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

W = 16
SHAPED = (
    "s = Shape(h) n = Gather(s, i0) t = Gather(s, i1) n1 = Unsqueeze(n, l0) t1 = Unsqueeze(t, l0)"
)
SCORES = "q = MatMul(h, w) k = Transpose <perm = [0,2,1]> (h) raw = MatMul(q, k)"
ATTEND = "p = Softmax <axis = -1> (hidden) a = MatMul(p, h) o = Add(a, h)"
ADDED = (
    "off = Sub(one, keep) low = Mul(off, abyss) keys = Unsqueeze(low, l1) hidden = Add(raw, keys)"
)
SUMMED = "m = Unsqueeze(keep, l2) kept = Mul(h, m) sum = ReduceSum(kept, l1)"
SAFE = {
    "dense": "a = MatMul(h, w) o = Tanh(a)",
    "norm": "o = LayerNormalization(h, gain)",
    "flat": f"{SHAPED} f = Reshape(h, flat) a = Gemm(f, w) o = Reshape(a, s)",
    "added mask": f"{SCORES} {ADDED} {ATTEND}",
    "chosen mask": f"""{SCORES} b = Cast <to = 9> (keep) keys = Unsqueeze(b, l1)
        hidden = Where(keys, raw, abyss) {ATTEND}""",
    "heads in rows": f"""{SHAPED} four = Concat <axis = 0> (n1, t1, heads) x = Reshape(h, four)
        y = Transpose <perm = [0,2,1,3]> (x) nh = Mul(n1, l2)
        three = Concat <axis = 0> (nh, t1, half)
        z = Reshape(y, three) zt = Transpose <perm = [0,2,1]> (z) raw3 = MatMul(z, zt)
        square = Concat <axis = 0> (n1, l2, t1, t1) raw = Reshape(raw3, square)
        off = Sub(one, keep) low = Mul(off, abyss) keys = Unsqueeze(low, l12)
        hidden = Add(raw, keys)
        p = Softmax <axis = -1> (hidden) a = MatMul(p, y) b = Transpose <perm = [0,2,1,3]> (a)
        o = Reshape(b, s)""",
    "positions": f"{SHAPED} r = Range(i0, t, i1) p = Gather(places, r) o = Add(h, p)",
    "sliced positions": f"{SHAPED} p = Slice(places, l0, t1, l0) o = Add(h, p)",
    "counted positions": """c = CumSum(keep, i1) r = Cast <to = 7> (c) p = Gather(places, r)
        o = Add(h, p)""",
    "masked sum": f"{SUMMED} small = Mul(sum, tenth) o = Add(h, small)",
    "einsum": f"""q = MatMul(h, w) raw = Einsum <equation = "bqd, bkd -> bqk"> (q, h) {ADDED}
        p = Softmax <axis = -1> (hidden) a = Einsum <equation = "bqk,bkd->bqd"> (p, h)
        o = Add(a, h)""",
    "expanded mask": f"""{SHAPED} {SCORES} keys = Unsqueeze(keep, l1)
        square = Concat <axis = 0> (n1, t1, t1) all = Expand(keys, square) off = Sub(one, all)
        low = Mul(off, abyss) hidden = Add(raw, low) {ATTEND}""",
    "causal mask": f"""{SHAPED} {SCORES} {ADDED.replace("hidden", "masked")}
        square = Concat <axis = 0> (t1, t1)
        wall = ConstantOfShape <value = float[1] {{-1e9}}> (square) later = Trilu(wall, i1)
        b = Cast <to = 9> (keys) causal = Add(raw, later) hidden = Where(b, abyss, causal)
        {ATTEND}""",
    "tiled": f"""{SHAPED} row = Unsqueeze(gain, l01) times = Concat <axis = 0> (n1, t1, l1)
        all = Tile(row, times) o = Add(h, all)""",
    "padded channels": "p = Pad(h, wider) o = Slice(p, l1, l17, l2)",
    "sorted channels": """v, at = TopK(h, l16) picked = GatherElements <axis = 2> (h, at)
        o = Add(h, picked)""",
    "open size": f"""{SHAPED} four = Concat <axis = 0> (n1, t1, l2, last) x = Reshape(h, four)
        y = Softmax <axis = 3> (x) o = Reshape(y, s)""",
    "dropout": "o = Dropout(h, tenth)",
    "known branch": """o = If(yes) <then_branch = a () => (float[] u) {u = Tanh(h)},
        else_branch = b () => (float[] v) {v = Softmax <axis = 0> (h)}>""",
    "quantised channels": """q = QuantizeLinear <axis = 2> (h, steps)
        d = DequantizeLinear <axis = 2> (q, steps) small = Mul(d, tiny) o = Add(h, small)""",
    "packed weights": """a = com.microsoft.MatMulNBits <K = 16, N = 16, block_size = 16>
        (h, packed, steps) o = Tanh(a)""",
    "cell for each token": f"""{SHAPED} f = Reshape(h, flat) x = Unsqueeze(f, l0)
        y, state = RNN <hidden_size = 16> (x, cell, cell) o = Reshape(state, s)""",
    "regression": f"""{SHAPED} f = Reshape(h, flat) y = ai.onnx.ml.LinearRegressor
        <coefficients = {[0.1] * W}, intercepts = [0.5]> (f) z = Add(f, y) o = Reshape(z, s)""",
    "fused attention": """m = Cast <to = 6> (keep)
        a = com.microsoft.Attention <num_heads = 2> (h, qkv, qkv_bias, m) o = Add(a, h)""",
    "fused heads": """m = Cast <to = 6> (keep) q = MatMul(h, w)
        a = com.microsoft.MultiHeadAttention <num_heads = 2> (q, h, h, "", m) o = Add(a, h)""",
    "fused embedding": """i = Cast <to = 6> (ids) m = Cast <to = 6> (keep)
        e, count = com.microsoft.EmbedLayerNormalization(i, "", table, places, "", gain, gain)
        a = com.microsoft.Attention <num_heads = 2> (e, qkv, qkv_bias, m) o = Add(a, h)""",
    "first token": "c = Slice(h, l0, l1, l1) o = Add(h, c)",
}
SEES_PADDING = {
    "no mask": f"{SCORES} hidden = Identity(raw) {ATTEND}",
    "weak mask": f"{SCORES} {ADDED.replace('abyss', 'shallow')} {ATTEND}",
    "mask on queries": f"{SCORES} {ADDED.replace('low, l1', 'low, l2')} {ATTEND}",
    "mean": "m = ReduceMean <axes = [1]> (h) o = Sub(h, m)",
    "largest": "m = ReduceMax <axes = [1]> (h) o = Sub(h, m)",
    "largest of zeroed": """m = Unsqueeze(keep, l2) kept = Mul(h, m)
        top = ReduceMax <axes = [1]> (kept) o = Sub(h, top)""",
    "by length": f"{SHAPED} f = Cast <to = 1> (t) o = Div(h, f)",
    "from the end": f"{SHAPED} r = Range(t, i0, back) p = Gather(places, r) o = Add(h, p)",
    "last token": "c = Gather <axis = 1> (h, last) o = Add(h, c)",
    "backwards sum": "c = CumSum <reverse = 1> (h, i1) o = Mul(c, tenth)",
    "einsum over tokens": """s = Einsum <equation = "btd->bd"> (h) c = Unsqueeze(s, l1)
        small = Mul(c, tenth) o = Add(h, small)""",
    "shifted": f"{SHAPED} p = Pad(h, later) o = Slice(p, l0, t1, l1)",
    "sorted tokens": "v, at = TopK <axis = 1> (h, l1) o = Add(h, v)",
    "fused without a mask": """a = com.microsoft.Attention <num_heads = 2> (h, qkv, qkv_bias)
        o = Add(a, h)""",
    "recurrent": """x = Transpose <perm = [1,0,2]> (h)
        y = RNN <hidden_size = 16, direction = "reverse"> (x, cell, cell) z = Squeeze(y, l1)
        o = Transpose <perm = [1,0,2]> (z)""",
    "convolution": """x = Transpose <perm = [0,2,1]> (h) y = Conv <pads = [1,1]> (x, kernel)
        o = Transpose <perm = [0,2,1]> (y)""",
}
MIXES_ROWS = {
    "batch mean": "m = ReduceMean <axes = [0]> (h) o = Sub(h, m)",
    "batch softmax": "o = Softmax <axis = 0> (h)",
    "one scale": "q, scale, zero = DynamicQuantizeLinear(h) o = DequantizeLinear(q, scale, zero)",
    "rarely": """top = ReduceMax (h) far = Greater(top, huge) gone = Mul(h, tenth)
        o = Where(far, gone, h)""",
    "by rows": f"{SHAPED} f = Cast <to = 1> (n) o = Mul(h, f)",
    "row numbers": f"""{SHAPED} r = Range(i0, n, i1) f = Cast <to = 1> (r) c = Unsqueeze(f, l12)
        o = Add(h, c)""",
    "first row": "c = Gather(h, l0) o = Add(h, c)",
    "time first": "y = RNN <hidden_size = 16> (h, cell, cell) o = Squeeze(y, l1)",
    "swapped": f"{SHAPED} x = Transpose <perm = [1,0,2]> (h) o = Reshape(x, s)",
    "einsum over rows": """s = Einsum <equation = "btd->td"> (h) small = Mul(s, tenth)
        o = Add(h, small)""",
    "sorted rows": "v, at = TopK <axis = 0> (h, l1) o = Add(h, v)",
    "picked rows": """at = ArgMax <axis = 0> (h) v = GatherElements (h, at) o = Add(h, v)""",
    "triangle of rows": """x = Transpose <perm = [1,0,2]> (h) y = Trilu(x)
        o = Transpose <perm = [1,0,2]> (y)""",
    "other branch": """o = If(yes) <then_branch = a () => (float[] u) {u = Softmax <axis = 0> (h)},
        else_branch = b () => (float[] v) {v = Tanh(h)}>""",
    "random": "r = RandomUniformLike <seed = 1.0, high = 1e-20> (h) o = Add(h, r)",
    "in a loop": """o = Loop(i1, yes, h) <body = b (int64 i, bool c, float[] v)
        => (bool d, float[] u) {d = Identity(c) u = Softmax <axis = 0> (v)}>""",
}
STEPS = SAFE | SEES_PADDING | MIXES_ROWS
ENDINGS = {
    "tokens": ("[n,t,16]", "y = Identity(h)"),
    "channels first": ("[n,16,t]", "y = Transpose <perm = [0,2,1]> (h)"),
    "pooled": ("[n,1,16]", f"{SUMMED} y = Identity(sum)"),
    "first": ("[n,16]", "y = Gather <axis = 1> (h, i0)"),
}
# The mask's type, its values for a real and a masked token, and how it becomes 1 and 0.
CAST = "keep = Cast <to = 1> (valid)"
MASKS = {
    "int64": (np.int64, 1, 0, CAST),
    "uint8": (np.uint8, 1, 0, CAST),
    "bool": (np.bool_, True, False, CAST),
    "float": (np.float32, 1, 0, CAST),
    "inverted": (np.bool_, False, True, "real = Not(valid) keep = Cast <to = 1> (real)"),
}


def _weights():
    draw = np.random.default_rng(0)
    shapes = {"table": (50, W), "types": (2, W), "places": (200, W), "w": (W, W), "gain": (W,)}
    shapes |= {"kernel": (W, W, 3), "cell": (1, W, W), "qkv": (W, 3 * W), "qkv_bias": (3 * W,)}
    values = {name: draw.normal(0, 0.3, shape).astype("f") for name, shape in shapes.items()}
    floats = {"one": 1, "tenth": 0.1, "abyss": -1e9, "shallow": -2, "huge": 1e6, "tiny": 1e-4}
    values |= {"steps": np.full(W, 0.05, "f"), "packed": draw.integers(0, 256, (W, 1, 8), "u1")}
    integers = {"i0": 0, "i1": 1, "back": -1, "l0": [0], "l1": [1], "l2": [2], "l12": [1, 2]}
    integers |= {"last": [-1], "flat": [-1, W], "heads": [2, W // 2], "half": [W // 2]}
    integers |= {"l01": [0, 1], "l16": [W], "l17": [W + 1]}
    integers |= {"wider": [0, 0, 2, 0, 0, 0], "later": [0, 1, 0, 0, 0, 0]}
    values |= {name: np.float32(value) for name, value in floats.items()}
    return values | {name: np.int64(value) for name, value in integers.items()} | {"yes": np.True_}


def model(steps, ending="tokens", mask="int64"):
    """Its inputs are `kinds`, `ids` and `valid`, so that no name tells which is the mask."""
    dtype, *_, to_ones = MASKS[mask]
    shape, last = ENDINGS[ending]
    first = f"{to_ones} e = Gather(table, ids) k = Gather(types, kinds) o = Add(e, k)"
    kind = TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))).lower()
    head = f"g (int64[n,t] kinds, int64[n,t] ids, {kind}[n,t] valid) => (float{shape} y)"
    made = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {head} {{}}')
    for number, text in enumerate([first, *(STEPS[name] for name in steps), last]):
        nodes = onnx.parser.parse_graph(f"g () => () {{{text}}}").node
        own = {name for node in nodes for name in node.output} - {"keep", "y" * (text is last)}
        names = {name: f"{name}_{number}" for name in own} | {"h": f"o_{number - 1}"}
        branches = [inner for node in nodes for a in node.attribute for inner in a.g.node]
        for node in (*nodes, *branches):
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
        made.graph.node.extend(nodes)
    for domain in {node.domain for node in made.graph.node} - {""}:
        made.opset_import.add(domain=domain, version=1)
    used = {name for node in made.graph.node for name in node.input}
    weights = [
        numpy_helper.from_array(np.asarray(v), k) for k, v in _weights().items() if k in used
    ]
    made.graph.initializer.extend(weights)
    return made.SerializeToString()


def batch(real, mask="int64", seed=0):
    """For an array that says which tokens are real."""
    draw = np.random.default_rng(seed)
    dtype, on, off, _ = MASKS[mask]
    return {
        "kinds": draw.integers(0, 2, real.shape),
        "ids": draw.integers(0, 50, real.shape),
        "valid": np.where(real, on, off).astype(dtype),
    }


def lengths(*each, of=None):
    return np.arange(of or max(each)) < np.array(each)[:, None]


def at_real_tokens(y, real, ending):
    """With zeros at the masked tokens."""
    if ending == "tokens":
        return np.where(real[:, :, None], y, 0)
    return np.where(real[:, None], y, 0) if ending == "channels first" else y

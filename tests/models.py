"""Writes the tests' small models into the folder that is given."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3) / 7


def parse(graph, opsets='"": 17', ir_version=8):
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{opsets}]> {graph}")


def linear(dtype=np.float32):
    """y = relu(x @ WEIGHTS), in one floating type throughout."""
    kind = "float" if dtype == np.float32 else "float16"
    model = parse(f"linear ({kind}[batch,4] x) => ({kind}[batch,3] y) {{h=MatMul(x,w) y=Relu(h)}}")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS.astype(dtype), "w"))
    model.producer_name = "whereon-tests"
    helper.set_model_props(model, {"licence": "MIT"})
    return model


def with_weights(model, **arrays):
    model.graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in arrays.items())
    return model


def quantised(weight):
    """A dynamically quantised MatMul, whose int8 weights all have one value."""
    model = parse("""g (float[n,64] x) => (float[n,16] y) {
        q, scale, zero = DynamicQuantizeLinear(x) sums = MatMulInteger(q, w, zero)
        real = Cast <to = 1> (sums) both = Mul(scale, step) y = Mul(real, both)}""")
    return with_weights(model, w=np.full((64, 16), weight, np.int8), step=np.float32(0.01))


def passing(dtype, rank=2):
    """A model that hands a tensor of any type through."""
    shape = [f"d{axis}" for axis in range(rank)]
    x, y = (helper.make_tensor_value_info(name, dtype, shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "pass", [x], [y])
    if dtype > TensorProto.FLOAT8E5M2FNUZ or dtype in (
        TensorProto.COMPLEX64,
        TensorProto.COMPLEX128,
    ):
        graph = helper.make_graph([], "pass", [x], [x])  # the runtime has no Identity for these
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def convolutional():
    """Two convolutions with pooling, and a classifier."""
    model = parse("""net (float[batch,3,32,32] image) => (float[batch,10] scores) {
        a = Conv <pads = [1, 1, 1, 1]> (image, first) b = Relu(a)
        c = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (b)
        d = Conv(c, second) e = Relu(d) f = GlobalAveragePool(e) g = Flatten(f)
        scores = MatMul(g, classes)}""")
    random = np.random.default_rng(0)
    for name, shape in {
        "first": (8, 3, 3, 3),
        "second": (16, 8, 3, 3),
        "classes": (16, 10),
    }.items():
        weights = random.normal(0, 0.2, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model


def row(*operators):
    """Unary operators, one after another."""
    nodes = " ".join(f"v{i + 1} = {operator}(v{i})" for i, operator in enumerate(operators))
    return parse(f"row (float[n] v0) => (float[n] v{len(operators)}) {{{nodes}}}")


GRAPHS = {
    "relu": "relu (float[n] x) => (float[n] y) {y = Relu(x)}",
    "pair": "pair (float[n] a, float[n] b) => (float[n] sum, float[n] gap)"
    "{sum = Add(a, b) gap = Sub(a, b)}",
    "scalar": "scalar (float x) => (float y) {y = Neg(x)}",
    "default": "g (float[1] x, float[1] bias) => (float[1] y) <float[1] bias = {10}>"
    "{y = Add(x, bias)}",
    "echo": "echo (float[n] x) => (float[n] x, float[n] y) {y = Neg(x)}",
    "reshape": "g (float[n] x) => (float[2,2] y) <int64[2] to = {2, 2}>"
    "{a = Neg(x) y = Reshape(a, to)}",
    "determinant": "g (float[2,2] x) => (float y)"
    "{a = MatMul(x, x) b = Relu(a) c = MatMul(b, x) d = Add(c, x) y = Det(d)}",
    "lookup": "g (int64[n] index) => (float[n] y) <float[3] table = {1, 2, 3}>"
    "{y = Gather(table, index)}",
    "sequence": "g (float[n] x) => (seq(float[n]) list, float[n] y)"
    "{list = SequenceConstruct(x) y = Neg(x)}",
    "append": "g (seq(float[n]) list, float[m] x) => (seq(float[]) longer)"
    "{longer = SequenceInsert(list, x)}",
    "optional": "g (optional(float[n]) maybe) => (optional(float[n]) same, bool has)"
    "{same = Identity(maybe) has = OptionalHasElement(maybe)}",
    "loop": """loop (float[n] x) => (float[n] y) <int64 turns = {2}, bool go = {1}> {
        y = Loop(turns, go, x) <body = b (int64 i, bool c, float[n] v) => (bool d, float[n] w)
            {d = Identity(c) s = Sin(v) w = Neg(s)}>}""",
    "endless": """g (float[n] x, int64 turns) => (float[n] y) <bool go = {1}> {
        y = Loop(turns, go, x) <body = b (int64 i, bool c, float[n] v) => (bool d, float[n] w)
            {d = Identity(c) w = Neg(v)}>}""",
    "scan": """scan (float[2,3] x) => (float[2,3] y) {
        y = Scan(x) <num_scan_inputs = 1, body = b (float[3] v) => (float[3] w)
            {s = Sin(v) w = Neg(s)}>}""",
    "branch": """branch (float[2,2] x, bool flag) => (float[2,2] y) {
        a = Relu(x)
        y = If (flag) <then_branch = t () => (float[2,2] p) {d = Det(a) p = Add(a, d)},
                       else_branch = e () => (float[2,2] q) {q = Cos(a)}>}""",
}


# As scikit-learn exports them.
ML_GRAPHS = {
    "classifier": "g (float[n,2] x) => (seq(map(string,float)) scores)"
    '{scores = ai.onnx.ml.ZipMap <classlabels_strings = ["cat", "dog"]> (x)}',
    "vectorizer": "g (map(int64,float) counts) => (float[1,2] y)"
    "{y = ai.onnx.ml.DictVectorizer <int64_vocabulary = [3, 7]> (counts)}",
}


def to_ort_format(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def write_tensors(folder):
    folder.mkdir(exist_ok=True)
    np.save(folder / "columns.npy", np.asfortranarray(WEIGHTS.astype(">f2")))
    np.save(folder / "text.npy", np.array(["é", "ab"]))
    np.savez(folder / "stored.npz", x=WEIGHTS, flag=True)
    np.savez_compressed(folder / "deflated.npz", x=np.zeros((3, 20), np.complex64))
    onnx.save_tensor(helper.make_tensor("x", TensorProto.INT4, [3], [1, -2, 3]), folder / "x.pb")


def write_all(folder):
    (folder / "hub/onnx").mkdir(parents=True, exist_ok=True)
    for name, graph in GRAPHS.items():
        onnx.save(parse(graph), folder / f"{name}.onnx")
    for name, graph in ML_GRAPHS.items():
        onnx.save(parse(graph, '"": 17, "ai.onnx.ml": 3'), folder / f"{name}.onnx")
    for dtype in range(TensorProto.FLOAT, TensorProto.UINT64):
        onnx.save(passing(dtype), folder / f"pass-{dtype}.onnx")
    custom = "g (float[n] x) => (float[n] y) {y = ai.onnx.contrib.Twice(x)}"
    onnx.save(parse(custom, '"": 17, "ai.onnx.contrib": 1'), folder / "custom.onnx")
    onnx.save(linear(), folder / "linear.onnx")
    onnx.save(convolutional(), folder / "conv.onnx")
    onnx.save(linear(), folder / "hub/onnx/model.onnx")
    onnx.save(linear(np.float16), folder / "hub/onnx/model_fp16.onnx")
    onnx.save(passing(TensorProto.STRING, 1), folder / "strings.onnx")
    (folder / "external.data").unlink(missing_ok=True)
    external = {"save_as_external_data": True, "location": "external.data", "size_threshold": 0}
    onnx.save(linear(), folder / "external.onnx", **external)
    for name in ("linear", "branch", "default", "classifier"):
        to_ort_format(folder / f"{name}.onnx", folder / f"{name}.ort")
    write_tensors(folder / "tensors")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))

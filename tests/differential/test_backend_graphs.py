"""The other backends on generated graphs: onnxruntime's answer, or a refusal."""

import contextlib

import numpy as np
import onnx
import pytest
import whereon
from graphs import KINDS, generate, run
from harness import BUILD
from onnx import helper, numpy_helper
from rounding import DRAWS

ROUNDING = {"fp32": 2.0**-21, "bf16": 2.0**-8}


def shaken(model, size, draw):
    """The model with noise of this relative size on each float that a node computes."""
    model = onnx.shape_inference.infer_shapes(model)

    def shake(graph):
        types = {v.name: v.type.tensor_type.elem_type for v in [*graph.value_info, *graph.output]}
        nodes = []
        for node in graph.node:
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    shake(attribute.g)
            nodes.append(node)
            name = node.output[0]
            # Angles are exact in any precision.
            feeds = {user.op_type for user in graph.node if name in user.input}
            is_angle = node.op_type in ("Cast", "Unsqueeze") or feeds & {"Sin", "Cos"}
            if types.get(name) == onnx.TensorProto.FLOAT and not is_angle:
                node.output[0] = f"{name}.exact"
                noise = {"low": 1 - size, "high": 1 + size, "seed": float(draw.integers(1 << 20))}
                # OpenVINO approximates these to a fixed error, also near 0.
                floor = 2e-7 * (node.op_type in ("Elu", "Erf", "Gelu", "Sigmoid", "Tanh"))
                offset = helper.make_tensor("", onnx.TensorProto.FLOAT, [], [floor * draw.normal()])
                nodes += [
                    helper.make_node("Constant", [], [f"{name}.offset"], value=offset),
                    helper.make_node("RandomUniformLike", node.output[:1], [f"{name}.by"], **noise),
                    helper.make_node("Mul", [node.output[0], f"{name}.by"], [f"{name}.near"]),
                    helper.make_node("Add", [f"{name}.near", f"{name}.offset"], [name]),
                ]
        nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
        del graph.node[:]
        graph.node.extend(nodes)

    shake(model.graph)
    model.opset_import[0].version = min(model.opset_import[0].version, 21)  # for RandomUniformLike
    for weight in model.graph.initializer:
        is_a_speed = len(weight.dims) == 2 and weight.dims[0] == 1
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) > 1 and not is_a_speed:
            weight.raw_data = noisy(numpy_helper.to_array(weight), size, draw).tobytes()
    return model


def noisy(values, size, draw):
    return (values * draw.uniform(1 - size, 1 + size, values.shape)).astype(np.float32)


def expect_the_same(graph, precision, backend="openvino"):
    """Floats may differ by some times what rounding each step does to onnxruntime's answer."""
    session = whereon.Session(
        graph.model.SerializeToString(),
        backend=backend,
        precision=precision,
        fallback="strict",
        intra_threads=1,
        cache="off",
    )
    size, draw = ROUNDING[precision], np.random.default_rng(graph.seed)
    for case in graph.cases(2):
        try:
            actual = session.run(case)
        except whereon.Error as error:
            if "ids" in case and "an integer is too large" in str(error):
                continue
            # Its kernel for attention fails every run of one that directly follows another.
            if precision == "bf16" and "SetLoadStoreScalar expects static shapes" in str(error):
                continue
            raise
        rounded = []
        for name, expected in run(graph.model, case).items():
            assert actual[name].shape == expected.shape, str(graph)
            if expected.dtype != np.float32:
                assert (actual[name] == expected).all(), str(graph)
                continue
            error = np.abs(actual[name] - expected).max()
            for count in DRAWS:
                while len(rounded) < count:
                    fed = case | {"x": noisy(case["x"], size, draw)}
                    rounded.append(run(shaken(graph.model, size, draw), fed))
                spread = max(np.abs(each[name] - expected).max() for each in rounded)
                allowed = 8 * spread + max(4 * size, 1e-4) * np.abs(expected).max() + 1e-6
                if error <= allowed:
                    break
            assert error <= allowed, str(graph)


PRECISIONS = pytest.mark.parametrize(
    "precision", ["fp32", pytest.param("bf16", marks=pytest.mark.bf16)]
)


@PRECISIONS
@pytest.mark.seeds(20, 2000)
def test_a_graph_without_integer_inputs_loads_and_agrees(seed, precision):
    graph = generate(seed, tuple(kind for kind in KINDS if kind != "integers"))
    expect_the_same(graph, precision)


@PRECISIONS
@pytest.mark.seeds(10, 500)
def test_any_graph_agrees_or_is_refused(seed, precision):
    graph = generate(seed)
    try:
        expect_the_same(graph, precision)
    except whereon.Error as error:
        has_ids = any(value.name == "ids" for value in graph.model.graph.input)
        if not has_ids or "of large integers wrongly" not in str(error):
            raise


@pytest.mark.parametrize("backend", ["tract", "candle"])
@pytest.mark.seeds(3, 500)
def test_tract_and_candle_agree_or_fail(backend, seed):
    """They lack many operators, so each seed goes on until it has a graph that runs."""
    if backend == "candle" and not (BUILD / "lib/whereon/libwhereon_candle.so").exists():
        pytest.skip("candle needs cargo")
    for own in range(seed * 1000, seed * 1000 + 100):
        with contextlib.suppress(whereon.Error):
            return expect_the_same(generate(own), "fp32", backend)
    pytest.fail("none of 100 graphs has run")

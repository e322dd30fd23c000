"""verify against MiniLM in fp16, honest and damaged in many small ways.

Plain onnxruntime is the judge of whether a damage moves an output past the tolerance. Unlike
verify, it is told where to look.
"""

import json
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import MINILM
from onnx import numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16

FULL = MINILM / "onnx/model.onnx"
TOLERANCE = 0.01
SWAPS = {
    "Add": "Sub",
    "Sub": "Add",
    "Mul": "Div",
    "Div": "Mul",
    "Erf": "Tanh",
    "Softmax": "Sigmoid",
    "Sqrt": "Abs",
}


def pick(random, items):
    return items[random.integers(len(items))]


def edit(tensor, change):
    values = numpy_helper.to_array(tensor).copy()
    change(values)
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def a_weight(graph, random, _feeds):
    tensor = pick(random, [t for t in graph.initializer if "embeddings.weight" not in t.name])
    index = random.integers(np.prod(tensor.dims))
    edit(
        tensor, lambda values: np.put(values, index, values.flat[index] + pick(random, [0.1, 1, 4]))
    )


def a_row(graph, random, feeds):
    name = pick(random, ["word", "word", "word", "position", "token_type"])
    tensor = next(t for t in graph.initializer if f"{name}_embeddings" in t.name)
    row = random.integers(tensor.dims[0])
    other = (row + tensor.dims[0] // 2) % tensor.dims[0]
    edit(tensor, lambda values: np.copyto(values[row], values[other] * random.integers(2)))
    if name == "position":
        feeds |= {key: np.resize(values, (1, row + 1)) for key, values in feeds.items()}
    else:
        feeds["input_ids" if name == "word" else "token_type_ids"][0, 3] = row


def an_attribute(graph, random, _feeds):
    node = pick(random, [n for n in graph.node if n.op_type in ("Softmax", "ReduceMean")])
    attribute = next(a for a in node.attribute if a.name in ("axis", "axes"))
    if node.op_type == "Softmax":
        attribute.i = 2
    else:
        attribute.ints[:] = [1]


def an_operator(graph, random, _feeds):
    node = pick(random, [n for n in graph.node if n.op_type in SWAPS])
    node.op_type = SWAPS[node.op_type]
    del node.attribute[:]


def outputs(model, feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options).run(None, feeds)[0]


@pytest.fixture(scope="module")
def half():
    model = convert_float_to_float16(onnx.load(FULL), keep_io_types=True, max_finite_val=65504)
    del model.graph.value_info[:]
    return model


def verified(whereon, model):
    onnx.save(model, whereon.folder / "half.onnx")
    result = whereon("verify", FULL, "--precision fp16 --fp16-model half.onnx --runs 1 --json")
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


@pytest.mark.suite("mutation")
def test_honest_fp16_passes_on_every_row(whereon, half):
    result = verified(whereon, half)
    assert result["passed"]
    assert "table_not_covered" not in [each["code"] for each in result["diagnostics"]]
    print("\nhonest fp16 is off by", max(each["relative_error"] for each in result["outputs"]))


@pytest.mark.suite("default", "mutation")
@pytest.mark.parametrize("damage", [a_weight, a_row, an_attribute, an_operator])
def test_damage_that_matters_is_caught(request, whereon, half, damage):
    is_thorough = request.config.option.suite == "mutation"
    random = np.random.default_rng(0)
    counts = Counter()
    while (
        counts.total() < 25
        if is_thorough
        else not counts["moved", "caught"] + counts["moved", "missed"]
    ):
        model = onnx.ModelProto()
        model.CopyFrom(half)
        feeds = {
            k: np.array(v) for k, v in json.loads((MINILM / "sentence.json").read_text()).items()
        }
        damage(model.graph, random, feeds)
        expected = outputs(FULL, feeds)
        error = np.abs(outputs(model.SerializeToString(), feeds) - expected).max()
        moved = not error <= TOLERANCE * np.abs(expected).max()
        if moved or is_thorough:
            counts[
                "moved" if moved else "within",
                "missed" if verified(whereon, model)["passed"] else "caught",
            ] += 1
    print(f"\n{damage.__name__}:", dict(counts))
    assert counts["moved", "caught"] > 0 == counts["moved", "missed"]

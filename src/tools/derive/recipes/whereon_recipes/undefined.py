"""Carries NaN and infinity past convolutions in int8, which has neither.

Where a value enters int8, each item of its batch is summed and multiplied by zero. That is added
where the results leave, so one undefined element makes its whole item NaN, and no other.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
from onnx import NodeProto

from .editing import Model, is_a
from .ranges import is_channelwise


def keep_undefined(model: Model, ranks: Mapping[str, int]) -> None:
    """`ranks` has the results of the QuantizeLinear nodes around the convolutions."""

    def mark_of(value: str, rank: int) -> str:
        total = model.reduce("ReduceSum", value, *range(1, rank))
        return model.op("Mul", total, model.constant(0, np.float32))

    def replace(bare: dict[str, tuple[str, str]], node: NodeProto) -> None:
        """`bare` has the values that are still without their mark: their names, and the marks."""
        data = []
        if node.output[0] in ranks or is_a(node, "DequantizeLinear", "Conv"):
            data = node.input[:1]
        elif is_channelwise(model, node):
            data = [name for name in node.input if name and name not in model.weights]
        if node.output[0] in ranks and data[0] not in bare:
            mark = mark_of(data[0], ranks[node.output[0]])
        elif data and all(name in bare for name in data):
            mark, *others = dict.fromkeys(bare[name][1] for name in data)
            for other in others:
                mark = model.op("Add", mark, other)
            node.input[:] = [bare[name][0] if name in data else name for name in node.input]
        else:
            return model.emit(node)
        results = list(node.output)
        node.output[:] = [model.new_name() for _ in results]
        model.emit(node)
        for name, unmarked in zip(results, node.output, strict=True):
            bare[name] = unmarked, mark
            model.op("Add", unmarked, mark, to_name=name)  # pruned, unless the value leaves

    if ranks:
        model.rewrite(lambda: partial(replace, {}))

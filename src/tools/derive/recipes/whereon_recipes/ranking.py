"""Which layers cause too much of the error to be converted."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from math import isfinite

import numpy as np
from onnx import NodeProto, TensorProto, helper

from .editing import Array, Model
from .observing import Workbench

Lossy = Callable[[NodeProto, str], object]
"""Emits a layer with its rounding, from fp32 inputs to the fp32 output of that name."""
Case = dict[str, Array]
MOST_TRIALS = 256
"""For each case. Beyond this, neighbours are tried together."""


def _distance(actual: list[Array], expected: list[Array]) -> float:
    total = 0.0
    for got, wanted in zip(actual, expected, strict=True):
        if not isinstance(wanted, np.ndarray) or wanted.dtype.kind not in "fiub":
            continue
        if got.shape != wanted.shape:
            total += 1
        elif wanted.dtype.kind != "f":
            total += np.count_nonzero(got != wanted) / max(wanted.size, 1)
        else:
            finite = np.isfinite(wanted)
            wanted = wanted[finite].astype(float)
            total += np.square(got[finite] - wanted).sum() / (np.square(wanted).sum() + 1e-30)
    return total if isfinite(total) else 1


def _one_item(case: Case, number: int, run: Callable[[Case], list[Array]]) -> Case:
    """Of its batch, if the model treats it alone as it does there. Else the whole case."""
    batch = max(case.values(), key=np.size).shape[:1]
    if not batch or batch[0] < 2:
        return case
    place = slice(number % batch[0], number % batch[0] + 1)
    item = {name: each[place] if each.shape[:1] == batch else each for name, each in case.items()}
    try:
        return item if _distance(run(item), [each[place] for each in run(case)]) < 1e-6 else case
    except Exception:  # the runtime's errors have no common base
        return case


def _add_switch(model: Model, numbers: dict[str, int], lossy: Lossy) -> str:
    """A new input, which says the number of the layers that are lossy in this run."""
    switch = model.new_name()
    model.graph.input.append(helper.make_tensor_value_info(switch, TensorProto.INT64, []))

    def branch(emit: Lossy, node: NodeProto) -> object:
        output = helper.make_tensor_value_info(model.new_name(), TensorProto.FLOAT, None)
        nodes = model.emitted_by(partial(emit, node, output.name))
        return helper.make_graph(nodes, "g", [], [output])

    def make_switchable(node: NodeProto) -> None:
        if (name := node.output[0]) not in numbers:
            return model.emit(node)
        model.op(
            "If",
            model.op("Equal", switch, model.constant(numbers[name], np.int64)),
            to_name=name,
            then_branch=branch(lossy, node),
            else_branch=branch(model.copy, node),
        )

    model.rewrite(lambda: make_switchable)
    return switch


class Study(ABC):
    """What a recipe has learnt of a model. Layers are known by the names of their outputs."""

    def __init__(self, bench: Workbench) -> None:
        self.work: dict[str, float] = {}
        """Of each layer that can be converted."""
        self.left: dict[str, str] = {}
        """Why the others cannot."""
        self.errors: dict[str, float] = {}
        self.learn(bench)

    @abstractmethod
    def learn(self, bench: Workbench) -> None: ...

    @abstractmethod
    def lossy(self, model: Model) -> Lossy: ...

    @abstractmethod
    def write(self, model: Model, chosen: Collection[str]) -> None: ...

    def rank(self, bench: Workbench, seconds: float) -> None:
        """Measures the error at the outputs with one layer at a time converted."""
        model, trials = bench.model(), min(len(self.work), MOST_TRIALS)
        numbers = {name: index * trials // len(self.work) for index, name in enumerate(self.work)}
        switch = _add_switch(model, numbers, self.lossy(model))
        session, start = model.session(bench.custom_ops, is_exact=False), time.monotonic()

        def run(case: Case, number: int = -1) -> list[Array]:
            return list(session.run(None, case | {switch: np.array(number, np.int64)}))

        errors = np.zeros(trials)
        for done, whole in enumerate(bench.smallest_first(), 1):
            case = _one_item(whole, done, run)
            expected = run(case)
            errors += [_distance(run(case, number), expected) for number in range(trials)]
            if (time.monotonic() - start) * (done + 1) / done > seconds:
                break
        sizes = Counter(numbers.values())
        self.errors = {name: errors[number] / sizes[number] for name, number in numbers.items()}

    def worst(self, error_share: float) -> list[str]:
        """The layers with the most error for their work, without which that share is left."""
        found = []
        total = remaining = sum(self.errors.values())
        for name in sorted(self.errors, key=lambda n: -self.errors[n] / (self.work[n] + 1)):
            if remaining <= error_share * total:
                break
            remaining -= self.errors[name]
            found.append(name)
        return found

"""ONNX's own node tests, made from the onnx package, and how a result is judged."""

import dataclasses
import importlib
import pkgutil
import random
import warnings

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case import node


def collect(modules=None):
    """All cases by name, or those of a seeded sample of the operators' modules."""
    with warnings.catch_warnings(action="ignore"):
        if modules is None:
            return {case.name: case for case in node.collect_testcases()}
        # A module makes its cases as it is imported, which for all of them takes a while.
        names = sorted(module.name for module in pkgutil.iter_modules(node.__path__))
        always = ["identity", "sequenceinsert", "gathernd"]
        for name in random.Random(1).sample(names, modules) + always:
            importlib.import_module(f"{node.__name__}.{name}")
    return {case.name: case for case in node._NodeTestCases}


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if value is None else np.asarray(value)


def as_exported(case, free):
    """As a real model has the node: all inputs but the first are weights.

    With `free`, all of the first one's sizes are free but for that of its channels.
    """
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph, (inputs, outputs) = model.graph, case.data_sets[0]
    values = list(zip(graph.input, plain(list(inputs)), strict=False))
    weights = {v.name: value for v, value in values[1:] if isinstance(value, np.ndarray)}
    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in weights.items())
    kept = [value for declared, value in values if declared.name not in weights]
    for declared in [each for each in graph.input if each.name in weights]:
        graph.input.remove(declared)
    for axis, size in enumerate(graph.input[0].type.tensor_type.shape.dim if graph.input else ()):
        if free and axis != 1:
            size.dim_param = f"size{axis}"
    for output in graph.output:
        for size in output.type.tensor_type.shape.dim:
            size.Clear()
    del graph.value_info[:]
    model.ir_version = max(model.ir_version, 4)
    return dataclasses.replace(case, model=model, data_sets=[(kept, outputs)])


def agree(actual, expected, case):
    if isinstance(expected, list):
        alike = isinstance(actual, list) and len(actual) == len(expected)
        return alike and all(agree(a, e, case) for a, e in zip(actual, expected, strict=True))
    if not isinstance(actual, np.ndarray) or expected is None:
        return actual is expected
    if expected.dtype.kind in "OU":
        return actual.tolist() == expected.tolist()
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    # As in ONNX's own runner, bfloat16 is allowed two of its steps.
    rtol = max(case.rtol, 2**-6) if "bfloat16" in expected.dtype.name else case.rtol
    with np.errstate(all="ignore"):
        return np.allclose(actual.astype("c16"), expected.astype("c16"), rtol, case.atol, True)


def outcome(case, open_session):
    """passed; or refused when opened, failed in the run, or wrong."""
    try:
        run = open_session(case.model.SerializeToString())
    except Exception:
        return "refused"
    for inputs, outputs in case.data_sets:
        names = [value.name for value in case.model.graph.input]
        try:
            actual = run(dict(zip(names, plain(list(inputs)), strict=False)))
        except Exception:
            return "failed"
        if not agree(actual, plain(list(outputs)), case):
            return "wrong"
    return "passed"

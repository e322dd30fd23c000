"""Runs programs against whichever onnxruntime it finds, and says what each statement did.

A program is a JSON list of statements, on one line of standard input. The answer is a line too.
"""

import json
import logging
import os
import re
import sys
import tempfile
import warnings

import numpy as np
import onnxruntime as ort

PRELUDE = """
import copy, gc, json, os, pathlib, queue, tempfile
import numpy as np
import onnxruntime as ort

def path(name):
    return os.path.join(MODELS, name)

def data(name):
    return pathlib.Path(path(name)).read_bytes()

def feeds(session):
    types = {"float": "f4", "int64": "i8", "bool": "?", "string": str}
    made = {}
    for each in session.get_inputs():
        shape = [size if isinstance(size, int) else 2 for size in each.shape]
        values = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 3 - 0.75
        if each.type[7:-1] in types:  # "tensor(float)"
            made[each.name] = np.asarray(values).astype(types[each.type[7:-1]])
    return made

def values(session):
    kept.append({name: ort.OrtValue.ortvalue_from_numpy(v) for name, v in feeds(session).items()})
    return kept[-1]

def adapter():
    written, loaded = ort.AdapterFormat(), ort.LoraAdapter()
    written.set_parameters({"bias": ort.OrtValue.ortvalue_from_numpy(bias := np.ones(1, "f4"))})
    written.export_adapter(file := f"{len(kept)}.onnx_adapter")
    loaded.Load(file)
    kept.append(loaded)
    return loaded

def awaited(session):
    done = queue.Queue()
    given = feeds(session)
    session.run_async(None, given, lambda *answer: done.put(answer), "mine")
    return done.get()

options, run_options, kept = ort.SessionOptions(), ort.RunOptions(), []
"""
FIELDS = {
    "NodeArg": "name type shape",
    "ModelMetadata": "custom_metadata_map description domain graph_description graph_name "
    "producer_name version",
    "OrtMemoryInfo": "name device_id",
    "OrtEpDevice": "ep_name",
    "OrtEpAssignedSubgraph": "ep_name",
}


def described(value):
    kind = type(value).__name__
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, repr(value.tolist())]
    if isinstance(value, dict):
        return {str(key): described(each) for key, each in value.items()}
    if isinstance(value, list | tuple) or kind == "OrtValueVector":
        return [described(each) for each in value]
    if kind == "OrtValue":
        return [kind, described(value.numpy()) if value.has_value() and value.is_tensor() else None]
    if kind in FIELDS:
        return {name: described(getattr(value, name)) for name in FIELDS[kind].split()}
    return (
        repr(value)
        if isinstance(value, str | bytes | int | float | None) or hasattr(value, "name")
        else kind
    )


def drained(file):
    file.seek(0)
    text = file.read().decode()
    file.seek(0)
    file.truncate()
    return text


def logged(text):
    """The runtime's warnings and errors, each once, and only how it begins."""
    return sorted(set(re.findall(r"\[[WEF]:onnxruntime:.*?\] ([^\x1b\n]{0,40})", text)))


def observe(statement, names, printed, errors):
    seen = {}
    names["kept"].append(names.get("session"))  # a binding does not keep its session alive
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            try:
                code = compile(statement, "<program>", "eval")
            except SyntaxError:
                code = compile(statement, "<program>", "exec")
            seen["value"] = described(eval(code, names))
        except Exception as error:
            seen["raises"] = type(error).__name__
    sys.stdout.flush()
    seen["warns"] = sorted({str(each.message) for each in warned})
    return seen | {"prints": drained(printed), "logs": logged(drained(errors))}


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    logging.getLogger("whereon").addHandler(logging.NullHandler())  # its own warnings are extra
    prelude = compile(PRELUDE, "<prelude>", "exec")
    with (
        tempfile.TemporaryFile(buffering=0) as printed,
        tempfile.TemporaryFile(buffering=0) as errors,
    ):
        os.dup2(printed.fileno(), 1)
        os.dup2(errors.fileno(), 2)
        print(json.dumps([ort.__version__, ort.InferenceSession.__module__]), file=answers)
        for line in sys.stdin:
            names = {"MODELS": sys.argv[1]}
            exec(prelude, names)
            seen = [observe(each, names, printed, errors) for each in json.loads(line)]
            print(json.dumps(seen), file=answers)


main()

"""One side of a comparison, in a process of its own. Its argument is a JSON object:

    engine     onnxruntime, whereon, drop-in, openvino, or rapidocr for that application on pages
    models     names from workloads.py, which one step runs in turn
    settings   whereon's; onnxruntime takes intra_threads, fixed (dimensions) and bound (outputs),
               and openvino takes precision
    inputs     keywords for inputs_of
    fresh      a step is the model's next three fresh cases instead, perhaps on another `file`
    first_page for rapidocr

It prints the seconds that the load took. Then it answers each line, a number of seconds to run for,
with the mean time of a step.
"""

import importlib
import itertools
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pages import page
from workloads import MODELS, ZOO, inputs_of

Run = Callable[[Any], object]


def on_onnxruntime(module: Any, settings: dict[str, Any], path: str, inputs: Any) -> Run:
    options = module.SessionOptions()
    options.intra_op_num_threads = settings.get("intra_threads", 0)
    for declared in module.InferenceSession(path).get_inputs() if settings.get("fixed") else []:
        for name, size in zip(declared.shape, inputs[declared.name].shape, strict=True):
            if isinstance(name, str):
                options.add_free_dimension_override_by_name(name, size)
    session = module.InferenceSession(path, options)
    if not settings.get("bound"):
        return lambda given: session.run(None, given)
    binding, buffers = session.io_binding(), session.run(None, inputs)
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for output, array in zip(session.get_outputs(), buffers, strict=True):
        binding.bind_output(output.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
    return lambda _given: session.run_with_iobinding(binding) or buffers


def loader(engine: str, settings: dict[str, Any]) -> Callable[[str, Any], Run]:
    """Loads the engine's own code now, so that a load is of the model alone."""
    if engine == "drop-in":
        kind = importlib.import_module("whereon").InferenceSession
        return lambda path, _: partial(kind(path, **settings).run, None)
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # never to be imported
    module = importlib.import_module(engine)
    if engine == "whereon":
        module.info(**settings)
        return lambda path, _: module.Session(path, **settings).run
    if engine == "openvino":
        core = module.Core()
        precise = {"INFERENCE_PRECISION_HINT": settings.get("precision", "f32")}
        return lambda path, _: partial(
            core.compile_model(path, "CPU", precise).create_infer_request().infer, share_inputs=True
        )

    return partial(on_onnxruntime, module, settings)


def reading_pages(first: int) -> Callable[[], object]:
    reader = importlib.import_module("rapidocr").RapidOCR()
    assert len(reader(page(first)).txts) >= 12
    pages = itertools.cycle([page(number) for number in range(first + 1, first + 12)])
    return lambda: reader(next(pages))


def running_models(side: dict[str, Any]) -> tuple[Callable[[], object], float]:
    load = loader(side["engine"], side.get("settings", {}))
    if side.get("fresh"):
        (model,) = side["models"]
        cases = [dict(np.load(case)) for case in sorted((ZOO / model / "fresh").glob("*.npz"))]
        run = load(side["file"] or str(MODELS[model]), cases[0])
        in_turn = itertools.cycle(cases)
        return lambda: [run(case) for case in itertools.islice(in_turn, 3)], 0
    inputs = [inputs_of(name, **side.get("inputs", {})) for name in side["models"]]
    start = time.perf_counter()
    runs = [
        load(str(MODELS[name]), given) for name, given in zip(side["models"], inputs, strict=True)
    ]
    seconds = time.perf_counter() - start
    return lambda: [run(given) for run, given in zip(runs, inputs, strict=True)], seconds


def settle() -> None:
    """Waits until no thread spins, so that the next side is not disturbed."""
    while True:
        before = time.process_time()
        time.sleep(0.012)
        if time.process_time() - before < 0.002:
            return


def main(side: dict[str, Any]) -> None:
    is_ocr = side["engine"] == "rapidocr"
    step, answer = (reading_pages(side.get("first_page", 0)), 0) if is_ocr else running_models(side)
    while True:
        settle()
        print(answer, flush=True)
        if not (line := sys.stdin.readline()):
            return
        ends = [time.perf_counter()]
        while len(ends) == 1 or ends[-1] - ends[0] < float(line):
            step()
            ends.append(time.perf_counter())
        ends = ends[len(ends) > 2 :]  # the first step after a pause finds the caches cold
        answer = (ends[-1] - ends[0]) / (len(ends) - 1)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))

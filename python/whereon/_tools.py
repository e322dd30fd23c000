"""The doctor, bench, verify, tune and the cache. Further keywords are settings.

`inputs` is a dict of arrays, or a list of them for several cases. `dims` gives free dimensions a
size or a list of sizes, and `shapes` gives inputs a shape or a list of shapes. What is not given is
made up. `progress` is called with what is being done and the share that is done.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core
from ._api import Path, settings_json
from ._records import Record, Report

Arrays = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Dims = Mapping[str, int | Sequence[int]] | None
Shapes = Mapping[str, Sequence[int] | Sequence[Sequence[int]]] | None
Progress = Callable[[str, float], object] | None


class Benchmark(Record):
    def __init__(self, text: str, page: str) -> None:
        super().__init__(text)
        self._page = page

    def to_html(self) -> str:
        """One page with plots, which needs no other file."""
        return self._page


def _cases(arrays: Arrays) -> list[Any]:
    return [] if arrays is None else list(arrays) if isinstance(arrays, list | tuple) else [arrays]


def _workload(inputs: Arrays, dims: Dims, shapes: Shapes, seed: int) -> dict[str, Any]:
    return {
        "inputs": _cases(inputs),
        "dims": {
            name: list(sizes) if isinstance(sizes, Sequence) else [sizes]
            for name, sizes in (dims or {}).items()
        },
        "shapes": {
            name: list(shape) if shape and isinstance(shape[0], Sequence) else [shape]
            for name, shape in (shapes or {}).items()
        },
        "seed": seed,
    }


def _call(model: Path | None, settings: Mapping[str, Any], **options: Any) -> dict[str, Any]:
    path = None if model is None else os.fsencode(model)
    return {"model": path, "settings": settings_json(settings), "progress": None} | options


def doctor(model: Path | None = None, time_limit: float = 60, **settings: Any) -> Record:
    """Tries every accelerator in a child process: it works, or why not and what to do."""
    return Record(_core.doctor(_call(model, settings, time_limit=time_limit)))


def bench(
    model: Path,
    inputs: Arrays = None,
    *,
    compare: Sequence[Mapping[str, Any]] = (),
    dims: Dims = None,
    shapes: Shapes = None,
    seed: int = 0,
    seconds: float = 2,
    time_limit: float = 60,
    progress: Progress = None,
    **settings: Any,
) -> Benchmark:
    """Times the settings, and each dict of `compare` laid over them, side by side."""
    named = [
        (" ".join(f"{key}={value}" for key, value in each.items()), settings_json(each))
        for each in ([compare] if isinstance(compare, Mapping) else compare)
    ]
    call = _call(
        model, settings, compare=named, seconds=seconds, time_limit=time_limit, progress=progress
    )
    return Benchmark(*_core.bench(call | _workload(inputs, dims, shapes, seed)))


def verify(
    model: Path,
    inputs: Arrays = None,
    *,
    expected: Arrays = None,
    dims: Dims = None,
    shapes: Shapes = None,
    seed: int = 0,
    runs: int = 3,
    tolerance: float | None = None,
    atol: float = 0,
    time_limit: float = 60,
    progress: Progress = None,
    **settings: Any,
) -> Record:
    """Compares the outputs with those of fp32 on the CPU, or `expected`; see its `passed`."""
    call = _call(model, settings, runs=runs, time_limit=time_limit, progress=progress)
    call |= {"expected": _cases(expected), "tolerance": tolerance, "atol": atol}
    return Record(_core.verify(call | _workload(inputs, dims, shapes, seed)))


def tune(
    model: Path,
    inputs: Arrays = None,
    *,
    aim: str = "latency",
    budget: float = 60,
    dims: Dims = None,
    shapes: Shapes = None,
    seed: int = 0,
    tolerance: float | None = None,
    atol: float = 0,
    time_limit: float = 60,
    progress: Progress = None,
    **settings: Any,
) -> Record:
    """Finds the best settings for latency, throughput or memory, and stores them as a profile."""
    call = _call(model, settings, aim=aim, budget=budget, time_limit=time_limit, progress=progress)
    call |= {"tolerance": tolerance, "atol": atol}
    return Record(_core.tune(call | _workload(inputs, dims, shapes, seed)))


def warm_cache(
    model: Path,
    inputs: Arrays = None,
    *,
    dims: Dims = None,
    shapes: Shapes = None,
    time_limit: float = 3600,
    progress: Progress = None,
    **settings: Any,
) -> Report:
    """Stores what a session would optimise or compile; returns the report of the next one."""
    runs = any(given is not None for given in (inputs, dims, shapes))
    call = _call(model, settings, runs=runs, time_limit=time_limit, progress=progress)
    return Report(_core.warm_cache(call | _workload(inputs, dims, shapes, 0)))


def list_cache(**settings: Any) -> Record:
    return Record(_core.list_cache(_call(None, settings)))


def clear_cache(model: Path | None = None, **settings: Any) -> Record:
    """Removes one model's entries or all of them, and returns what it removed."""
    return Record(_core.clear_cache(_call(model, settings)))


def stored_profile(model: Path, **settings: Any) -> dict[str, Any] | None:
    """The settings that `tune` stored for this machine and runtime, as keywords."""
    text = _core.stored_profile(_call(model, settings))
    return None if text is None else dict(json.loads(text))

"""The doctor, bench, profile, verify, tune, derive and the cache. Further keywords are settings.

`inputs` is a dict of arrays, a list of them for several cases, or the path of a recording. `dims`
gives free dimensions a size or a list of sizes, and `shapes` gives inputs a shape or a list of
shapes. Missing inputs get random values. `accept` is a bound such as "cosine=0.998", or a list of
them. `progress` is called with the current step and the fraction completed.
"""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core
from ._api import Path, settings_json
from ._records import Record, Report

Arrays = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Inputs = Arrays | Path
Bounds = str | Sequence[str]
Dims = Mapping[str, int | Sequence[int]] | None
Shapes = Mapping[str, Sequence[int] | Sequence[Sequence[int]]] | None
Progress = Callable[[str, float], object] | None

_USUAL_BUDGET = 60.0
"""Known by its identity: with `accept`, the core has a longer one."""


class Benchmark(Record):
    """What `bench`, `profile` or `tune` measured."""

    def __init__(self, text: str, page: str) -> None:
        super().__init__(text)
        self._page = page

    def to_html(self) -> str:
        """A self-contained HTML page with plots."""
        return self._page


def _bounds(accept: Bounds) -> list[str]:
    return [accept] if isinstance(accept, str) else list(accept)


def _cases(arrays: Arrays) -> list[Any]:
    return [] if arrays is None else list(arrays) if isinstance(arrays, list | tuple) else [arrays]


def _workload(dims: Dims, shapes: Shapes, seed: int) -> dict[str, Any]:
    return {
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


def _named(compare: Sequence[Mapping[str, Any]]) -> list[tuple[str, Any]]:
    return [
        (" ".join(f"{key}={value}" for key, value in each.items()), json.loads(settings_json(each)))
        for each in ([compare] if isinstance(compare, Mapping) else compare)
    ]


def _call(
    tool: str,
    model: Path | None,
    settings: Mapping[str, Any],
    inputs: Inputs = None,
    progress: Progress = None,
    /,
    *,
    expected: Any = None,
    **options: Any,
) -> tuple[str, str]:
    """The result as JSON, and the page of a tool that has one."""
    if isinstance(inputs, str | os.PathLike):
        options["recording"] = os.fspath(inputs)
        inputs = None
    path = None if model is None else os.fsencode(model)
    given = settings_json(settings)
    return _core.call_tool(tool, path, given, options, _cases(inputs), _cases(expected), progress)


def doctor(
    model: Path | None = None, time_limit: float = 60, *, full: bool = False, **settings: Any
) -> Record:
    """Tests every accelerator in a child process, and explains how to fix failures."""
    return Record(_call("doctor", model, settings, time_limit=time_limit, full=full)[0])


def bench(
    model: Path,
    inputs: Inputs = None,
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
    """Benchmarks the settings as a baseline, and each dict in `compare` as overrides of them."""
    named = _named(compare)
    options = _workload(dims, shapes, seed) | {"seconds": seconds, "time_limit": time_limit}
    return Benchmark(*_call("bench", model, settings, inputs, progress, compare=named, **options))


def profile(
    model: Path,
    inputs: Inputs = None,
    *,
    compare: Sequence[Mapping[str, Any]] = (),
    trace: Path | None = None,
    dims: Dims = None,
    shapes: Shapes = None,
    seed: int = 0,
    seconds: float = 2,
    time_limit: float = 60,
    progress: Progress = None,
    **settings: Any,
) -> Benchmark:
    """The time by operator, node and provider. `trace` is a file to write for Perfetto."""
    options = _workload(dims, shapes, seed) | {"seconds": seconds, "time_limit": time_limit}
    options |= {"compare": _named(compare), "trace": trace and os.fspath(trace)}
    return Benchmark(*_call("profile", model, settings, inputs, progress, **options))


def verify(
    model: Path,
    inputs: Inputs = None,
    *,
    expected: Arrays = None,
    dims: Dims = None,
    shapes: Shapes = None,
    seed: int = 0,
    runs: int = 3,
    accept: Bounds = (),
    reference: Mapping[str, Any] | None = None,
    save: Path | None = None,
    tolerance: float | None = None,
    atol: float = 0,
    time_limit: float = 60,
    progress: Progress = None,
    **settings: Any,
) -> Record:
    """Compares the outputs with fp32 CPU outputs, or `expected`. Check the result's `passed`."""
    options = _workload(dims, shapes, seed) | {"runs": runs, "time_limit": time_limit}
    options |= {"tolerance": tolerance, "atol": atol, "accept": _bounds(accept)}
    options["reference"] = reference and json.loads(settings_json(reference))
    options["save"] = save and os.fspath(save)
    text, _ = _call("verify", model, settings, inputs, progress, expected=expected, **options)
    return Record(text)


def tune(
    model: Path,
    inputs: Inputs = None,
    *,
    aim: str = "latency",
    budget: float = _USUAL_BUDGET,
    accept: Bounds = (),
    accept_command: str | None = None,
    export_dir: Path | None = None,
    dims: Dims = None,
    shapes: Shapes = None,
    seed: int = 0,
    tolerance: float | None = None,
    atol: float = 0,
    time_limit: float = 60,
    progress: Progress = None,
    **settings: Any,
) -> Benchmark:
    """Finds the best settings for latency, throughput or memory, and stores them as a profile.

    With `accept` it finds the best lossy form, for `precision="tuned"`. So it does with
    `accept_command`, a shell command that accepts a form by exiting with 0. `model` may be a
    recording.
    """
    options = _workload(dims, shapes, seed) | {"time_limit": time_limit}
    options |= {"aim": aim, "tolerance": tolerance, "atol": atol, "accept_command": accept_command}
    options |= {"accept": _bounds(accept), "export_dir": export_dir and os.fspath(export_dir)}
    options |= {"python": sys.executable, "budget": None if budget is _USUAL_BUDGET else budget}
    return Benchmark(*_call("tune", model, settings, inputs, progress, **options))


def derive(
    model: Path,
    inputs: Inputs,
    output: Path,
    *,
    precision: str,
    accept: Bounds = (),
    time_limit: float = 60,
    progress: Progress = None,
    **settings: Any,
) -> Record:
    """Writes the model in "int8" or "fp16", calibrated on `inputs`. Needs whereon[derive]."""
    options = {"output": os.fspath(output), "precision": precision, "accept": _bounds(accept)}
    more = {"time_limit": time_limit, "python": sys.executable}
    return Record(_call("derive", model, settings, inputs, progress, **options, **more)[0])


def warm_cache(
    model: Path,
    inputs: Inputs = None,
    *,
    dims: Dims = None,
    shapes: Shapes = None,
    time_limit: float = 3600,
    progress: Progress = None,
    **settings: Any,
) -> Report:
    """Caches what a session would optimise or compile, and returns a new session's report."""
    runs = any(given is not None for given in (inputs, dims, shapes))
    options = _workload(dims, shapes, 0) | {"random": runs, "time_limit": time_limit}
    return Report(_call("warm_cache", model, settings, inputs, progress, **options)[0])


def list_cache(*, tuned: bool = False, **settings: Any) -> Record:
    """The cache's entries or, with `tuned`, the results of `tune`."""
    return Record(_call("list_cache", None, settings, tuned=tuned)[0])


def clear_cache(model: Path | None = None, *, tuned: bool = False, **settings: Any) -> Record:
    """Removes those of one model or all of them, and returns what it removed."""
    return Record(_call("clear_cache", model, settings, tuned=tuned)[0])


def stored_profile(model: Path, **settings: Any) -> dict[str, Any] | None:
    """The settings that `tune` stored for this machine and runtime, as keywords."""
    profile: dict[str, Any] | None = json.loads(_call("stored_profile", model, settings)[0])
    return profile

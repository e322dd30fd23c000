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


def _cases(arrays: Arrays) -> list[Any]:
    return [] if arrays is None else list(arrays) if isinstance(arrays, list | tuple) else [arrays]


def _rows(compare: Sequence[Mapping[str, Any]]) -> list[tuple[str, Any]]:
    return [
        (" ".join(f"{key}={value}" for key, value in each.items()), json.loads(settings_json(each)))
        for each in ([compare] if isinstance(compare, Mapping) else compare)
    ]


def _spelled(option: str, value: Any) -> Any:
    """As whereon.h describes the options."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    match option:
        case "accept":
            return [value] if isinstance(value, str) else list(value)
        case "compare":
            return _rows(value)
        case "reference":
            return json.loads(settings_json(value))
        case "dims":
            return {name: n if isinstance(n, Sequence) else [n] for name, n in value.items()}
        case "shapes":
            return {
                name: s if s and isinstance(s[0], Sequence) else [s] for name, s in value.items()
            }
    return value


def _call(
    tool: str,
    settings: Mapping[str, Any],
    model: Path | None = None,
    inputs: Inputs = None,
    expected: Arrays = None,
    progress: Progress = None,
    **options: Any,
) -> tuple[str, str]:
    """Takes a tool's arguments by name. Gives its JSON, and the page of a tool that has one."""
    if isinstance(inputs, str | os.PathLike):
        options["recording"], inputs = inputs, None
    spelled = {key: _spelled(key, value) for key, value in options.items() if value is not None}
    path = None if model is None else os.fsencode(model)
    given = settings_json(settings)
    return _core.call_tool(tool, path, given, spelled, _cases(inputs), _cases(expected), progress)


def doctor(
    model: Path | None = None, time_limit: float = 60, *, full: bool = False, **settings: Any
) -> Record:
    """Tests every accelerator in a child process, and explains how to fix failures."""
    return Record(_call("doctor", **locals())[0])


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
    return Benchmark(*_call("bench", **locals()))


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
    return Benchmark(*_call("profile", **locals()))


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
    return Record(_call("verify", **locals())[0])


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
    arguments: dict[str, Any] = locals() | {"budget": None if budget is _USUAL_BUDGET else budget}
    return Benchmark(*_call("tune", python=sys.executable, **arguments))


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
    return Record(_call("derive", python=sys.executable, **locals())[0])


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
    arguments: dict[str, Any] = locals() | {
        "random": any(each is not None for each in (inputs, dims, shapes))
    }
    return Report(_call("warm_cache", **arguments)[0])


def list_cache(*, tuned: bool = False, **settings: Any) -> Record:
    """The cache's entries or, with `tuned`, the results of `tune`."""
    return Record(_call("list_cache", **locals())[0])


def clear_cache(model: Path | None = None, *, tuned: bool = False, **settings: Any) -> Record:
    """Removes those of one model or all of them, and returns what it removed."""
    return Record(_call("clear_cache", **locals())[0])


def stored_profile(model: Path, **settings: Any) -> dict[str, Any] | None:
    """The settings that `tune` stored for this machine and runtime, as keywords."""
    profile: dict[str, Any] | None = json.loads(_call("stored_profile", **locals())[0])
    return profile

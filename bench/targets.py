"""whereon against the official onnxruntime with its defaults, on real models.

usage: targets.py [SECTION...]

Each line has the baseline's median, then for each side the baseline's cost over its own, so that
above 1 is better, with the quartiles over the rounds. A/A is the baseline against itself.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import whereon
from forking import forking
from huggingface_hub import hf_hub_download
from padding import chromadb, merged, trimmed, trimmed_and_tuned, untrimmed
from precision import bf16, openvino
from processes import Side, quota_of_one_cpu, race, running, side
from rounds import Figures, show, take_turns, with_control
from workloads import BUILD, EVERYDAY, VOICE, inputs_of

from accuracy import (
    derived,
    tuned_base_text,
    tuned_rapidocr,
    tuned_resnet,
    tuned_small_text,
    tuned_vision,
)

SCRIPT = """import sys, numpy, onnxruntime
outputs = onnxruntime.InferenceSession(sys.argv[1]).run(None, dict(numpy.load(sys.argv[2])))
numpy.savez(sys.argv[3], *outputs)"""


def two_sessions(_scratch: Path) -> None:
    for models in (("minilm", "minilm"), ("minilm", "ocr-rec"), ("silero-vad", "minilm")):
        sides = {engine: side(engine, *models) for engine in ("onnxruntime", "whereon")}
        show(" + ".join(models), race(sides, turn=0.25, heats=3))


def rapidocr(_scratch: Path) -> None:
    page = {"engine": "rapidocr"}
    sides = {
        "plain": Side(page),
        "launcher": Side(page, launcher=["-m", "whereon"]),
        "--cpu-arena true": Side(page, launcher=["-m", "whereon", "--cpu-arena", "true"]),
    }
    show("a page of 12 lines", race(sides, turn=0, heats=2, rounds=7))


def as_workers(
    sides: dict[str, Side], enter: Callable[[], object] | None = None
) -> dict[str, Side]:
    return {name: Side(each.arguments, 2, enter=enter) for name, each in sides.items()}


def workers(_scratch: Path) -> None:
    for model in ("minilm", "ocr-rec"):
        sides = {
            "onnxruntime": side("onnxruntime", model),
            "workers=2": side("whereon", model, policy="throughput", workers=2),
            "workers unset": side("whereon", model, policy="throughput"),
        }
        show(model, race(as_workers(sides), turn=0.3, heats=3, rounds=5))


def limits(_scratch: Path) -> None:
    sides = {
        "1 thread": side("onnxruntime", "minilm", intra_threads=1),
        "2 threads": side("onnxruntime", "minilm", intra_threads=2),
        "defaults": side("onnxruntime", "minilm"),
        "whereon": side("whereon", "minilm", policy="throughput"),
    }
    masked = as_workers(sides, partial(os.sched_setaffinity, 0, {min(os.sched_getaffinity(0))}))
    show("a mask of one CPU", race(masked, turn=0.3, heats=2))
    for name in ("defaults", "whereon"):
        with running(masked[name]) as started:
            started.time(0)
            print(
                f"  {name}: threads may run on CPUs",
                *sorted({*started.status("Cpus_allowed_list")}),
            )
    try:
        with quota_of_one_cpu() as enter:
            show("a quota of one CPU", race(as_workers(sides, enter), turn=0.8, heats=2, rounds=4))
    except (PermissionError, FileNotFoundError) as error:
        print(f"a quota of one CPU: skipped, no cgroup can be made: {error}")


def load_time(of: Side) -> float:
    with running(of) as started:
        return started.load


def load(scratch: Path) -> None:
    for model, path in EVERYDAY.items():
        whereon.warm_cache(path, cache_dir=scratch)
        sides = {
            "cold": side("onnxruntime", model),
            "warm": side("whereon", model, cache_dir=str(scratch)),
            "drop-in": side("drop-in", model, cache_dir=str(scratch)),
        }
        show(
            model, take_turns({n: partial(load_time, s) for n, s in with_control(sides).items()}, 9)
        )


def wall_time(command: list[Any]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def process(scratch: Path) -> None:
    given, result = scratch / "in.npz", scratch / "out.npz"
    for model, path in EVERYDAY.items():
        whereon.warm_cache(path, cache_dir=scratch)
        arrays: dict[str, Any] = inputs_of(model)
        np.savez(given, **arrays)
        flags = ["-i", given, "-o", result, "--cache-dir", scratch]
        sides = {
            "script": partial(wall_time, [sys.executable, "-c", SCRIPT, path, given, result]),
            "whereon run": partial(wall_time, [BUILD / "bin/whereon", "run", path, *flags]),
        }
        show(model, take_turns(with_control(sides), 9))


def memory(_scratch: Path) -> None:
    for model, large in (("minilm", {"batch": 16, "tokens": 256}), ("ocr-det", {"batch": 8})):
        sides = {
            "onnxruntime": side("onnxruntime", model, inputs=large),
            "low_memory": side("whereon", model, inputs=large, policy="low_memory"),
        }
        kept: Figures = {name: [] for name in with_control(sides)}
        peak: Figures = {name: [] for name in kept}
        for name, each in [*with_control(sides).items()] * 3:
            with running(each) as started:
                started.time(0)
                kept[name].append(float(started.status("VmRSS")[0]))
                peak[name].append(float(started.status("VmHWM")[0]))
        show(f"{model}: kept", kept, "MB", 1024e-6)
        show(f"{model}: peak", peak, "MB", 1024e-6)
        show(f"{model}: the large batch", race(sides, turn=0, heats=2, rounds=5))
        small = {
            "a": side("onnxruntime", model),
            "low_memory": side("whereon", model, policy="low_memory"),
        }
        show(f"{model}: a batch of one", race(small, heats=3))


def lone(scratch: Path) -> None:
    for model, path in EVERYDAY.items():
        result = whereon.tune(path, inputs_of(model), budget=20, cache_dir=scratch)
        sides = {
            "onnxruntime": side("onnxruntime", model),
            "whereon": side("whereon", model),
            "tuned": side("whereon", model, cache_dir=str(scratch)),
        }
        show(model, race(sides, turn=0.08, heats=3, rounds=8))
        print(
            "  kept:", *[t["name"] for t in result.trials if t["outcome"] == "kept"] or ["nothing"]
        )


def ideas(_scratch: Path) -> None:
    """What else might speed a lone model up."""
    for model in ("minilm", "ocr-rec", "silero-vad"):
        sides = {
            "defaults": side("onnxruntime", model),
            "fixed dimensions": side("onnxruntime", model, fixed=True),
            "bound outputs": side("onnxruntime", model, bound=True),
        }
        show(model, race(sides, heats=3))


def policies(_scratch: Path) -> None:
    others = {"onnxruntime": side("onnxruntime", "minilm")}
    for policy in ("auto", "latency", "throughput", "text_embed"):
        others[policy] = side("whereon", "minilm", policy=policy)
    show("one process", race(others, heats=3))
    show("two, workers unset", race(as_workers(others), turn=0.25, heats=2, rounds=5))


def backends(scratch: Path) -> None:
    given = scratch / "in.npz"
    for model, path in EVERYDAY.items():
        arrays: dict[str, Any] = inputs_of(model)
        np.savez(given, **arrays)
        command: list[Any] = [BUILD / "bin/whereon", "run", path, "-i", given, "--backend"]
        starts = {}
        for name in ("ort", "openvino", "tract", "candle"):
            if subprocess.run([*command, name], capture_output=True).returncode == 0:
                starts[name] = partial(wall_time, [*command, name])
        if len(starts) == 1:
            print(f"{model}: only ort runs it")
            continue
        show(f"{model}: whereon run", take_turns(with_control(starts), 7))
        sides = {name: side("whereon", model, backend=name) for name in starts}
        show(f"{model}: a run", race(sides, heats=2))


SECTIONS = (
    two_sessions,
    rapidocr,
    workers,
    limits,
    load,
    forking,
    process,
    memory,
    lone,
    ideas,
    policies,
    backends,
    openvino,
    bf16,
    tuned_base_text,
    tuned_vision,
    tuned_small_text,
    tuned_resnet,
    tuned_rapidocr,
    derived,
    trimmed,
    untrimmed,
    merged,
    chromadb,
    trimmed_and_tuned,
)


def main(chosen: list[str]) -> None:
    if unknown := set(chosen) - {section.__name__ for section in SECTIONS}:
        sys.exit(f"error: no section {unknown}; there are {[s.__name__ for s in SECTIONS]}")
    if not EVERYDAY["piper"].exists():
        shutil.copyfile(hf_hub_download(*VOICE), EVERYDAY["piper"])
    for section in SECTIONS:
        if chosen and section.__name__ not in chosen:
            continue
        print(f"\n{section.__name__}")
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = f"{scratch}/empty"  # the user's own cache stays out
            os.environ["XDG_DATA_HOME"] = f"{scratch}/empty"
            section(Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])

"""tune --accept and derive, judged on real inputs that neither has seen."""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import whereon
from onnxruntime.quantization import quantize_dynamic
from processes import PACKAGES, Side, race
from rounds import gain, show
from workloads import BUILD, MODELS, ZOO

SMALL, BASE_SIZE = 30, 90
"""The seconds in which such a model is to be tuned."""
HONESTY = 0.15
"""How far the gain that tune prints may be from the gain on fresh inputs."""
OCR_BOUNDS = ("--accept", "cosine=0.998")
PAGES = 12


def _memory_of(process: int) -> int:
    """With its children. Pages that several map are counted once."""
    try:
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        own = Path(f"/proc/{process}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]
    except (OSError, IndexError):
        return 0
    return int(own) * 1024 + sum(_memory_of(int(child)) for child in children)


def _tune(*arguments: str | Path) -> tuple[Any, int]:
    """The result, and the peak memory."""
    command = [BUILD / "bin/whereon", "tune", *arguments, "--json"]
    peaks = [0]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:

        def watch() -> None:
            while process.returncode is None:
                peaks.append(_memory_of(process.pid))
                time.sleep(1)  # each look takes the CPU from what it measures

        threading.Thread(target=watch, daemon=True).start()
        return json.loads(process.communicate()[0]), max(peaks)


def _kept(result: Any) -> str:
    name = next((t["name"] for t in result["trials"] if t["outcome"] == "kept"), "nothing")
    return f"kept {name} in {result['seconds']:.0f} s"


def _on_fresh(engine: str, model: str, file: Path | None = None, **settings: str) -> Side:
    work = {"engine": engine, "models": [model], "settings": settings, "fresh": True}
    return Side(work | {"file": file and str(file)})


def _judged(model: str, file: Path, bound: str, **keywords: Any) -> Any:
    cases = [dict(np.load(case)) for case in sorted((ZOO / model / "fresh").glob("*.npz"))]
    reference = {"model": MODELS[model]}
    return whereon.verify(file, cases, accept=bound, reference=reference, runs=1, **keywords)


def _row(bound: str, target: float, **seconds: int) -> None:
    """Tunes each model that `seconds` names, and holds it to the targets."""
    offers = Path("/proc/cpuinfo").read_text()
    if lacks := [name for name in ("vnni", "bf16") if name not in offers]:
        print(f"the targets are for a CPU with VNNI and bf16; this one lacks {' and '.join(lacks)}")
    for model, allowed in seconds.items():
        start = time.perf_counter()
        result, peak = _tune(MODELS[model], "-i", ZOO / model / "seen", "--accept", bound)
        took = time.perf_counter() - start
        sides = {
            "onnxruntime": _on_fresh("onnxruntime", model),
            "tuned": _on_fresh("whereon", model, precision="tuned"),
        }
        show(f"{model}, {bound}", times := race(sides, turn=0, heats=2, rounds=7))
        print(f"  {_kept(result)} and {peak / MODELS[model].stat().st_size:.1f} times its size")
        found = gain(times["onnxruntime"], times["tuned"])
        printed = 1 / result["cost"]["median"] if result["cost"] else 1
        fresh = _judged(model, MODELS[model], bound, precision="tuned")
        for is_met, text in (
            (found >= target, f"a gain of {found:.2f}, for at least {target}"),
            (took <= allowed, f"tuned in {took:.0f} s, for at most {allowed}"),
            (
                abs(printed / found - 1) <= HONESTY,
                f"tune printed {printed:.2f}, {printed / found - 1:+.0%}, for within {HONESTY:.0%}",
            ),
            (fresh.passed, f"the bound on fresh inputs: {fresh.accuracy[0]}"),
        ):
            print(f"  {'met   ' if is_met else 'MISSED'} {text}", flush=True)


def tuned_base_text(_scratch: Path) -> None:
    _row("cosine=0.998", 3.2, mpnet=BASE_SIZE, ner=BASE_SIZE)


def tuned_vision(_scratch: Path) -> None:
    _row("cosine=0.998", 3, vit=BASE_SIZE, dinov2=SMALL)


def tuned_small_text(_scratch: Path) -> None:
    _row("pooled_cosine=0.999", 2.4, minilm=SMALL, e5=SMALL)


def tuned_resnet(_scratch: Path) -> None:
    _row("cosine=0.995", 3.3, resnet50=SMALL)


def tuned_rapidocr(scratch: Path) -> None:
    script, environment = (
        Path(__file__).with_name("pages.py"),
        {"PYTHONPATH": str(PACKAGES["rapidocr"])},
    )

    def read(first: int, *launcher: str | Path) -> list[str]:
        command = [sys.executable, *launcher, script, str(first), str(first + PAGES)]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, check=True
        )
        return done.stdout.decode().splitlines()

    read(0, "-m", "whereon", "--record", scratch / "calls")
    for result in _tune(scratch / "calls", *OCR_BOUNDS)[0]["models"]:
        print(f"  {Path(result['model']).name}: {_kept(result)}")
    launcher = ["-m", "whereon", "--precision", "tuned"]
    plain, fast = read(PAGES), read(PAGES, *launcher)
    same = sum(line in fast for line in plain)
    print(f"  of {len(plain)} lines on fresh pages, {same} are the same")
    page = {"engine": "rapidocr", "first_page": PAGES}
    sides = {"plain": Side(page), "launcher": Side(page, launcher=launcher)}
    show("RapidOCR, fresh pages", race(sides, turn=0, heats=2, rounds=7))


def derived(scratch: Path) -> None:
    speeds, errors = [], []
    for model in ("minilm", "mpnet", "sst2", "vit"):
        theirs, ours = scratch / "dynamic.onnx", scratch / "derived.onnx"
        quantize_dynamic(MODELS[model], theirs, per_channel=True)
        cases = [dict(np.load(case)) for case in sorted((ZOO / model / "seen").glob("*.npz"))]
        whereon.derive(MODELS[model], cases, ours, precision="int8")
        files = {"quantize_dynamic": theirs, "derive": ours}
        sides = {name: _on_fresh("onnxruntime", model, file) for name, file in files.items()}
        show(model, times := race(sides, turn=0, heats=2, rounds=5))
        speeds.append(gain(times["quantize_dynamic"], times["derive"]))
        judged = {name: _judged(model, file, "cosine=0.998") for name, file in files.items()}
        error = {name: each.accuracy[0].error for name, each in judged.items()}
        errors.append(error["derive"] / error["quantize_dynamic"])
        print("  errors", error)
    speed, error_share = map(statistics.geometric_mean, (speeds, errors))
    print(f"geometric means: {speed:.2f} of the speed, {error_share:.2f} of the error")

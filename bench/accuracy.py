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
from rounds import show
from workloads import BUILD, MODELS, ZOO

BOUNDS = {
    "minilm": "cosine=0.998",
    "mpnet": "cosine=0.998",
    "sst2": "cosine=0.998",
    "vit": "cosine=0.998",
    "resnet50": "cosine=0.995",
}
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
                time.sleep(0.2)

        threading.Thread(target=watch, daemon=True).start()
        return json.loads(process.communicate()[0]), max(peaks)


def _kept(result: Any) -> str:
    name = next((t["name"] for t in result["trials"] if t["outcome"] == "kept"), "nothing")
    return f"kept {name} in {result['seconds']:.0f} s"


def _on_fresh(engine: str, model: str, file: Path | None = None, **settings: str) -> Side:
    work = {"engine": engine, "models": [model], "settings": settings, "fresh": True}
    return Side(work | {"file": file and str(file)})


def _judged(model: str, file: Path, **keywords: Any) -> Any:
    cases = [dict(np.load(case)) for case in sorted((ZOO / model / "fresh").glob("*.npz"))]
    reference = {"model": MODELS[model]}
    return whereon.verify(
        file, cases, accept=BOUNDS[model], reference=reference, runs=1, **keywords
    )


def tuned(_scratch: Path) -> None:
    for model, bound in BOUNDS.items():
        result, peak = _tune(MODELS[model], "-i", ZOO / model / "seen", "--accept", bound)
        sides = {
            "onnxruntime": _on_fresh("onnxruntime", model),
            "tuned": _on_fresh("whereon", model, precision="tuned"),
        }
        show(f"{model}, {bound}", race(sides, turn=0, heats=2, rounds=4))
        fresh = _judged(model, MODELS[model], precision="tuned")
        print(f"  {_kept(result)} and {peak / MODELS[model].stat().st_size:.1f} times its size")
        print(
            f"  the bound {'holds' if fresh.passed else 'FAILS'} on fresh inputs:", *fresh.accuracy
        )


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
        pairs = zip(times["quantize_dynamic"], times["derive"], strict=True)
        speeds.append(statistics.median(a / b for a, b in pairs))
        error = {name: _judged(model, file).accuracy[0].error for name, file in files.items()}
        errors.append(error["derive"] / error["quantize_dynamic"])
        print("  errors", error)
    speed, error_share = map(statistics.geometric_mean, (speeds, errors))
    print(f"geometric means: {speed:.2f} of the speed, {error_share:.2f} of the error")

"""whereon against the onnxruntime package, interleaved, with the latter twice as an A/A control."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
import whereon
from rounds import show, take_turns, with_control


def compare(
    title: str, theirs: Callable[[], object], ours: Callable[[], object], rounds: int, repeats: int
) -> None:
    sides = {
        "onnxruntime": lambda: timeit.timeit(theirs, number=repeats) / repeats,
        "whereon": lambda: timeit.timeit(ours, number=repeats) / repeats,
    }
    show(title, take_turns(with_control(sides), rounds), "us", 1e6)


def importing(module: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)


def main(model: str) -> None:
    feeds = {"x": np.zeros(4, np.float32)}
    theirs, ours = onnxruntime.InferenceSession(model), whereon.Session(model)
    drop_in = whereon.InferenceSession(model)
    print("\nonnxruntime's time, and that over whereon's")
    compare(
        "Session.run, one node", lambda: theirs.run(None, feeds), lambda: ours.run(feeds), 200, 1000
    )
    compare(
        "the drop-in's run",
        lambda: theirs.run(None, feeds),
        lambda: drop_in.run(None, feeds),
        100,
        1000,
    )
    compare("import, whole process", importing("onnxruntime"), importing("whereon"), 20, 1)


if __name__ == "__main__":
    main(sys.argv[1])

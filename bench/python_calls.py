"""whereon against the onnxruntime package, interleaved, with the latter twice as an A/A control.

Takes under two minutes. Any of "small", "minilm" and "import" chooses among the sections.
"""

import os
import random
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx.parser
import onnxruntime
import whereon
from rounds import Figures, show, take_turns, with_control
from workloads import MODELS, inputs_of

ADD = (
    '<ir_version: 8, opset_import: ["": 13]>'
    "add (float[n] a, float[n] b) => (float[n] y) {y = Add(a, b)}"
)


def compare(
    title: str, theirs: Callable[[], object], ours: Callable[[], object], rounds: int, repeats: int
) -> None:
    """A call that is repeated runs on this thread alone, whose own time others cannot disturb."""
    timer = time.thread_time if repeats > 1 else time.perf_counter
    sides = {
        "onnxruntime": lambda: timeit.timeit(theirs, timer=timer, number=repeats) / repeats,
        "whereon": lambda: timeit.timeit(ours, timer=timer, number=repeats) / repeats,
    }
    show(title, take_turns(with_control(sides), rounds), "us", 1e6)


def small() -> None:
    model = onnx.parser.parse_model(ADD).SerializeToString()
    theirs, ours = onnxruntime.InferenceSession(model), whereon.Session(model)
    drop_in = whereon.InferenceSession(model)
    feeds, *others = ({name: np.zeros(4, np.float32) for name in "ab"} for _ in range(3))

    def plain() -> object:
        return theirs.run(None, feeds)

    compare("Session.run, one node", plain, lambda: ours.run(feeds), 200, 1000)
    compare(
        "  on other arrays each time",
        lambda: (theirs.run(None, others[0]), theirs.run(None, others[1])),
        lambda: (ours.run(others[0]), ours.run(others[1])),
        200,
        500,
    )
    compare("the drop-in, one node", plain, lambda: drop_in.run(None, feeds), 100, 1000)


def turn_of(session: Any, feeds: Any) -> float:
    """The median run. Its threads may go on spinning, which must not slow the next side."""
    seconds = timeit.repeat(lambda: session.run(None, feeds), number=1, repeat=12)
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.012)
        if time.process_time() - before < 0.002:
            break
    return statistics.median(seconds)


def minilm() -> None:
    """Where a session's weights lie changes its time by 3%, so each side has many sessions."""
    kinds = with_control(
        {"onnxruntime": onnxruntime.InferenceSession, "whereon": whereon.InferenceSession}
    )
    figures: Figures = {name: [] for name in kinds}
    end = time.monotonic() + 80
    while time.monotonic() < end:
        sides = {
            name: partial(turn_of, kind(MODELS["minilm"]), inputs_of("minilm"))
            for name, kind in random.sample(list(kinds.items()), len(kinds))
        }
        for name, seconds in take_turns(sides, 3).items():
            figures[name] += seconds
    show("the drop-in, MiniLM", figures)


def importing() -> None:
    def process(module: str) -> Callable[[], object]:
        return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)

    compare("import, whole process", process("onnxruntime"), process("whereon"), 20, 1)


if __name__ == "__main__":
    sections = {"small": small, "minilm": minilm, "import": importing}
    print("\nonnxruntime's time, and that over whereon's")
    for section in [name for name in sections if name in sys.argv] or sections:
        sections[section]()

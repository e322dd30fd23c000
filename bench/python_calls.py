"""whereon against the onnxruntime package, interleaved, with the latter twice as an A/A control."""

import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
import whereon


def compare(
    title: str, theirs: Callable[[], object], ours: Callable[[], object], rounds: int, repeats: int
) -> None:
    sides = (theirs, ours, theirs)
    times: list[list[float]] = [[], [], []]
    for turn in range(3 * rounds):
        side = (turn + turn // 3) % 3
        times[side].append(timeit.timeit(sides[side], number=repeats) / repeats)

    def ratio(side: int) -> str:
        low, median, high = statistics.quantiles(
            [a / b for a, b in zip(times[side], times[0], strict=True)]
        )
        return f"{median:.3f} ({low:.3f}-{high:.3f})"

    print(f"{title:22} {statistics.median(times[0]) * 1e6:16.1f}   {ratio(1)}   {ratio(2)}")


def importing(module: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)


def main(model: str) -> None:
    feeds = {"x": np.zeros(4, np.float32)}
    theirs, ours = onnxruntime.InferenceSession(model), whereon.Session(model)
    drop_in = whereon.InferenceSession(model)
    print(f"\n{'':22} onnxruntime (us)   whereon / that        A/A control")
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

import os
from pathlib import Path

import numpy as np
import pytest
import whereon
from harness import MODELS

pytestmark = pytest.mark.suite("soak")
X = {"x": np.float32([1, -1])}


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def expect_flat_memory(times, work):
    for i in range(times):
        if i == times // 10:
            before = resident_mb()
        work()
    print(f"{times} times: {before:.2f} MB, then {resident_mb():.2f} MB")
    assert resident_mb() - before < 1


@pytest.mark.parametrize("kind", ["Session", "InferenceSession"])
def test_opens_and_runs(kind):
    def open_session():
        return getattr(whereon, kind)(MODELS / "relu.onnx")

    arguments = (X,) if kind == "Session" else (None, X)
    expect_flat_memory(10_000, lambda: open_session().run(*arguments))
    session = open_session()
    expect_flat_memory(1_000_000, lambda: session.run(*arguments))

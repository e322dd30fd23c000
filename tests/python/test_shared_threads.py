"""One pool for all sessions, as the system's own count of threads shows it."""

import json

import pytest
from harness import MODELS

pytestmark = pytest.mark.suite("default")


def opened(python, *steps):
    """For each step: the threads that it added, and what its report says."""
    source = f"""
        import json, os, numpy, whereon
        kept, seen = [], []
        for kind, settings in {steps!r}:
            make = getattr(whereon, kind)
            before = len(os.listdir("/proc/self/task"))
            kept.append(make("{MODELS / "relu.onnx"}", **settings))
            report = kept[-1].report
            warned = any(each.code == "setting_ignored" for each in report.diagnostics)
            said = [report.settings[key] for key in ("shared_threads", "intra_threads")]
            seen.append([len(os.listdir("/proc/self/task")) - before, *said, warned])
        print(json.dumps(seen))
    """
    return json.loads(python.output(source))


def session(threads, **more):
    return "Session", {"intra_threads": threads, **more}


def test_sessions_share_the_first_ones_pool(python):
    steps = session(4, shared_threads=True), session(6, shared_threads=True), session(3)
    assert opened(python, *steps) == [[3, True, 4, False], [0, True, 4, False], [2, None, 3, False]]


def test_too_late_for_a_pool(python):
    assert opened(python, session(2), session(4, shared_threads=True))[1] == [3, False, 4, True]


def test_the_drop_in_says_that_it_has_none(python):
    step = "InferenceSession", {"intra_threads": 2, "shared_threads": True}
    assert opened(python, step)[0][1:] == [False, 2, True]

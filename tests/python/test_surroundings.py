"""What the program around a session does: signals, locales, other sessions, broken packages."""

import subprocess

import numpy as np
import onnx
import pytest
import whereon
from harness import BUILD, MINILM, MODELS, reasons, runtime
from models import parse
from onnxruntime.capi import onnxruntime_pybind11_state as native

pytestmark = pytest.mark.suite("default")
RELU = MODELS / "relu.onnx"
X = {"x": np.float32([-1, 2])}
PLUGIN = BUILD / "fakes/libtest_plugin.so"


@pytest.mark.parametrize("limit", ["", "time_limit=1000"])
def test_ctrl_c_ends_a_run(python, limit):
    script = f"""
        import os, signal, sys, threading, whereon
        signal.signal(signal.SIGINT, signal.default_int_handler)
        session = whereon.Session({str(MODELS / "endless.onnx")!r})
        session.run({{"x": [1], "turns": 1}})  # imports numpy, which takes Ctrl-C badly
        sys.setswitchinterval(1000)  # so the thread goes on only once the run lets go of the GIL
        is_due = threading.Event()
        interrupt = lambda: is_due.wait() and os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            is_due.set()
            session.run({{"x": [1], "turns": 2**62}}, {limit})
        except KeyboardInterrupt:
            print(session.run({{"x": [1], "turns": 1}})["y"])"""
    assert python.output(script) == "[-1.]"


@pytest.fixture
def decimal_comma(tmp_path):
    """The variables that put a locale named "comma" under a process, and a model that it breaks."""
    characters = "".join(f"<U{code:04X}> /x{code:02x}\n" for code in range(128))
    (tmp_path / "map").write_text(
        f"<code_set_name> ASCII\n<escape_char> /\nCHARMAP\n{characters}END CHARMAP\n"
    )
    (tmp_path / "rules").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    # It complains of the categories that are missing.
    subprocess.run(
        ["localedef", "-c", "-f", "./map", "-i", "./rules", "./comma"],
        cwd=tmp_path,
        capture_output=True,
    )
    onnx.save(parse("g (float[1] x) => (float[1] y) {y = HardSwish(x)}"), tmp_path / "m.onnx")
    return {"LOCPATH": tmp_path, "PYTHONPATH": BUILD / "other-wheel/site-packages"}  # which is 1.24


SET_LOCALE = "import locale; locale.setlocale(locale.LC_NUMERIC, 'comma')\n"
HARD_SWISH = (
    "import onnxruntime; print(onnxruntime.InferenceSession('m.onnx').run(None, {'x': [3]})[0])"
)


def test_a_decimal_comma(python, decimal_comma):
    assert python.output(SET_LOCALE + HARD_SWISH, env=decimal_comma) == "[0.]"  # the fault itself
    assert python.output(SET_LOCALE + HARD_SWISH, "-m whereon", env=decimal_comma) == "[3.]"
    library = str(runtime("onnxruntime-1.27"))
    own = (
        f"import whereon; session = whereon.Session('m.onnx', ort_library={library!r}); "
        "print(session.run({'x': [3]})['y'], locale.str(0.5))"
    )
    assert python.output(SET_LOCALE + own, env=decimal_comma) == "[3.] 0,5"
    too_late = python.script(
        SET_LOCALE + "import onnxruntime, whereon; whereon.InferenceSession('m.onnx')",
        env=decimal_comma,
    )
    assert "a locale with a decimal comma" in too_late.stderr


def test_a_session_inside_anothers_call(monkeypatch):
    monkeypatch.setenv("PLUGIN_FAIL_RUN", "1")

    class Feeds(dict):
        def keys(self):
            assert whereon.InferenceSession(RELU).run(None, {"x": [5]})[0].tolist() == [5]
            return super().keys()

    outer = whereon.InferenceSession(RELU, providers=["test"], plugins=[PLUGIN])
    assert outer.run(None, Feeds(X))[0].tolist() == [0, 2]
    assert reasons(outer.report) == {"test": "run_failed"}


@pytest.mark.parametrize(
    ("asked", "moves"), [({"providers": ["test"]}, False), ({"device": "test"}, False), ({}, True)]
)
def test_disable_fallback_holds_for_the_applications_own_providers(monkeypatch, asked, moves):
    monkeypatch.setenv("PLUGIN_FAIL_RUN", "1")
    monkeypatch.setenv("WHEREON_DEVICE", "test")
    session = whereon.InferenceSession(RELU, plugins=[PLUGIN], **asked)
    session.disable_fallback()
    if not moves:
        with pytest.raises(native.EPFail):
            session.run(None, X)
        session.enable_fallback()
    assert session.run(None, X)[0].tolist() == [0, 2]
    assert list(session.report.placement) == ["cpu"]


def test_a_provider_that_the_runtime_lists_is_never_unknown(python):
    script = f"""
        import onnxruntime, whereon
        for _ in range(2):
            listed = sorted(onnxruntime.get_available_providers(), key=lambda name: "CPU" in name)
            session = whereon.InferenceSession({str(RELU)!r}, providers=listed, fallback="strict")
            print(*session.report.placement, session.get_providers() == listed)
            whereon.InferenceSession({str(RELU)!r}, plugins=[{str(PLUGIN)!r}], device="test")"""
    first, second = python.output(script).splitlines()
    assert (first, second.split()[0]) == ("cpu True", "test")


def test_a_failed_run_of_the_drop_in_says_what_it_was_given():
    with pytest.raises(native.Fail) as failure:
        whereon.InferenceSession(MODELS / "reshape.onnx").run(None, X)
    assert "the run was given 'x' as float32[2]" in str(failure.value.__cause__)


def test_a_half_removed_package(python, tmp_path):
    packages = tmp_path / "site-packages"
    (packages / "onnxruntime/capi").mkdir(parents=True)
    (packages / "onnxruntime_gpu-1.32.0.dist-info").mkdir()
    (packages / "onnxruntime_gpu-1.32.0.dist-info/RECORD").write_text("onnxruntime/capi/x.so,,\n")
    env = {"PYTHONPATH": f"{packages}:{BUILD / 'python'}"}
    for use in ("onnxruntime.InferenceSession", "from onnxruntime import SessionOptions"):
        result = python.script(
            f"import onnxruntime; print('imported'); {use}", "-S -m whereon", env=env
        )
        assert (result.returncode, result.stdout) == (1, "imported\n")
        assert "onnxruntime-gpu is partly removed" in result.stderr
        assert "pip uninstall -y onnxruntime-gpu && pip install onnxruntime-gpu" in result.stderr


def test_the_launchers_command_line(python):
    assert "-m uvicorn app:app" in python("-m whereon uvicorn app:app").stderr
    assert "-m" not in python("-m whereon missing.py").stderr
    result = python.script(
        f"import onnxruntime; onnxruntime.InferenceSession({str(RELU)!r})", "-m whereon --verbose"
    )
    assert result.returncode == 0
    assert all(part in result.stderr for part in ("[I:onnxruntime", "fingerprint w2-"))


def test_a_report_prints_as_in_the_command_and_has_attributes():
    session = whereon.Session(MODELS / "linear.onnx")
    lines = dict(
        line.split(maxsplit=1) for line in str(session.report).splitlines() if line[0] != " "
    )
    assert (lines["numbers"], lines["threads"].split()[0]) == (
        f"fingerprint {session.report.fingerprint}",
        str(session.report.settings.intra_threads),
    )
    assert session.model.inputs[0].name == session.model.inputs[0]["name"] == "x"
    assert not hasattr(session.model.inputs[0], "nome")


def test_a_dropped_session_gives_its_memory_back(python):
    script = f"""
        import whereon
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        whereon.Session({str(RELU)!r})
        before = resident()
        for _ in range(3):
            whereon.Session({str(MINILM)!r}, policy="low_memory")
        print((resident() - before) // 10**6)"""
    assert int(python.output(script)) < 45  # half the model

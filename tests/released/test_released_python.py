"""Programs written against the Python package of commit ae52113 still work."""

import importlib
import json
import runpy
import sys
from inspect import Parameter, isfunction, signature
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from command_names import SETTING_FLAGS
from harness import MODELS, Command
from python_names import BASES, ERRORS, Package, Ray

pytestmark = pytest.mark.suite("default")


@pytest.fixture
def package():
    if importlib.util.find_spec("whereon") is None:
        pytest.skip("the Python package is not built")
    return importlib.import_module("whereon")


def members(stubs):
    named = vars(stubs).items()
    return {name: stub for name, stub in named if name == "__init__" or name[0] != "_"}


def check_signature(stub, actual, where):
    """Every call that the stub allows is still allowed, and has the same defaults."""
    now = signature(actual).parameters
    released = signature(stub).parameters
    for position, (name, old) in enumerate(released.items()):
        if old.kind == Parameter.VAR_KEYWORD:
            assert any(new.kind == old.kind for new in now.values()), f"{where}(**{name})"
            continue
        assert name in now, f"{where}({name})"
        assert now[name].kind in (old.kind, Parameter.POSITIONAL_OR_KEYWORD), f"{where}({name})"
        if old.kind == Parameter.POSITIONAL_OR_KEYWORD:
            assert list(now).index(name) == position, f"{where}({name})"
        if old.default is not Parameter.empty:
            assert now[name].default == old.default, f"{where}({name})"
    for name, new in now.items():
        gathers = new.kind in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)
        assert name in released or gathers or new.default is not Parameter.empty, f"{where}({name})"


def check_members(stubs, actual, where):
    for name, stub in members(stubs).items():
        member = getattr(actual, name)
        if isfunction(stub):
            check_signature(stub, member, f"{where}.{name}")
        elif isinstance(stub, property):
            assert not callable(member), f"{where}.{name}"
        else:
            check_members(stub, member, f"{where}.{name}")


def test_the_package(package):
    assert {*members(Package), *ERRORS} - set(package.__all__) == set()
    assert isinstance(package.__version__, str)
    check_members(Package, package, "whereon")


def test_ray(package, monkeypatch):
    for name in ("ray", "ray.util.scheduling_strategies"):  # importing Ray takes seconds
        monkeypatch.setitem(sys.modules, name, Mock())
    module = SimpleNamespace(**runpy.run_module(f"{package.__name__}.ray"))
    assert set(members(Ray)) - set(module.__all__) == set()
    check_members(Ray, module, "whereon.ray")


def test_errors_and_base_classes(package):
    import onnxruntime

    for name, (code, exit_status, base) in ERRORS.items():
        error = getattr(package, name)("what", ["why"], ["how"])
        assert isinstance(error, package.Error), name
        assert isinstance(error, base), name
        assert (error.code, error.exit_status) == (code, exit_status)
        assert (error.message, error.causes, error.hints) == ("what", ["why"], ["how"])
    for name, base in BASES.items():
        assert issubclass(getattr(package, name), getattr(package, base))
    assert issubclass(package.InferenceSession, onnxruntime.InferenceSession)


def test_what_has_no_signature(package):
    session, x = package.Session(MODELS / "relu.onnx"), {"x": [1.0]}
    assert list(session.run(x)) == list(session.run(x, ["y"])) == ["y"]
    assert list(session.run(inputs=x, outputs=None, time_limit=None, cancellation=None)) == ["y"]
    cancellation = package.Cancellation()
    cancellation.cancel()
    with pytest.raises(package.CancelledError):
        session.run(x, time_limit=60, cancellation=cancellation)
    assert session.report["backend"] == session.report.backend == "ort"


@pytest.mark.usefixtures("package")
def test_the_launchers_flags(tmp_path):
    python = Command(Path(sys.executable), tmp_path)
    (tmp_path / "app.py").write_text("import sys; print(sys.argv[1:])")
    (tmp_path / "empty.toml").touch()
    for flags in (f"{SETTING_FLAGS} --report r.json -m app --port", "--cache=off -- app.py --port"):
        result = python("-m whereon", flags)
        assert (result.returncode, result.stdout) == (0, "['--port']\n"), result.stderr
    assert json.loads((tmp_path / "r.json").read_text()) == []
    for flag in ("-h", "--help"):
        assert python("-m whereon", flag).returncode == 0

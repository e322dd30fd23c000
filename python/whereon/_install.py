"""Replaces onnxruntime's InferenceSession with whereon's, here and in worker processes."""

import json
import logging
import os
import sys
from types import ModuleType
from typing import Any

from . import _core, _installed, _places
from ._api import settings_json
from ._imports import after_onnxruntime

VARIABLE = "_WHEREON_INSTALLED"  # src/settings/layers.hpp names it too


def _replace_session(package: ModuleType) -> None:
    if "InferenceSession" not in vars(package):
        vars(package)["__getattr__"] = _explain_absence
    elif "whereon._package" not in sys.modules or hasattr(
        sys.modules["whereon._package"], "native"
    ):
        from ._drop_in import replace_in_package  # else its import led here, and it does this

        replace_in_package()


def _explain_absence(name: str) -> Any:
    """For what is left of the package when one of two that shared its files is uninstalled."""
    folder = next(iter(vars(sys.modules["onnxruntime"]).get("__path__", ())), "its folder")
    lines = [f"module 'onnxruntime' has no attribute {name!r}"]
    for problem, command in _core.wheel_problems() or [
        (
            f"{folder} is not a whole onnxruntime package",
            "pip install --force-reinstall onnxruntime",
        )
    ]:
        lines += [f"  cause: {problem}", f"  hint: {command}"]
    if not name.startswith("_"):  # `from onnxruntime import X` drops the exception's words
        logging.getLogger("whereon").warning("%s", "\n".join(lines))
    raise AttributeError(lines[0])


def _follow(chosen: str) -> None:
    _installed.settings = chosen
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    after_onnxruntime(_replace_session)


def activate(chosen: str) -> None:
    os.environ[VARIABLE] = json.dumps(json.loads(chosen))  # in ASCII
    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    if _places.SITE not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([_places.SITE, *paths])
    _follow(chosen)


def follow_the_launcher() -> None:
    if VARIABLE in os.environ:
        _follow(os.environ[VARIABLE])


def install(**given: Any) -> None:
    """Replaces onnxruntime.InferenceSession. These settings override the application's.

    Call it before a module does `from onnxruntime import InferenceSession`.
    """
    activate(_core.settings_to_install(settings_json(given)))

"""Replaces onnxruntime's InferenceSession with whereon's, here and in worker processes."""

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from . import _core, _installed, _places
from ._api import settings_json

VARIABLE = "_WHEREON_INSTALLED"  # _site/sitecustomize.py reads it too


def _replace_session() -> None:
    from ._drop_in import InferenceSession

    vars(sys.modules["onnxruntime"])["InferenceSession"] = InferenceSession


class _AfterImport:
    """Waits for the application to import onnxruntime, which it may never do."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == "onnxruntime" else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_replace(module: ModuleType) -> None:
                execute(module)
                if "whereon._backend" not in sys.modules:  # else that import is what led here
                    _replace_session()

            vars(spec.loader)["exec_module"] = execute_and_replace
        return spec


def activate(chosen: str, reports_folder: str | None) -> None:
    _installed.settings, _installed.reports_folder = chosen, reports_folder
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ[VARIABLE] = json.dumps([chosen, reports_folder])
    site = os.path.join(_places.HOME, "_site")
    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    if site not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([site, *paths])
    if "onnxruntime" in sys.modules:
        _replace_session()
    elif _AfterImport not in sys.meta_path:
        sys.meta_path.insert(0, _AfterImport)


def checked(given: str) -> str:
    """Reads the config file now, so that workers need no file and mistakes show early."""
    chosen = _core.layered(given)
    _core.plan(_core.overlay('{"fallback": "lenient"}', chosen), None)
    return chosen


def install(**given: Any) -> None:
    """Replaces onnxruntime.InferenceSession. These settings override the application's.

    Call it before a module does `from onnxruntime import InferenceSession`.
    """
    activate(checked(settings_json(given)), _installed.reports_folder)

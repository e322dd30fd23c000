"""Python imports this as it starts under a launcher. It brings whereon in with onnxruntime.

Any Python on the machine may get it, so it is quick, and leaves alone one that needs neither.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def _found_by_others(name: str, *where: "Any") -> "Any":
    for finder in sys.meta_path:
        if finder is not _Finder and hasattr(finder, "find_spec"):
            spec = finder.find_spec(name, *where)
            if spec is not None:
                return spec
    return None


def _import_whereon() -> None:
    """This Python's own, or else the launcher's, if that was built for it."""
    import importlib.util

    home = os.environ.get("_WHEREON_PACKAGE")
    if not home or importlib.util.find_spec("whereon") is not None:
        importlib.import_module("whereon")
        return
    spec: Any = importlib.util.spec_from_file_location("whereon", os.path.join(home, "__init__.py"))
    sys.modules["whereon"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["whereon"])
    except ImportError:
        del sys.modules["whereon"]
        raise


def _do_without(error: ImportError) -> None:
    import json

    words = f"{sys.executable} cannot import whereon ({error}); install it there with pip"
    settings = json.loads(os.environ["_WHEREON_INSTALLED"])
    checks = {"expect_fingerprint", "expect_outputs"} & set(settings)
    if checks or settings.get("fallback") == "strict":
        raise ImportError(f"whereon cannot verify where onnxruntime runs: {words}") from error
    print(f"whereon: warning: onnxruntime runs without whereon: {words}", file=sys.stderr)


class _Loader:
    """A finder holds a lock that all imports need, so the work waits for the loader."""

    def __init__(self, own: "Any") -> None:
        self._own = own

    def __getattr__(self, name: str) -> object:
        return getattr(self._own, name)

    def create_module(self, spec: "Any") -> "Any":
        spec.loader = self._own
        try:
            _import_whereon()
        except ImportError as error:
            _do_without(error)
        else:
            sys.modules["whereon._imports"].notice(spec)
        return spec.loader and spec.loader.create_module(spec)

    def exec_module(self, module: "Any") -> None:
        self._own.exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name != "onnxruntime" or "whereon" in sys.modules:
            return None
        sys.meta_path.remove(_Finder)  # that of an outer launcher must not come back here
        try:
            spec: ModuleSpec | None = _found_by_others(name, path, target)
        finally:
            sys.meta_path.insert(0, _Finder)
        if spec is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]

# This file hides the environment's own, which must still run.
_own = _found_by_others("sitecustomize", None)
if _own is not None and _own.loader is not None:
    import importlib.util

    _own.loader.exec_module(importlib.util.module_from_spec(_own))

if "_WHEREON_INSTALLED" in os.environ:
    sys.meta_path.insert(0, _Finder)

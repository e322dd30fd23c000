"""Acts on the onnxruntime package once the application imports it, which it may never do."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import _core

_NAME = "onnxruntime"
_waiting: list[Callable[[ModuleType], None]] = []


def after_onnxruntime(action: Callable[[ModuleType], None]) -> None:
    """Calls `action` with the package: now, or as soon as it has been imported."""
    if (package := sys.modules.get(_NAME)) is not None:
        action(package)
        return
    _waiting.append(action)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _NAME:
            return None
        others = (each for each in sys.meta_path if each is not cls and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is not None:
            notice(spec)
        return spec


def notice(spec: ModuleSpec) -> None:
    """For the package's spec, before it is loaded."""
    spec.loader = _Loader(spec)  # type: ignore[assignment]


class _Loader:
    """Stands in for the package's own loader until the package is made."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._own = spec, spec.loader  # None for a folder without __init__.py

    def __getattr__(self, name: str) -> object:
        return getattr(self._own, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._own.create_module(spec) if self._own else None

    def exec_module(self, module: ModuleType) -> None:
        if (own := self._own) is not None:
            self._spec.loader = module.__loader__ = own
            # Up to 1.27 the runtime parses its operators' constants now, by the locale's rules.
            _core.with_decimal_point(lambda: own.exec_module(module))
        while _waiting:
            _waiting.pop(0)(module)

"""The values in a call on onnxruntime's session, for the core to look at."""

from typing import Any

from ._package import package

_WITH_FEEDS = ("run", "run_async", "run_with_ort_values")


def _arrays(names: Any, values: Any) -> dict[str, Any]:
    pairs = zip(names, values, strict=True)
    return {name: v.numpy() if isinstance(v, package.OrtValue) else v for name, v in pairs}


def inputs_of(method: str, arguments: Any) -> dict[str, Any] | None:
    return _arrays(arguments[1], arguments[1].values()) if method in _WITH_FEEDS else None


def outputs_of(session: Any, method: str, arguments: Any, result: Any) -> dict[str, Any] | None:
    if method not in _WITH_FEEDS or result is None:
        return None
    return _arrays(arguments[0] or [each.name for each in session.get_outputs()], result)

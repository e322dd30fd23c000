"""A span for each load and run, through the OpenTelemetry API. Needs whereon[opentelemetry]."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

from opentelemetry import trace

from . import _core
from ._api import Session

__all__ = ["instrument", "uninstrument"]

_originals: dict[tuple[type, str], Any] = {}
"""None for a method that the class had only inherited."""


def _traced(method: Callable[..., Any], name: str, tracer: trace.Tracer) -> Callable[..., Any]:
    @functools.wraps(method)
    def traced(session: Any, *arguments: Any, **keywords: Any) -> Any:
        with tracer.start_as_current_span(name) as span:
            try:
                return method(session, *arguments, **keywords)
            except Exception as error:
                kind = type(error)
                qualified = f"{kind.__module__}.{kind.__qualname__}"
                span.set_attribute("error.type", qualified.removeprefix("builtins."))
                raise
            finally:  # the run may have moved the session
                meter: _core.Meter | None = vars(session).get("_whereon_meter")
                if meter is not None and span.is_recording():
                    span.set_attributes({f"whereon.{key}": v for key, v in meter.labels() if v})

    return traced


def instrument(tracer_provider: trace.TracerProvider | None = None) -> None:
    """From now on all sessions, drop-ins too, make the spans whereon.load and whereon.run."""
    uninstrument()
    tracer = trace.get_tracer("whereon", _core.version, tracer_provider)
    targets: list[tuple[type, str, list[str]]] = [(Session, "_open", ["run", "run_into"])]
    if importlib.util.find_spec("onnxruntime") is not None:
        from ._drop_in import InferenceSession

        runs = ["run", "run_with_ort_values", "run_with_iobinding"]
        targets.append((InferenceSession, "_whereon_open", runs))
    for kind, load, runs in targets:
        for method in (load, *runs):
            _originals[kind, method] = vars(kind).get(method)
            name = "whereon.load" if method == load else "whereon.run"
            setattr(kind, method, _traced(getattr(kind, method), name, tracer))


def uninstrument() -> None:
    """Ends that, and its cost."""
    while _originals:
        (kind, method), original = _originals.popitem()
        if original is None:
            delattr(kind, method)
        else:
            setattr(kind, method, original)

"""Runs an ONNX model on the best hardware that really works, and proves where it ran."""

from typing import TYPE_CHECKING, Any

from . import _core, _imports, _install, _options, _places
from ._api import Session, info, inspect, plan
from ._core import Cancellation, DeviceTensor
from ._errors import (
    CancelledError,
    ConfigError,
    Error,
    InferenceError,
    InputError,
    MismatchError,
    ModelError,
    OutputError,
    UnavailableError,
)
from ._install import install
from ._live import sessions
from ._records import Record, Report
from ._tools import (
    Benchmark,
    bench,
    clear_cache,
    derive,
    doctor,
    list_cache,
    profile,
    stored_profile,
    tune,
    verify,
    warm_cache,
)

if TYPE_CHECKING:
    from ._drop_in import InferenceSession

__version__ = _core.version
__all__ = [
    "Benchmark",
    "Cancellation",
    "CancelledError",
    "ConfigError",
    "DeviceTensor",
    "Error",
    "InferenceError",
    "InferenceSession",
    "InputError",
    "MismatchError",
    "ModelError",
    "OutputError",
    "Record",
    "Report",
    "Session",
    "UnavailableError",
    "bench",
    "clear_cache",
    "derive",
    "doctor",
    "info",
    "inspect",
    "install",
    "list_cache",
    "plan",
    "profile",
    "sessions",
    "stored_profile",
    "tune",
    "verify",
    "warm_cache",
]

_core.set_package_folders(_places.package_folders())
_imports.after_onnxruntime(_options.watch)
_install.follow_the_launcher()


def __getattr__(name: str) -> Any:
    if name == "InferenceSession":  # only this needs the onnxruntime package
        from ._drop_in import InferenceSession

        return InferenceSession
    raise AttributeError(f"module 'whereon' has no attribute {name!r}")

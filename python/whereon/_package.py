"""The installed onnxruntime package, and what it takes to copy and pickle its SessionOptions."""

import contextlib
import logging
import os
import threading
from collections.abc import Iterator
from typing import Any

from . import _core, _options

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from onnxruntime.capi import onnxruntime_inference_collection, onnxruntime_pybind11_state

onnxruntime.disable_telemetry_events()

package: Any = onnxruntime
native: Any = onnxruntime_pybind11_state
PlainSession: Any = onnxruntime_inference_collection.InferenceSession

RUNTIME_ERRORS: tuple[type[Exception], ...] = (
    RuntimeError,
    *(e for e in vars(native).values() if isinstance(e, type) and issubclass(e, Exception)),
)
LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "layout": "ORT_ENABLE_LAYOUT",
    "all": "ORT_ENABLE_ALL",
}
# The package registers providers only as it makes a session.
SMALL_MODEL = _core.one_node_model("Relu", 13)
_callers_options = threading.RLock()


class WithoutFallback(PlainSession):  # type: ignore[misc]
    """As under `enable_fallback=0`, which older versions ignore."""

    def _create_inference_session(self, *arguments: Any) -> None:
        self.disable_fallback()
        super()._create_inference_session(*arguments)


def entry_of(options: Any, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def has_own_threads(options: Any) -> bool:
    """False where the application has asked for the process's shared pool."""
    return bool(getattr(options, "use_per_session_threads", True))


@contextlib.contextmanager
def changed(options: Any, attributes: dict[str, Any]) -> Iterator[None]:
    """Temporarily sets attributes of the caller's options."""
    with _callers_options:
        before = {name: getattr(options, name) for name in attributes}
        try:
            for name, value in attributes.items():
                setattr(options, name, value)
            yield
        finally:
            for name, value in before.items():
                setattr(options, name, value)


def copy_of(options: Any) -> Any:
    """SessionOptions cannot be copied or read in full, but a session copies them."""
    if options is None:
        return package.SessionOptions()
    quiet = {
        "enable_profiling": False,
        "intra_op_num_threads": int(has_own_threads(options)),
        "execution_mode": package.ExecutionMode.ORT_SEQUENTIAL,
        "log_severity_level": 3,
    }
    from_model = os.environ.get("ORT_LOAD_CONFIG_FROM_MODEL") == "1"
    with _callers_options:
        with changed(options, quiet):
            copy = native.InferenceSession(options, SMALL_MODEL, False, from_model).session_options
        for name in quiet:
            setattr(copy, name, getattr(options, name))
    for arguments in _options.notes_on(options).arguments_of(_options.CUSTOM_OPS):
        copy.register_custom_ops_library(*arguments)  # which a session does not copy
    _options.attach(copy, _options.notes_on(options).copy())
    return copy


class _PickledValue:
    def __init__(self, value: Any) -> None:
        self._array = value.numpy()

    def __reduce__(self) -> Any:
        return _value_from, (self._array,)


def _value_from(array: Any) -> Any:
    return package.OrtValue.ortvalue_from_numpy(array)


def _picklable(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return [_picklable(each) for each in argument]
    return _PickledValue(argument) if isinstance(argument, package.OrtValue) else argument


class PickledOptions:
    """Unpickles as SessionOptions like the given ones."""

    def __init__(self, options: Any) -> None:
        self.original = options

    def __reduce__(self) -> Any:
        notes = _options.notes_on(self.original)
        if not notes.is_complete:
            logging.getLogger("whereon").warning(
                "the pickle lacks what was added to the SessionOptions before `import whereon`"
            )
        members = vars(package.SessionOptions).items()
        names = [name for name, member in members if isinstance(member, property)]
        attributes = {name: getattr(self.original, name) for name in names}
        return _options_from, (attributes, _picklable(notes.calls))


def _options_from(attributes: dict[str, Any], calls: list[Any]) -> Any:
    options = package.SessionOptions()
    for name, value in attributes.items():
        setattr(options, name, value)
    for name, arguments in calls:
        getattr(options, name)(*arguments)
    return options

"""Carries out the core's calls on the installed onnxruntime. It decides nothing.

src/backends/ort/hosted.hpp describes the JSON that goes back and forth.
"""

import contextlib
import json
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any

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
# y = Relu(x) on one float: the package registers providers only as it makes a session.
_SMALL_MODEL = (
    b'\x08\x08:3\n\x0c\n\x01x\x12\x01y"\x04Relu\x12\x01gZ\x0f\n\x01x\x12\n\n\x08\x08\x01\x12\x04\n\x02\x08\x01'
    b"b\x0f\n\x01y\x12\n\n\x08\x08\x01\x12\x04\n\x02\x08\x01B\x02\x10\r"
)
_devices: list[Any] = [None]
_callers_options = threading.RLock()


class Refusal(Exception):
    def __init__(self, error: Exception) -> None:
        self.words = " ".join(str(error).split())
        cancelled = "terminate flag" in self.words
        self.blames_input = cancelled or isinstance(error, native.InvalidArgument)


def description() -> str:
    return json.dumps(
        {
            "path": native.__file__,
            "version": onnxruntime.__version__,
            "build_info": onnxruntime.get_build_info(),
            "providers": onnxruntime.get_available_providers(),
        }
    )


def register_plugin(name: str, library: str) -> str:
    try:
        onnxruntime.register_execution_provider_library(name, library)
    except RUNTIME_ERRORS as error:
        raise Refusal(error) from error
    added = []
    for device in onnxruntime.get_ep_devices():
        if device.ep_metadata.get("library_path") != library:
            continue
        hardware = device.device
        added.append(
            {
                "id": len(_devices),
                "provider": device.ep_name,
                "kind": hardware.type.name.lower(),
                "vendor": hardware.vendor,
                "vendor_id": hardware.vendor_id,
                "device_id": hardware.device_id,
                "metadata": device.ep_metadata | hardware.metadata,
            }
        )
        _devices.append(device)
    return json.dumps(added)


def entry_of(options: Any, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


@contextlib.contextmanager
def _changed(options: Any, attributes: dict[str, Any]) -> Iterator[None]:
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


def _copy_of(options: Any) -> Any:
    """SessionOptions cannot be copied or read in full, but a session copies them."""
    if options is None:
        return onnxruntime.SessionOptions()
    with _changed(options, {"enable_profiling": False, "intra_op_num_threads": 1}):
        copy = native.InferenceSession(options, _SMALL_MODEL, False, False).session_options
    copy.enable_profiling = options.enable_profiling
    copy.intra_op_num_threads = options.intra_op_num_threads
    return copy


def _attributes(request: dict[str, Any]) -> dict[str, Any]:
    settings = request["settings"]
    level = settings["opt_level"]
    wanted = {
        "intra_op_num_threads": settings["intra_threads"],
        "inter_op_num_threads": settings["inter_threads"],
        "enable_cpu_mem_arena": settings["cpu_arena"],
        "graph_optimization_level": level
        and getattr(onnxruntime.GraphOptimizationLevel, LEVELS[level]),
    }
    if request["sequential"]:
        wanted["enable_mem_pattern"] = False
        wanted["execution_mode"] = onnxruntime.ExecutionMode.ORT_SEQUENTIAL
    return {name: value for name, value in wanted.items() if value is not None}


class Loader:
    """Makes the sessions of one InferenceSession, leaving the caller's options as they were."""

    def __init__(self, model: bytes | None, options: Any, keywords: dict[str, Any]) -> None:
        self._bytes = model
        self._options = options
        self._keywords = keywords | {"enable_fallback": 0}
        self.latest: weakref.ref[Any] | None = None

    def __call__(self, request_text: str) -> tuple[Any, str]:
        request = json.loads(request_text)
        try:
            session, entries = self._load(request)
        except RUNTIME_ERRORS as error:
            raise Refusal(error) from error
        session.disable_fallback()
        session.whereon_run_entries = request["run_entries"]
        session.whereon_turn = (
            threading.Lock() if request["sequential"] else contextlib.nullcontext()
        )
        assignments = None
        if "session.record_ep_graph_assignment_info" in entries:
            groups = session.get_provider_graph_assignment_info()
            assignments = [(g.ep_name, [node.op_type for node in g.get_nodes()]) for g in groups]
        self.latest = weakref.ref(session)
        facts = {
            "providers": session.get_providers(),
            "entries": entries,
            "assignments": assignments,
        }
        return session, json.dumps(facts)

    def _load(self, request: dict[str, Any]) -> tuple[Any, dict[str, str]]:
        is_probe = request["model"] is None
        model = _SMALL_MODEL if is_probe else self._bytes or request["model"]
        if isinstance(request["model"], list):
            model = bytes(request["model"])
        options = _copy_of(None if is_probe else self._options)
        for name, value in _attributes(request).items():
            setattr(options, name, value)
        entries: dict[str, str] = request["entries"]
        for key, value in entries.items():
            if entry_of(options, key) != value:
                options.add_session_config_entry(key, value)

        chain = request["providers"]
        providers = None
        if any(provider["device"] for provider in chain):  # the package takes one way or the other
            for provider in chain:
                if provider["device"]:
                    options.add_provider_for_devices(
                        [_devices[provider["device"]]], provider["options"]
                    )
                else:
                    options.add_provider(provider["name"], provider["options"])
        else:
            providers = [(provider["name"], provider["options"]) for provider in chain]
            if "session.disable_cpu_ep_fallback" not in entries:
                providers.append(("CPUExecutionProvider", {}))
        try:
            return PlainSession(model, options, providers, **self._keywords), entries
        except native.Fail as error:
            unknown_operator = "is not a registered function/op" in str(error)
            if not (
                unknown_operator and self._options and providers and len(providers) > len(chain)
            ):
                raise
        # The copy lacks custom operators. The caller's own options have them, but could not be rid
        # of an entry again, so they get none.
        with _changed(self._options, _attributes(request)):
            kept = {key: value for key in entries if (value := entry_of(self._options, key))}
            return PlainSession(model, self._options, providers, **self._keywords), kept

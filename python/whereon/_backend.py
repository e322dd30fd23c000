"""Carries out the core's calls on the installed onnxruntime. It decides nothing.

src/backends/ort/hosted.hpp describes the JSON that goes back and forth.
"""

import contextlib
import functools
import json
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from . import _core, _options
from ._outline import Outline
from ._package import (
    LEVELS,
    RUNTIME_ERRORS,
    SMALL_MODEL,
    WithoutFallback,
    changed,
    copy_of,
    entry_of,
    has_own_threads,
    native,
    package,
)

_devices: list[Any] = [None]
_one_at_a_time = threading.Lock()
NO_RUN = "io_binding"
"""The method of a call that only takes the session to onnxruntime."""


class Refusal(Exception):
    """What the core needs to know of an exception from onnxruntime."""

    def __init__(
        self, error: BaseException, is_final: bool = False, loaded: "Loaded | None" = None
    ) -> None:
        self.error, self.loaded = error, loaded
        self.words = " ".join(str(error).split())
        self.is_cancelled = isinstance(error, KeyboardInterrupt) or "terminate flag" in self.words
        self.blames_input = isinstance(error, native.InvalidArgument | ValueError | TypeError)
        self.is_final = is_final or not isinstance(error, RUNTIME_ERRORS)


def _has_misread_constants() -> bool:
    """Up to 1.27, a runtime that starts under a decimal comma reads HardSwish's 0.5 as 0."""
    if tuple(map(int, package.__version__.split(".")[:2])) > (1, 27):
        return False
    options = package.SessionOptions()
    options.intra_op_num_threads = 1
    model = _core.one_node_model("HardSwish", 14)
    try:
        session = WithoutFallback(model, options, ["CPUExecutionProvider"])
    except RUNTIME_ERRORS:  # the process has a shared pool of threads, or none to spare
        return False
    return bool(session.run(None, {"x": [3.0]})[0][0] != 3)


@functools.cache
def description() -> str:
    return json.dumps(
        {
            "path": native.__file__,
            "version": package.__version__,
            "build_info": package.get_build_info(),
            "providers": package.get_available_providers(),
            "misread_constants": _has_misread_constants(),
        }
    )


def register_plugin(name: str, library: str) -> None:
    try:
        package.register_execution_provider_library(name, library)
    except RUNTIME_ERRORS as error:
        raise Refusal(error) from error


def devices() -> str:
    found = []
    for device in package.get_ep_devices():
        if device not in _devices:  # the package keeps one object for each while that lives
            _devices.append(device)
        hardware = device.device
        found.append(
            {
                "id": _devices.index(device),
                "provider": device.ep_name,
                "kind": hardware.type.name.lower(),
                "vendor": hardware.vendor,
                "vendor_id": hardware.vendor_id,
                "device_id": hardware.device_id,
                "metadata": device.ep_options | device.ep_metadata | hardware.metadata,
            }
        )
    return json.dumps(found)


def plugins_of(name: str) -> set[str]:
    """The libraries that are registered for this provider."""
    if name == "CPUExecutionProvider" or not hasattr(package, "get_ep_devices"):
        return set()
    devices = (each for each in package.get_ep_devices() if each.ep_name == name)
    return {each.ep_metadata.get("library_path") for each in devices} - {None}


class Loaded:
    """One of onnxruntime's sessions, and what each run on it must observe."""

    def __init__(
        self,
        session: Any,
        request: dict[str, Any],
        entries: dict[str, str],
        inherited: list["Loaded"],
    ) -> None:
        self.session = session
        self._inherited = inherited
        self._run_entries: dict[str, str] = request["run_entries"]
        self._turn = _one_at_a_time if request["sequential"] else contextlib.nullcontext()
        self._zeroes_denormals = entries.get("session.set_denormal_as_zero") == "1"
        self._needs_nothing = not (
            self._run_entries or request["sequential"] or self._zeroes_denormals
        )
        self.stoppable = self._run_options()
        """For the main thread's runs, which Ctrl-C ends."""

    def _run_options(self) -> Any:
        options = package.RunOptions()
        for key, value in self._run_entries.items():
            options.add_run_config_entry(key, value)
        return options

    def call(self, method: str, arguments: Sequence[Any], run_options: Any) -> Any:
        if self._needs_nothing and method == "run":
            return self.session.run(arguments[0], arguments[1], run_options)
        if run_options is None and self._run_entries:
            run_options = self._run_options()
        if method == "run_with_ortvaluevector":
            run = functools.partial(self.session.run_with_ortvaluevector, run_options, *arguments)
        elif method == "run_with_iobinding":
            run = functools.partial(
                self._bound_to(*arguments).run_with_iobinding, *arguments, run_options
            )
        elif method == NO_RUN:
            return None
        else:
            run = functools.partial(getattr(self.session, method), *arguments, run_options)
        with self._turn:
            return _core.with_denormals_as_zero(run) if self._zeroes_denormals else run()

    def _bound_to(self, binding: Any) -> Any:
        """A binding from before a fork belongs to the parent's session."""
        sessions = (each.session for each in self._inherited)
        own = getattr(binding, "_session", None)
        return next((each for each in sessions if each._sess is own), self.session)

    def compute(self, names: list[str], feeds: dict[str, Any]) -> dict[str, Any]:
        """A run of the core's own."""
        try:
            return dict(zip(names, self.call("run", (names, feeds), None), strict=True))
        except RUNTIME_ERRORS as error:
            raise Refusal(error, loaded=self) from error


def _attributes(request: dict[str, Any], options: Any) -> dict[str, Any]:
    settings = request["settings"]
    level = "none" if request["is_optimised"] else settings["opt_level"]
    wanted = {
        "enable_cpu_mem_arena": settings["cpu_arena"],
        "enable_mem_pattern": settings["memory_pattern"],
        "graph_optimization_level": level
        and getattr(package.GraphOptimizationLevel, LEVELS[level]),
    }
    if path := request["save_optimised"]:  # it would warn that the copy is for this machine alone
        wanted |= {"optimized_model_filepath": path, "log_severity_level": 3}
    if has_own_threads(options):
        wanted["intra_op_num_threads"] = settings["intra_threads"]
        wanted["inter_op_num_threads"] = settings["inter_threads"]
    if settings["parallel"] is not None:
        mode = "ORT_PARALLEL" if settings["parallel"] else "ORT_SEQUENTIAL"
        wanted["execution_mode"] = getattr(package.ExecutionMode, mode)
    return {name: value for name, value in wanted.items() if value is not None}


def _facts(session: Any, entries: dict[str, str]) -> str:
    options = session.get_session_options()
    assignments = None
    records = entry_of(options, "session.record_ep_graph_assignment_info") == "1"
    if records and hasattr(session, "get_provider_graph_assignment_info"):  # from 1.24
        groups = session.get_provider_graph_assignment_info()
        assignments = [(g.ep_name, [node.op_type for node in g.get_nodes()]) for g in groups]
    return json.dumps(
        {
            "providers": session.get_providers(),
            "entries": entries,
            "assignments": assignments,
            "own_threads": has_own_threads(options),
            "parallel": options.execution_mode != package.ExecutionMode.ORT_SEQUENTIAL,
            "overridable": len(session.get_overridable_initializers()),
        }
    )


class Loader:
    """Makes the sessions of one InferenceSession, leaving the caller's options as they were.

    `bystanders` are providers that take no standard nodes, and go along with every session.
    """

    def __init__(
        self, model: bytes | None, options: Any, keywords: dict[str, Any], bystanders: list[Any]
    ) -> None:
        self._bytes = model
        self._callers_options = options
        self._keywords = keywords
        self._bystanders = bystanders
        self.options = None if options is None else copy_of(options)
        """The caller's options as they are now, for they may be changed and used again."""
        self.description = _options.description(self.options, keywords.get("disabled_optimizers"))
        self._made: weakref.WeakKeyDictionary[Loaded, int] = weakref.WeakKeyDictionary()
        """With the process that each was made in."""
        self.failure_on_cpu: Exception | None = None
        self.outline: Outline | None = None

    def make_outline(self, path: bytes) -> bool:
        """Before another backend loads the model, so that both never hold its weights."""
        with contextlib.suppress(*RUNTIME_ERRORS):  # the session then goes to onnxruntime
            self.outline = self.outline or Outline(self._bytes or os.fsdecode(path), self.options)
        return self.outline is not None

    def __call__(self, request_text: str, view: memoryview) -> tuple[Loaded, str]:
        request = json.loads(request_text)
        try:
            session, entries = self._load(request, view)
        except RUNTIME_ERRORS as error:
            if not request["providers"]:
                self.failure_on_cpu = error.with_traceback(None)
            raise Refusal(error) from error
        inherited = [each for each, pid in self._made.items() if pid != os.getpid()]
        loaded = Loaded(session, request, entries, inherited)
        self._made[loaded] = os.getpid()
        return loaded, _facts(session, entries)

    def _options_for(self, request: dict[str, Any]) -> Any:
        options = copy_of(None if request["model"] is None else self.options)
        if not has_own_threads(self.options):
            options.use_per_session_threads = False
        for name, value in _attributes(request, options).items():
            setattr(options, name, value)
        for key, value in request["entries"].items():
            if entry_of(options, key) != value:
                options.add_session_config_entry(key, value)
        for library in request["custom_ops"]:
            options.register_custom_ops_library(library)
        return options

    def _providers_for(self, request: dict[str, Any], options: Any) -> list[Any] | None:
        """The package takes providers either as a list or on the options."""
        chain = request["providers"]
        if not any(provider["device"] for provider in chain):
            has_cpu = "session.disable_cpu_ep_fallback" not in request["entries"]
            listed = [(provider["name"], provider["options"]) for provider in chain]
            return listed + self._bystanders + [("CPUExecutionProvider", {})] * has_cpu
        for provider in chain:
            if provider["device"]:
                options.add_provider_for_devices(
                    [_devices[provider["device"]]], provider["options"]
                )
            else:
                options.add_provider(provider["name"], provider["options"])
        return None

    def _load(self, request: dict[str, Any], view: memoryview) -> tuple[Any, dict[str, str]]:
        source, entries = request["model"], request["entries"]
        model = (
            bytes(view)
            if source is False
            else {None: SMALL_MODEL, True: self._bytes}.get(source, source)
        )
        options = self._options_for(request)
        notes = _options.notes_on(options).copy()
        providers = self._providers_for(request, options)
        try:
            session = WithoutFallback(model, options, providers, **self._keywords)
        except native.Fail as error:
            may_be_custom = not notes.is_complete and "is not a registered function/op" in str(
                error
            )
            if not (
                may_be_custom and providers and "session.disable_cpu_ep_fallback" not in entries
            ):
                raise
            return self._load_with_callers_options(model, request, providers)
        used = session.get_session_options()
        notes.calls = [call for call in notes.calls if not call[0].startswith("add_external_")]
        _options.attach(used, notes)  # the session has used its external initializers up
        if request["is_optimised"]:  # the level at which it was optimised
            level = LEVELS[request["settings"]["opt_level"] or "all"]
            used.graph_optimization_level = getattr(package.GraphOptimizationLevel, level)
        return session, entries

    def _load_with_callers_options(
        self, model: Any, request: dict[str, Any], providers: list[Any]
    ) -> tuple[Any, dict[str, str]]:
        """They alone have the custom operators. They could not be rid of an entry, so get none."""
        options = self._callers_options
        with changed(options, _attributes(request, options)):
            kept = {key: value for key in request["entries"] if (value := entry_of(options, key))}
            return WithoutFallback(model, options, providers, **self._keywords), kept

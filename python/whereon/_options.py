"""Notes what an application does to onnxruntime's SessionOptions, which cannot be read back.

Some of it changes a model's numbers, so the fingerprint must cover it.
"""

import functools
import json
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from . import _core

ENTRY = "add_session_config_entry"
CUSTOM_OPS = "register_custom_ops_library"
_READERS = ("get_", "has_")
_NEUTRAL = (ENTRY, CUSTOM_OPS, "set_load_cancellation_flag")
_MADE_EARLIER = "the SessionOptions were made before `import whereon`"
_TOPICS = {
    "add_initializer": "initializers",
    "add_external_initializers": "initializers",
    "add_external_initializers_from_files_in_memory": "initializers",
    "add_free_dimension_override_by_name": "free_dimensions",
    "add_free_dimension_override_by_denotation": "free_dimensions",
}


@dataclass
class Notes:
    """The methods that were called on one SessionOptions, with their arguments."""

    calls: list[tuple[str, tuple[Any, ...]]] = field(default_factory=list)
    is_complete: bool = False

    def copy(self) -> "Notes":
        return Notes(list(self.calls), self.is_complete)

    def arguments_of(self, method: str) -> list[tuple[Any, ...]]:
        return [arguments for name, arguments in self.calls if name == method]


_notes: weakref.WeakKeyDictionary[Any, Notes] = weakref.WeakKeyDictionary()


def notes_on(options: Any) -> Notes:
    return Notes(is_complete=True) if options is None else _notes.setdefault(options, Notes())


def attach(copy: Any, notes: Notes) -> None:
    """For options that the runtime has copied from those that `notes` are of."""
    _notes[copy] = notes


def _noting(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(options: Any, *arguments: Any, **keywords: Any) -> Any:
        result = method(options, *arguments, **keywords)
        if name == "__init__":
            _notes[options] = Notes(is_complete=True)
        else:
            notes_on(options).calls.append((name, (*arguments, *keywords.values())))
        return result

    return call


def watch(package: ModuleType) -> None:
    """From now on, notes the calls on the package's SessionOptions."""
    kind = vars(package).get("SessionOptions")
    if not isinstance(kind, type):
        return
    for name, member in list(vars(kind).items()):
        if callable(member) and (name == "__init__" or not name.startswith(("_", *_READERS))):
            setattr(kind, name, _noting(name, getattr(kind, name)))


def _text_of(argument: Any) -> str:
    if isinstance(argument, str | int):
        return repr(argument)
    if isinstance(argument, list | tuple):
        return " ".join(map(_text_of, argument))
    if hasattr(argument, "is_tensor"):  # an OrtValue
        array = argument.numpy()
        return f"{array.dtype.str}{array.shape}{_core.digest(array.tobytes())}"
    return _core.digest(bytes(argument))


def _observes_the_load(options: Any) -> bool:
    keys = {key for key, _ in notes_on(options).arguments_of(ENTRY)}
    return options is not None and bool(
        options.enable_profiling
        or options.optimized_model_filepath
        or keys & {"session.record_ep_graph_assignment_info", "ep.context_enable"}
    )


def why_onnxruntime(options: Any) -> str | None:
    """Why no other backend can do what these options ask."""
    notes = notes_on(options)
    if not notes.is_complete:
        return _MADE_EARLIER
    for name, _ in notes.calls:
        if name not in _NEUTRAL and _TOPICS.get(name) != "free_dimensions":
            return f"only onnxruntime follows SessionOptions.{name}"
    if _observes_the_load(options):
        return "the SessionOptions ask onnxruntime for a profile or for its optimised graph"
    return None


def description(options: Any, disabled_optimizers: Any) -> str:
    """What src/backends/ort/hosted.hpp calls the description of `HostedOptions`."""
    notes = notes_on(options)
    unseen = [] if notes.is_complete else [_MADE_EARLIER]
    texts: dict[str, list[str]] = {}
    for name, arguments in notes.calls:
        try:
            if name not in _NEUTRAL:
                texts.setdefault(_TOPICS[name], []).append(f"{name} {_text_of(arguments)}")
        except (KeyError, RuntimeError, TypeError):
            unseen.append(f"whereon cannot see what was given to SessionOptions.{name}")
    influences = {
        key: _core.digest("\n".join(sorted(each)).encode()) for key, each in texts.items()
    }
    if disabled_optimizers:
        influences["disabled_optimizers"] = ",".join(sorted(set(map(str, disabled_optimizers))))
    if options is not None and options.use_deterministic_compute:
        influences["deterministic_compute"] = "1"
    return json.dumps(
        {
            "influences": influences,
            "unseen": unseen,
            "need_the_original": bool(influences or _observes_the_load(options)),
            "custom_ops": [str(path) for (path,) in notes.arguments_of(CUSTOM_OPS)],
        }
    )

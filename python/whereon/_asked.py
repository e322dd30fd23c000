"""What an application asks of onnxruntime, as whereon's settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _core, _installed, _options
from ._api import settings_json
from ._core import NotForWhereon
from ._package import LEVELS, entry_of, package

Providers = list[tuple[str, dict[str, Any]]]

_NO_CPU = "session.disable_cpu_ep_fallback"
# These are looked for even where whereon has not seen them being set.
_KEYS = (
    "session.intra_op.allow_spinning",
    "session.inter_op.allow_spinning",
    "session.force_spinning_stop",
    "session.intra_op.spin_duration_us",
    "session.set_denormal_as_zero",
    "session.model_external_initializers_file_folder_path",
    _NO_CPU,
)


@dataclass
class Layers:
    """The settings of one session as JSON, for the core to put in order."""

    given: str = "{}"
    own: str = "{}"
    """What `settings_of` makes of the application's arguments."""
    forbids_the_cpu: bool = False
    needs_onnxruntime: str | None = None
    installed: str | None = field(default_factory=lambda: _installed.settings)


def pairs_of(providers: Any, provider_options: Any) -> Providers:
    """Each provider's name and options."""
    if not providers:
        return []
    try:
        if not isinstance(providers, Sequence) or isinstance(providers, str):
            providers = list(providers)
        pairs: list[Any] = [(each, {}) if isinstance(each, str) else each for each in providers]
        if provider_options:
            pairs = [
                (name, given) for (name, _), given in zip(pairs, provider_options, strict=True)
            ]
        return [
            (name, {str(k): v if isinstance(v, int | float) else str(v) for k, v in given.items()})
            for name, given in pairs
        ]
    except (AttributeError, TypeError, ValueError) as error:
        raise NotForWhereon("its providers are malformed") from error


def unknown_among(providers: Providers) -> list[str]:
    known = {"cpu", *_core.accelerator_names()}
    spelled = {*package.get_all_providers(), *package.get_available_providers()}
    return [
        name
        for name, _ in providers
        if name not in spelled and _core.canonical_name(name).partition(":")[0] not in known
    ]


def forbids_the_cpu(options: Any) -> bool:
    return options is not None and entry_of(options, _NO_CPU) == "1"


def settings_of(options: Any, providers: Providers, plugins: list[str]) -> str:
    settings: dict[str, Any] = {"plugins": plugins, "providers": providers}
    if options is not None:
        level = options.graph_optimization_level.name
        noted = (key for key, _ in _options.notes_on(options).arguments_of(_options.ENTRY))
        entries = {key: entry_of(options, key) for key in {*_KEYS, *noted} - {_NO_CPU}}
        settings |= {
            "opt_level": next((k for k, v in LEVELS.items() if v == level and k != "all"), None),
            "intra_threads": max(options.intra_op_num_threads, 0) or None,
            "inter_threads": max(options.inter_op_num_threads, 0) or None,
            "cpu_arena": None if options.enable_cpu_mem_arena else False,
            "parallel": options.execution_mode != package.ExecutionMode.ORT_SEQUENTIAL or None,
            "memory_pattern": None if options.enable_mem_pattern else False,
            "session_options": {key: value for key, value in entries.items() if value},
        }
    return settings_json(settings)

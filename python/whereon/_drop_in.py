"""onnxruntime's InferenceSession, with whereon's choices and a report."""

import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _core, _installed
from ._api import model_argument, settings_json
from ._backend import (
    LEVELS,
    RUNTIME_ERRORS,
    Loader,
    PlainSession,
    Refusal,
    description,
    entry_of,
    native,
    package,
)
from ._errors import ConfigError, InferenceError, ModelError, UnavailableError
from ._records import Report

_SPIN_ENTRIES = (
    "session.intra_op.allow_spinning",
    "session.inter_op.allow_spinning",
    "session.force_spinning_stop",
    "session.intra_op.spin_duration_us",
)


@dataclass
class _Opened:
    """What one process has loaded. `runner` is None for a session that is left to onnxruntime."""

    runner: _core.Runner | None
    session: Any
    has_result: bool = False


class ProviderUnavailableError(UnavailableError, native.EPFail):  # type: ignore[misc]
    """An exception that handlers for either library can catch."""


class UntrustedModelError(ModelError, native.Fail):  # type: ignore[misc]
    """Newer versions of onnxruntime refuse such a model too, and older ones must not get it."""

    is_untrusted = True


def _applications_settings(options: Any, providers: Any, provider_options: Any) -> dict[str, Any]:
    """What the application asked of onnxruntime, as whereon's settings."""
    settings: dict[str, Any] = {}
    if providers:
        if provider_options and len(provider_options) != len(providers):
            raise ValueError("'providers' and 'provider_options' should be the same length")
        chain = []
        for index, provider in enumerate(providers):
            name, given = (provider, {}) if isinstance(provider, str) else provider
            given = provider_options[index] if provider_options else given
            scalars = {k: v if isinstance(v, int | float) else str(v) for k, v in given.items()}
            chain.append((name, scalars))
        if all(_core.canonical_name(name) != "cpu" for name, _ in chain):
            chain.append(("cpu", {}))  # onnxruntime implies it
        settings["providers"] = chain
    if options is not None:
        level = options.graph_optimization_level.name
        settings["opt_level"] = next(
            (k for k, v in LEVELS.items() if v == level and k != "all"), None
        )
        settings["intra_threads"] = max(options.intra_op_num_threads, 0) or None
        settings["inter_threads"] = max(options.inter_op_num_threads, 0) or None
        settings["cpu_arena"] = None if options.enable_cpu_mem_arena else False
        settings["session_options"] = {k: v for k in _SPIN_ENTRIES if (v := entry_of(options, k))}
    return settings


class InferenceSession(PlainSession):  # type: ignore[misc]
    """Takes onnxruntime's arguments, and whereon's settings as further keywords.

    `fallback` defaults to lenient. `report` is None only if whereon cannot inspect the session:
    a model that it cannot read, or providers that were put on `sess_options` directly.
    """

    def __init__(
        self,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Any = None,
        provider_options: Any = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(path_or_bytes, str | os.PathLike | bytes):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        self._whereon_model = path_or_bytes
        self._whereon_source = model_argument(path_or_bytes)
        self._whereon_options = sess_options
        self._whereon_given = {
            k: keywords.pop(k) for k in list(keywords) if k in _core.setting_names()
        }
        self._whereon_keywords = keywords
        self._open(providers, provider_options)

    def __getstate__(self) -> Any:
        source, is_path = self._whereon_source
        own = settings_json(_applications_settings(self._whereon_options, None, None))
        settings = json.loads(_core.overlay(own, settings_json(self._whereon_given)))
        arguments = os.fsdecode(source) if is_path else source, None, *self._whereon_providers
        return arguments, self._whereon_keywords | settings

    def __setstate__(self, state: Any) -> None:
        arguments, keywords = state
        InferenceSession.__init__(self, *arguments, **keywords)

    @property
    def report(self) -> Report | None:
        """Where the model runs now."""
        runner = self._whereon_opened.get(self._whereon_load).runner
        return Report(runner.report()) if runner else None

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        for key in ("device", "providers"):
            self._whereon_given.pop(key, None)
        self._open(providers, provider_options)

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        return self._call(
            lambda s: s.run(output_names, input_feed, run_options or self._options_on(s))
        )

    def run_with_ort_values(
        self, output_names: Any, input_dict_ort_values: Any, run_options: Any = None
    ) -> Any:
        feeds = input_dict_ort_values
        return self._call(
            lambda s: s.run_with_ort_values(output_names, feeds, run_options or self._options_on(s))
        )

    def run_with_iobinding(self, iobinding: Any, run_options: Any = None) -> None:
        bound_to = self._sess

        def run(session: Any) -> None:
            if session._sess is not bound_to:
                raise RuntimeError("an IO binding cannot move to another provider")
            session.run_with_iobinding(iobinding, run_options or self._options_on(session))

        self._call(run)

    def _settings(self, providers: Any, provider_options: Any) -> str:
        own = settings_json(
            _applications_settings(self._whereon_options, providers, provider_options)
        )
        given = settings_json(self._whereon_given)
        if _installed.settings is None:
            chosen = _core.layered(_core.overlay(own, given))
        else:  # whoever installed whereon under the application wins over it
            chosen = _core.overlay(_core.overlay(own, given), _core.layered(_installed.settings))
        return _core.overlay('{"fallback": "lenient"}', chosen)

    def _open(self, providers: Any, provider_options: Any) -> None:
        self._whereon_providers = providers, provider_options
        self._whereon_opened = _core.PerProcess(self._whereon_load())

    def _whereon_load(self) -> _Opened:
        providers, provider_options = self._whereon_providers
        settings = self._settings(providers, provider_options)
        options = self._whereon_options
        model, is_path = self._whereon_source
        loader = Loader(None if is_path else model, options, self._whereon_keywords)
        try:
            if not providers and getattr(options, "has_providers", bool)():
                raise ModelError("its SessionOptions already have providers")
            runner = _core.Runner.open(model, is_path, settings, description(), loader)
        except UnavailableError as error:
            raise ProviderUnavailableError(error.message, error.causes, error.hints) from None
        except ModelError as error:
            if error.is_untrusted:
                raise UntrustedModelError(error.message, error.causes, error.hints) from None
            return self._open_plainly(providers, provider_options, json.loads(settings), error)
        assert loader.latest is not None
        return self._adopt(_Opened(runner, loader.latest()))

    def _open_plainly(
        self, providers: Any, provider_options: Any, settings: dict[str, Any], why: ModelError
    ) -> _Opened:
        """Lets onnxruntime raise its own exception, or load what whereon cannot."""
        try:
            plain = PlainSession(
                self._whereon_model,
                self._whereon_options,
                providers,
                provider_options,
                **self._whereon_keywords,
            )
        except Exception as error:
            raise error from why
        if settings["fallback"] == "strict" or "expect_fingerprint" in settings:
            raise ConfigError(
                "whereon cannot verify where this session runs",
                [why.message],
                ["use fallback lenient"],
            )
        logging.getLogger("whereon").warning(
            "onnxruntime runs this session without whereon: %s", why.message
        )
        return self._adopt(_Opened(None, plain))

    def _adopt(self, opened: _Opened) -> _Opened:
        self.__dict__.update(opened.session.__dict__)
        if opened.runner:
            _installed.note(self, Report(opened.runner.report()))
        return opened

    @staticmethod
    def _options_on(session: Any) -> Any:
        entries = getattr(session, "whereon_run_entries", None)
        if not entries:
            return None
        options = package.RunOptions()
        for key, value in entries.items():
            options.add_run_config_entry(key, value)
        return options

    def _call(self, action: Callable[[Any], Any]) -> Any:
        """Runs `action` on the current session, or on the one that the core moves to."""
        opened = self._whereon_opened.get(self._whereon_load)
        session, runner = opened.session, opened.runner
        if runner is None:
            return action(session)
        failures: dict[Any, Exception] = {}
        if opened.has_result:  # the core has nothing to decide unless this fails
            try:
                with session.whereon_turn:
                    return action(session)
            except RUNTIME_ERRORS as error:
                failures[session] = error
        outcome: list[Any] = []

        def attempt(candidate: Any) -> None:
            try:
                if candidate in failures:
                    raise failures[candidate]
                with candidate.whereon_turn:
                    outcome[:] = candidate, action(candidate)
            except RUNTIME_ERRORS as error:
                failures[candidate] = error
                raise Refusal(error) from None

        try:
            runner.call(attempt)
        except InferenceError as error:
            raise next(iter(failures.values())) from error
        if outcome[0] is not opened.session:
            opened.session = outcome[0]
            self._adopt(opened)
        opened.has_result = True
        return outcome[1]


if _installed.settings is not None:
    package.InferenceSession = InferenceSession

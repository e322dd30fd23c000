"""onnxruntime's InferenceSession, with whereon's choices and a report."""

import functools
import json
import logging
import os
import weakref
from collections.abc import Mapping
from typing import Any

from . import _asked, _core, _installed, _live
from ._api import model_argument, settings_json
from ._backend import Loaded, Loader, Refusal, plugins_of
from ._errors import ConfigError, Error, InferenceError, InputError, ModelError, UnavailableError
from ._opened import Opened
from ._outline import Outline
from ._package import RUNTIME_ERRORS, PickledOptions, PlainSession, WithoutFallback, native, package
from ._records import Record, Report

_log = logging.getLogger("whereon")
_Failures = dict[Any, Exception]
_sessions: "weakref.WeakValueDictionary[int, InferenceSession]" = weakref.WeakValueDictionary()


class ProviderUnavailableError(UnavailableError, native.EPFail):  # type: ignore[misc]
    """An exception that handlers for either library can catch."""


class RunFailedError(InferenceError, native.Fail):  # type: ignore[misc]
    """A run failed on another backend, and onnxruntime was not allowed to try."""


class UntrustedModelError(ModelError, native.Fail):  # type: ignore[misc]
    """Newer versions of onnxruntime refuse such a model too, and older ones must not get it."""

    is_untrusted = True


def _described(feeds: Any) -> list[str]:
    arrays = (
        [pair for pair in feeds.items() if hasattr(pair[1], "dtype")]
        if isinstance(feeds, Mapping)
        else []
    )
    texts = [f"{name!r} as {array.dtype}{list(array.shape)}" for name, array in arrays]
    return [f"the run was given {', '.join(texts)}"] if texts else []


def _kind_of_failure(error: BaseException) -> int:
    """The exit status of its error code, or 0 for a run that was cancelled."""
    if isinstance(error, KeyboardInterrupt) or "terminate flag" in str(error):
        return 0
    if isinstance(error, Error):
        return error.exit_status
    is_input = isinstance(error, native.InvalidArgument | ValueError | TypeError)
    return (InputError if is_input else InferenceError).exit_status


def _kind_of_final_failure(error: BaseException) -> int | None:
    return None if isinstance(error, RUNTIME_ERRORS) else _kind_of_failure(error)


class InferenceSession(PlainSession):  # type: ignore[misc]
    """Takes onnxruntime's arguments, and whereon's settings as further keywords.

    `fallback` defaults to lenient. `report` is None only for a session that whereon has left to
    onnxruntime, such as one with providers that were put on `sess_options` directly.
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
        self._whereon_entry = _live.Entry(self, self._whereon_source)
        self._whereon_call = self._whereon_entry.meter.counted(
            InferenceSession._whereon_dispatch, _kind_of_failure
        )
        self._whereon_options = sess_options
        self._whereon_given = {
            k: keywords.pop(k) for k in list(keywords) if k in _core.setting_names()
        }
        self._whereon_keywords = keywords
        self._enable_fallback = int(keywords.get("enable_fallback", 1)) == 1
        self._whereon_open(providers, provider_options, forgiving=self._enable_fallback)
        _sessions[id(self)] = self

    def __getstate__(self) -> Any:
        source, is_path = self._whereon_source
        opened = self._whereon_opened
        options = opened.loader.options if opened else self._whereon_options
        arguments = os.fsdecode(source) if is_path else source, options and PickledOptions(options)
        given = json.loads(settings_json(self._whereon_given))
        return (*arguments, *self._whereon_providers), self._whereon_keywords | given

    def __setstate__(self, state: Any) -> None:
        (model, options, *providers), keywords = state
        if isinstance(options, PickledOptions):  # copy.copy hands the state over as it is
            options = options.original
        InferenceSession.__init__(self, model, options, *providers, **keywords)

    @property
    def report(self) -> Report | None:
        """Where the model runs now."""
        opened = self._whereon_current()
        return Report(opened.runner.report()) if opened else None

    def stats(self) -> Record:
        """The runs, errors, moves, runs in flight and latencies in this process."""
        return self._whereon_entry.stats()

    @functools.cached_property
    def _sess(self) -> Any:
        """The native session, where a fork has dropped it or another backend computes."""
        opened = self._whereon_current()
        if opened is not None and isinstance(opened.current, Outline):
            self._whereon_move(opened, "only onnxruntime can serve a call, such as io_binding()")
        return vars(self).get("_sess")

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        for key in ("device", "providers"):
            self._whereon_given.pop(key, None)
        self._whereon_open(providers, provider_options, forgiving=False)
        self._whereon_entry.meter.count_move()

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        direct, session, all_outputs = self._whereon_direct
        if direct is None:
            return self._whereon_call(self, "run", (output_names, input_feed), run_options, {})
        try:
            return direct(output_names or all_outputs, input_feed, run_options)
        except RUNTIME_ERRORS as error:
            failures = {session: error}
        return self._whereon_call(self, "run", (output_names, input_feed), run_options, failures)

    def run_with_ort_values(
        self, output_names: Any, input_dict_ort_values: Any, run_options: Any = None
    ) -> Any:
        arguments = output_names, input_dict_ort_values
        return self._whereon_call(self, "run_with_ort_values", arguments, run_options, {})

    def run_with_iobinding(self, iobinding: Any, run_options: Any = None) -> None:
        self._whereon_call(self, "run_with_iobinding", (iobinding,), run_options, {})

    def _whereon_settings(self, own: str) -> str:
        given = settings_json(self._whereon_given)
        if _installed.settings is None:
            chosen = _core.layered(_core.overlay(own, given))
        else:  # whoever installed whereon under the application wins over it
            chosen = _core.overlay(_core.overlay(own, given), _core.layered(_installed.settings))
        return _core.overlay('{"fallback": "lenient"}', chosen)

    def _whereon_open(self, providers: Any, provider_options: Any, forgiving: bool) -> None:
        """As in onnxruntime, a mistake in the providers is an error unless it is `forgiving`."""
        try:
            opened = self._whereon_load(_asked.pairs_of(providers, provider_options), forgiving)
        except (_asked.NotForWhereon, ModelError) as why:
            if isinstance(why, ModelError) and why.is_untrusted:
                raise UntrustedModelError(why.message, why.causes, why.hints) from None
            self._whereon_open_plainly(providers, provider_options, forgiving, why)
        else:
            self._whereon_opened: Opened | None = opened
            self._whereon_adopt(opened.current.session)
        self._whereon_providers = providers, provider_options

    def _whereon_load(self, providers: _asked.Providers, forgiving: bool) -> Opened:
        options = self._whereon_options
        if options is not None and not isinstance(options, package.SessionOptions):
            raise _asked.NotForWhereon("its options are not SessionOptions")
        if self._whereon_model == "":
            raise _asked.NotForWhereon("its path is empty")
        if getattr(options, "has_providers", bool)():
            if not providers:
                raise _asked.NotForWhereon("its SessionOptions already have providers")
            _log.warning("the list of providers replaces those on the SessionOptions")
        names = {name for name, _ in providers}
        plugins = sorted(set().union(*map(plugins_of, names)))
        if any("device_id" in given and plugins_of(name) for name, given in providers):
            raise _asked.NotForWhereon("it chooses a plugin's device by device_id")
        settings = self._whereon_settings(_asked.settings_of(options, providers, plugins))
        if (
            not forgiving
            and _asked.unknown_among(providers)
            and "plugins" not in json.loads(settings)
        ):
            raise _asked.NotForWhereon("it names an unknown provider")
        model, is_path = self._whereon_source
        azure = {"AzureExecutionProvider"}.intersection(package.get_available_providers())
        bystanders = [pair for pair in providers if pair[0] in azure][:1]
        try:
            loader = Loader(None if is_path else model, options, self._whereon_keywords, bystanders)
        except RUNTIME_ERRORS as error:
            raise _asked.NotForWhereon("its SessionOptions cannot be copied") from error
        try:
            opened = Opened(self._whereon_source, settings, loader, self._whereon_entry.meter)
        except UnavailableError as error:
            if loader.failure_on_cpu is not None:  # the machine is at fault, not a provider
                raise loader.failure_on_cpu from error
            if _asked.forbids_the_cpu(options) and _installed.settings is None:
                raise _asked.NotForWhereon(error.message) from error
            raise ProviderUnavailableError(error.message, error.causes, error.hints) from None
        own = json.loads(_core.overlay("{}", settings_json(self._whereon_given)))
        chosen = [*names, own.get("device", ""), *own.get("providers", ())]
        self._whereon_asked_for = {
            _core.canonical_name((c if isinstance(c, str) else c["name"]).partition(":")[0])
            for c in filter(None, chosen)
        }
        return opened

    def _whereon_open_plainly(
        self, providers: Any, provider_options: Any, forgiving: bool, why: Exception
    ) -> None:
        """Lets onnxruntime raise its own exception, or load what whereon cannot."""
        arguments = self._whereon_model, self._whereon_options, providers, provider_options
        try:
            plain = (PlainSession if forgiving else WithoutFallback)(
                *arguments, **self._whereon_keywords
            )
        except Exception as error:
            raise error from why
        settings = json.loads(
            _core.layered_for(*self._whereon_source, self._whereon_settings("{}"))
        )
        if settings["fallback"] == "strict" or {"expect_fingerprint", "expect_outputs"} & set(
            settings
        ):
            raise ConfigError(
                "whereon cannot verify where this session runs",
                [why.args[0]],
                ["use fallback lenient"],
            )
        _log.warning("onnxruntime runs this session without whereon: %s", why.args[0])
        self._whereon_opened = None
        self._enable_fallback &= (
            plain._enable_fallback or not forgiving
        )  # off once it has been used
        self._whereon_adopt(plain)

    def _whereon_adopt(self, session: Any) -> None:
        """Takes over the session's fields, which onnxruntime's own methods read."""
        model = self._whereon_model
        self.__dict__.update(
            vars(session),
            _enable_fallback=self._enable_fallback,
            _sess_options_initial=self._whereon_options,
            _model_path=None if isinstance(model, bytes) else os.fspath(model),
            _model_bytes=model if isinstance(model, bytes) else None,
        )
        self._whereon_adopted = session
        if self._whereon_opened and isinstance(self._whereon_opened.current, Outline):
            del self._sess  # so that a call that needs it moves the session
        self._whereon_direct: tuple[Any, Any, list[str]] = None, None, []
        """A session's `run`, the session and its outputs, once only a failed run needs whereon."""
        opened = self._whereon_opened
        self._whereon_entry.note(opened.runner.report() if opened else None)

    def _whereon_current(self) -> Opened | None:
        opened = self._whereon_opened
        if opened is not None and opened.is_inherited:
            opened.settle_in()
        if opened is not None and self._whereon_adopted is not opened.current.session:
            self._whereon_adopt(opened.current.session)
        return opened

    def _whereon_go_direct(self, session: Any) -> None:
        if self._whereon_direct[1] is not session:
            counted = self._whereon_entry.meter.counted(session.run, _kind_of_final_failure)
            self._whereon_direct = counted, session, [each.name for each in session.get_outputs()]

    def _whereon_move(self, opened: Opened, why: str) -> None:
        try:
            opened.move_to_onnxruntime(why)
        except UnavailableError as error:
            raise ProviderUnavailableError(error.message, error.causes, error.hints) from None
        self._whereon_adopt(opened.current.session)

    def _whereon_dispatch(
        self, method: str, arguments: Any, run_options: Any, failures: _Failures
    ) -> Any:
        """Calls `method` on the current session, or on the one that the core moves to."""
        opened = self._whereon_current()
        if opened is None:
            return getattr(super(), method)(*arguments, run_options)
        may_move = method != "run_with_iobinding"
        for earlier in () if may_move else opened.before_forks:
            if earlier.session._sess is getattr(arguments[0], "_session", None):
                return earlier.call(method, arguments, run_options)
        if isinstance(opened.current, Outline) and method != "run":
            self._whereon_move(opened, f"only onnxruntime can serve {method}()")
        loaded = opened.current
        # The core has nothing to decide unless this fails.
        if isinstance(loaded, Loaded) and opened.has_result and not failures:
            try:
                if loaded.needs_nothing and not opened.records:
                    self._whereon_go_direct(loaded.session)
                result = loaded.call(method, arguments, run_options)
            except RUNTIME_ERRORS as error:
                failures[loaded.session] = error
            else:
                if opened.records:
                    opened.record(method, arguments)
                return result
        outcome: list[Any] = []

        def attempt(candidate: Loaded) -> None:
            session = candidate.session
            try:
                if session in failures:
                    raise failures[session]
                outcome[:] = candidate, candidate.call(method, arguments, run_options)
            except RUNTIME_ERRORS as error:
                failures[session] = error
                # disable_fallback() holds the session to a provider of the application's choice.
                chosen = _core.canonical_name(session.get_providers()[0]) in self._whereon_asked_for
                raise Refusal(
                    error, not may_move or (chosen and not self._enable_fallback)
                ) from None

        try:
            if isinstance(loaded, Loaded):
                opened.runner.call(attempt)
            elif arrays := opened.run_elsewhere(loaded, arguments, run_options, attempt):
                return arrays
        except InferenceError as error:
            if not failures:
                raise RunFailedError(error.message, error.causes, error.hints) from None
            error.causes += _described(arguments[-1]) if isinstance(loaded, Loaded) else []
            raise next(iter(failures.values())) from error
        except UnavailableError as error:
            raise ProviderUnavailableError(error.message, error.causes, error.hints) from None
        if outcome[0] is not opened.current:
            opened.current = outcome[0]
            self._whereon_adopt(outcome[0].session)
        opened.has_result = True
        if opened.records and isinstance(loaded, Loaded):
            opened.record(method, arguments)
        return outcome[1]


def _after_fork() -> None:
    for session in _sessions.values():
        if (opened := session._whereon_opened) is not None:
            opened.forked()
            session._whereon_direct, session._whereon_adopted = (None, None, []), None
            session.__dict__.pop("_sess", None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
if _installed.settings is not None:
    package.InferenceSession = InferenceSession

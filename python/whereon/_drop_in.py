"""onnxruntime's InferenceSession, with whereon's choices and a report."""

import functools
import json
import logging
import os
from typing import Any

from . import _asked, _core, _installed, _live, _options
from ._api import model_argument, settings_json
from ._backend import NO_RUN, Loaded, Loader, Refusal, plugins_of
from ._core import NotForWhereon
from ._errors import Error, InferenceError, ModelError, UnavailableError
from ._package import RUNTIME_ERRORS, PickledOptions, PlainSession, WithoutFallback, native, package
from ._records import Record, Report

_log = logging.getLogger("whereon")


class ProviderUnavailableError(UnavailableError, native.EPFail):  # type: ignore[misc]
    """An exception that handlers for either library can catch."""


class RunFailedError(InferenceError, native.Fail):  # type: ignore[misc]
    """A run failed, and onnxruntime has no exception of its own for that."""


class UntrustedModelError(ModelError, native.Fail):  # type: ignore[misc]
    """Newer versions of onnxruntime refuse such a model too, and older ones must not get it."""

    is_untrusted = True


class _Unmanaged:
    """In the place of the core's runner, for a session that is left to onnxruntime."""

    def __init__(self, session: Any, meter: _core.Meter) -> None:
        self._loaded = Loaded(session, {"run_entries": {}, "sequential": False}, {}, [])
        self._meter = meter

    def current(self) -> Loaded:
        return self._loaded

    def report(self) -> None:
        return None

    def call(
        self, face: Any, method: str, arguments: Any, run_options: Any, is_counted: bool = True
    ) -> Any:
        session = self._loaded.session
        session._enable_fallback = face._enable_fallback
        try:
            return _core.call_unmanaged(
                self._meter, self._loaded, face, method, arguments, run_options, is_counted
            )
        finally:
            face._enable_fallback = session._enable_fallback  # off once it has been used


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
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._whereon_source = model_argument(path_or_bytes)
        self._whereon_meter = _core.Meter()
        self._whereon_options = self._sess_options_initial = sess_options
        self._whereon_given = {
            k: keywords.pop(k) for k in list(keywords) if k in _core.setting_names()
        }
        self._whereon_keywords = keywords
        self._enable_fallback = int(keywords.get("enable_fallback", 1)) == 1
        self._whereon_open(providers, provider_options, forgiving=self._enable_fallback)
        _live.opened[id(self)] = self

    def __getattr__(self, name: str) -> Any:
        """onnxruntime's own methods read the fields of whichever session is in use."""
        if name.startswith(("__", "_whereon")) or "_whereon_runner" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name == "_sess" and self._whereon_runner.current() is None:
            self._whereon_runner.call(self, NO_RUN, (), None, False)
        fields = vars((self._whereon_runner.current() or self._whereon_loader.outline).session)
        if name not in fields:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return fields[name]

    def __getstate__(self) -> Any:
        source, is_path = self._whereon_source
        options = self._whereon_loader.options if self._whereon_loader else self._whereon_options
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
        report = self._whereon_runner.report()
        return Report(report) if report else None

    def stats(self) -> Record:
        """The runs, errors, moves, runs in flight and latencies in this process."""
        return Record(self._whereon_meter.stats())

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        for key in ("device", "providers"):
            self._whereon_given.pop(key, None)
        before = self._whereon_runner.current()
        self._whereon_open(providers, provider_options, forgiving=False)
        self._whereon_meter.count_move()
        if before and hasattr(before.session, "_release_captured_graphs"):
            before.session._release_captured_graphs()

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        return self._whereon_runner.call(self, "run", (output_names, input_feed), run_options)

    def run_with_ort_values(
        self, output_names: Any, input_dict_ort_values: Any, run_options: Any = None
    ) -> Any:
        arguments = output_names, input_dict_ort_values
        return self._whereon_runner.call(self, "run_with_ort_values", arguments, run_options)

    def run_with_iobinding(self, iobinding: Any, run_options: Any = None) -> None:
        self._whereon_runner.call(self, "run_with_iobinding", (iobinding,), run_options)

    def run_with_ortvaluevector(
        self,
        run_options: Any,
        feed_names: Any,
        feeds: Any,
        fetch_names: Any,
        fetches: Any,
        fetch_devices: Any,
    ) -> None:
        arguments = feed_names, feeds, fetch_names, fetches, fetch_devices
        self._whereon_runner.call(self, "run_with_ortvaluevector", arguments, run_options)

    def run_async(
        self,
        output_names: Any,
        input_feed: Any,
        callback: Any,
        user_data: Any,
        run_options: Any = None,
    ) -> Any:
        count = _core.Pending(self._whereon_meter)

        def counted(results: Any, data: Any, error: str) -> None:
            count.fail(Refusal(RuntimeError(error))) if error else count.succeed()
            callback(results, data, error)

        arguments = output_names, input_feed, counted if callable(callback) else callback, user_data
        try:
            return self._whereon_runner.call(self, "run_async", arguments, run_options, False)
        except Exception as error:
            count.fail(Refusal(error))
            raise

    def _whereon_open(self, providers: Any, provider_options: Any, forgiving: bool) -> None:
        """As in onnxruntime, a mistake in the providers is an error unless it is `forgiving`."""
        try:
            self._whereon_load(_asked.pairs_of(providers, provider_options), forgiving)
        except (NotForWhereon, ModelError) as why:
            if isinstance(why, ModelError) and why.is_untrusted:
                raise UntrustedModelError(why.message, why.causes, why.hints) from None
            self._whereon_open_plainly(providers, provider_options, forgiving, why)
        self._whereon_providers = providers, provider_options

    def _whereon_load(self, providers: _asked.Providers, forgiving: bool) -> None:
        options = self._whereon_options
        if options is not None and not isinstance(options, package.SessionOptions):
            raise NotForWhereon("its options are not SessionOptions")
        if self._whereon_model == "":
            raise NotForWhereon("its path is empty")
        if getattr(options, "has_providers", bool)():
            if not providers:
                raise NotForWhereon("its SessionOptions already have providers")
            _log.warning("the list of providers replaces those on the SessionOptions")
        names = {name for name, _ in providers}
        plugins = sorted(set().union(*map(plugins_of, names)))
        layers = _asked.Layers(
            settings_json(self._whereon_given),
            _asked.settings_of(options, providers, plugins),
            _asked.forbids_the_cpu(options),
        )
        if (
            not forgiving
            and _asked.unknown_among(providers)
            and not _core.has_plugins(*self._whereon_source, layers)
        ):
            raise NotForWhereon("it names an unknown provider")
        model, is_path = self._whereon_source
        azure = {"AzureExecutionProvider"}.intersection(package.get_available_providers())
        bystanders = [pair for pair in providers if pair[0] in azure][:1]
        try:
            loader = Loader(None if is_path else model, options, self._whereon_keywords, bystanders)
        except RUNTIME_ERRORS as error:
            raise NotForWhereon("its SessionOptions cannot be copied") from error
        layers.needs_onnxruntime = _options.why_onnxruntime(loader.options)
        try:
            runner = _core.Runner(model, is_path, layers, loader, self._whereon_meter)
        except UnavailableError as error:
            if loader.failure_on_cpu is not None:  # the machine is at fault, not a provider
                raise loader.failure_on_cpu from error
            if layers.forbids_the_cpu and _installed.settings is None:
                raise NotForWhereon(error.message) from error
            raise ProviderUnavailableError(error.message, error.causes, error.hints) from None
        own = json.loads(_core.overlay("{}", settings_json(self._whereon_given)))
        chosen = [*names, own.get("device", ""), *own.get("providers", ())]
        self._whereon_asked_for = {
            _core.canonical_name((c if isinstance(c, str) else c["name"]).partition(":")[0])
            for c in filter(None, chosen)
        }
        self._whereon_runner: _core.Runner | _Unmanaged = runner
        self._whereon_loader: Any = loader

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
        layers = _asked.Layers(settings_json(self._whereon_given))
        _core.expect_no_proof(*self._whereon_source, layers, why.args[0])
        # It is off once it has been used.
        self._enable_fallback &= plain._enable_fallback or not forgiving
        self._whereon_runner = _Unmanaged(plain, self._whereon_meter)
        self._whereon_loader = None
        self._whereon_meter.note_unmanaged(*self._whereon_source)

    # src/python/drop_in_call.cpp asks for the rest, the first two only on another backend.

    def _whereon_outputs_of(self, method: str, arguments: Any, run_options: Any) -> list[str] | str:
        """The names of the outputs, or why only onnxruntime can serve the call."""
        if method != "run":
            return f"only onnxruntime can serve {method}()"
        self._whereon_check(arguments, run_options)
        if run_options is not None and self.get_overridable_initializers():
            return "only onnxruntime takes RunOptions that may have adapters"
        return list(arguments[0] or ())

    def _whereon_check(self, arguments: Any, run_options: Any) -> None:
        """Raises what onnxruntime raises before it starts to compute."""
        outline = self._whereon_loader.outline
        if run_options is not None and getattr(run_options, "terminate", True):
            outline.session.run(*arguments, run_options)  # which raises, for other objects too
        outline.check(*arguments)

    def _whereon_judge(self, error: BaseException, method: str, loaded: Loaded | None) -> Refusal:
        may_move = self._whereon_loader and method in ("run", "run_with_ort_values")
        if loaded is None or not may_move:
            return Refusal(error, is_final=True)
        # disable_fallback() holds the session to a provider of the application's choice.
        chosen = _core.canonical_name(loaded.session.get_providers()[0]) in self._whereon_asked_for
        return Refusal(error, is_final=chosen and not self._enable_fallback)

    def _whereon_raise(self, error: Error, failure: BaseException | None) -> None:
        if isinstance(failure, RUNTIME_ERRORS) and not isinstance(
            error, UnavailableError | ModelError
        ):
            raise failure from error
        if failure is not None and not isinstance(failure, RUNTIME_ERRORS):
            raise failure
        kind = ProviderUnavailableError if isinstance(error, UnavailableError) else RunFailedError
        raise kind(error.message, error.causes, error.hints) from failure


def _noticed(create_session: Any) -> Any:
    """A session from a model package skips the constructor."""

    @functools.wraps(create_session)
    def create(*arguments: Any, **keywords: Any) -> Any:
        session = create_session(*arguments, **keywords)
        _core.expect_no_proof(b"", False, _asked.Layers(), "it comes from a model package")
        return session

    return create


def replace_in_package() -> None:
    if package.InferenceSession is InferenceSession:
        return
    package.InferenceSession = InferenceSession
    if context := getattr(native, "ModelPackageComponentContext", None):
        context.create_session = _noticed(context.create_session)


if _installed.settings is not None:
    replace_in_package()

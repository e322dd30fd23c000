"""A model that the core has opened for the drop-in, and what runs it now."""

import json
import logging
from collections.abc import Callable
from typing import Any

import numpy

from . import _core
from ._backend import Loaded, Loader, description
from ._errors import InputError
from ._outline import Outline
from ._package import package


def _heed(run_options: Any, outline: Outline, arguments: Any) -> None:
    if not isinstance(run_options, package.RunOptions):
        raise TypeError("run_options is no RunOptions")
    if run_options.terminate:
        outline.session.run(*arguments, run_options)  # which raises
    if outline.session.get_overridable_initializers():
        raise InputError("its RunOptions may have adapters")


def as_arrays(feeds: Any) -> dict[str, Any]:
    return {k: v.numpy() if isinstance(v, package.OrtValue) else v for k, v in feeds.items()}


class Opened:
    def __init__(
        self, source: tuple[bytes, bool], settings: str, loader: Loader, meter: _core.Meter
    ) -> None:
        self.loader = loader
        self.runner = _core.Runner(*source, settings, description(), loader, meter)
        self.records = self.runner.records
        self.has_result = False
        self.is_inherited = False
        self.before_forks: list[Loaded] = []
        self.current: Loaded | Outline
        """onnxruntime's session, or the model's outline while another backend computes."""
        if loaded := self._latest():
            self.current = loaded
        elif loader.outline:
            self.current = loader.outline
        else:
            self.move_to_onnxruntime("onnxruntime does not load the model as it is")

    def _latest(self) -> Loaded | None:
        """Only the core holds on to one, and only while it uses it."""
        return self.loader.latest() if self.loader.latest else None

    def move_to_onnxruntime(self, why: str) -> None:
        found: list[Loaded] = []
        self.runner.move_and_call(why, found.append)
        self.current = found[-1]

    def run_elsewhere(
        self, outline: Outline, arguments: Any, run_options: Any, attempt: Callable[[Loaded], None]
    ) -> list[Any]:
        """The outputs; or none, where the run went to onnxruntime and through `attempt`."""
        names, feeds = arguments
        if type(feeds) is not dict or any(type(v) is not numpy.ndarray for v in feeds.values()):
            outline.check(names, feeds)  # the core takes more than onnxruntime does
        try:
            if run_options is not None:
                _heed(run_options, outline, arguments)
            arrays = self.runner.run(names or (), feeds, attempt)
        except (InputError, TypeError) as error:
            why = str(error)
        else:
            if arrays and run_options is not None:
                _heed(run_options, outline, arguments)
            return arrays
        outline.check(names, feeds)
        self.runner.move_and_call(f"only onnxruntime takes this call: {why}", attempt)
        return []

    def record(self, method: str, arguments: Any) -> None:
        """A call that onnxruntime has served. The core sees the others itself."""
        try:
            self.runner.record(arguments[1])
        except Exception as error:  # whatever it is, the application must go on
            why = "an IO binding hides its inputs" if method == "run_with_iobinding" else error
            logging.getLogger("whereon").warning("the recording has stopped: %s", why)
            self.records = False

    def forked(self) -> None:
        self.loader.latest = None
        self.is_inherited = True

    def settle_in(self) -> None:
        """In a forked child, the core loads again what does not work there."""
        backend = json.loads(self.runner.report())["backend"]
        if isinstance(self.current, Loaded) and backend != "ort":
            self.runner.move_and_call("the parent process had moved there", lambda _: None)
        loaded = self._latest()
        if loaded is not None and loaded is not self.current:
            if isinstance(self.current, Loaded):
                self.before_forks.append(self.current)
            self.current, self.has_result = loaded, False
        self.is_inherited = False

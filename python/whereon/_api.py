"""Sessions, and queries that need no session. Pass the manual's settings as keywords."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core, _live
from ._errors import ConfigError
from ._records import Record, Report

Path = str | os.PathLike[str]
Model = Path | bytes | bytearray | memoryview


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "item"):  # a NumPy scalar
        return value.item()
    raise ConfigError(f"a setting cannot be {value!r}")


def _provider(provider: object) -> object:
    if isinstance(provider, tuple | list) and len(provider) == 2:
        return {"name": provider[0], "options": provider[1]}
    return provider


def _spelled_out(settings: Mapping[str, Any]) -> dict[str, Any]:
    given = dict(settings)
    if isinstance(models := given.get("models"), Mapping):
        given["models"] = {
            str(name): _spelled_out(own) if isinstance(own, Mapping) else own
            for name, own in models.items()
        }
    if isinstance(providers := given.get("providers"), list | tuple):
        given["providers"] = [_provider(provider) for provider in providers]
    return given


def settings_json(settings: Mapping[str, Any]) -> str:
    return json.dumps(_spelled_out(settings), default=_plain)


def model_argument(model: Model) -> tuple[bytes, bool]:
    """The model or its path as bytes, and whether it is a path."""
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model), False
    return os.fsencode(os.path.join(os.getcwd(), model)), True


class Session(_core.Session):
    """A model on the best provider that works. It may be used from many threads.

    A forked child goes on with the model that was opened. A pickle holds only the arguments.
    """

    def __init__(self, model: Model, **settings: Any) -> None:
        self._arguments = (*model_argument(model), settings_json(settings))
        self._open()

    def _open(self) -> None:
        self._whereon_meter = _core.Meter()
        super().__init__(*self._arguments, self._whereon_meter)
        _live.opened[id(self)] = self

    async def arun(
        self,
        inputs: Mapping[str, Any],
        outputs: Sequence[str] | None = None,
        *,
        time_limit: float | None = None,
        keep_on_device: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """As `run`, on a thread of the event loop's executor. Cancelling it cancels the run."""
        import asyncio  # which takes longer to import than all of whereon

        cancellation = _core.Cancellation()
        try:
            return await asyncio.to_thread(
                self.run,
                inputs,
                outputs,
                time_limit=time_limit,
                cancellation=cancellation,
                keep_on_device=keep_on_device,
            )
        except asyncio.CancelledError:
            cancellation.cancel()
            raise

    def stats(self) -> Record:
        """The runs, errors, moves, runs in flight and latencies in this process."""
        return Record(self._whereon_meter.stats())

    def close(self) -> None:
        """Waits for the runs in flight, and frees the model. Later runs raise ConfigError."""
        self._close()
        self._arguments = (b"", False, "")
        _live.opened.pop(id(self), None)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def report(self) -> Report:
        """Where the model runs now."""
        return Report(self._report())

    @property
    def model(self) -> Record:
        """The model's inputs, outputs and metadata."""
        return Record(self._model())

    def __getstate__(self) -> dict[str, Any]:
        if self._whereon_meter.is_closed():
            raise ConfigError("the session is closed", hints=["open a new session"])
        return {name: value for name, value in vars(self).items() if name != "_whereon_meter"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._open()

    def __repr__(self) -> str:
        return f"<whereon.Session {self.report.summary()}>"


def info(**settings: Any) -> Report:
    """Loads the runtime and reports which providers it accepts."""
    return Report(_core.info(settings_json(settings)))


def plan(host: Path | None = None, *, model: Path | None = None, **settings: Any) -> Record:
    """What would be tried here, or on the machine in a host file.

    Given a model, the plan also covers the model's variants and tuning profile.
    """
    host_file, model_file = (None if path is None else os.fsencode(path) for path in (host, model))
    return Record(_core.plan(settings_json(settings), host_file, model_file))


def inspect(model: Model) -> Record:
    """A model's inputs, outputs, opsets and weights. Needs no runtime."""
    return Record(_core.inspect(*model_argument(model)))

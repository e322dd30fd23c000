"""One exception per error code."""

import json
from collections.abc import Sequence


def printable(text: str) -> str:
    """Names come from models, so their control characters must not reach a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Error(Exception):
    """What failed (`message`), why (`causes`), and how to fix it (`hints`)."""

    code = ""
    exit_status = 1

    def __init__(self, message: str, causes: Sequence[str] = (), hints: Sequence[str] = ()) -> None:
        super().__init__(message, causes, hints)
        self.message = message
        self.causes = list(causes)
        self.hints = list(hints)

    def __str__(self) -> str:
        causes = [f"  cause: {cause}" for cause in self.causes]
        lines = [self.message, *causes, *(f"  hint: {hint}" for hint in self.hints)]
        return "\n".join(map(printable, lines))


class MismatchError(Error):
    """The fingerprint or the outputs are not the expected ones."""

    code, exit_status = "mismatch", 1


class ConfigError(Error, ValueError):
    """Bad settings."""

    code, exit_status = "config", 2


class UnavailableError(Error, RuntimeError):
    """The runtime or the accelerator cannot be used."""

    code, exit_status = "unavailable", 3


class ModelError(Error):
    """The model cannot be read, or loads on no provider."""

    code, exit_status = "model", 4
    is_untrusted = False
    """The model would make a runtime read files outside its folder."""


class InputError(Error, ValueError):
    """An input is missing or does not fit."""

    code, exit_status = "input", 5


class InferenceError(Error, RuntimeError):
    """The run failed."""

    code, exit_status = "inference", 6


class CancelledError(InferenceError):
    """The run was cancelled, or exceeded its time limit."""


class OutputError(Error):
    """The result could not be returned or written."""

    code, exit_status = "output", 7


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def from_json(text: str, cancelled: bool, untrusted: bool) -> Error:
    error = json.loads(text)["error"]
    kind = CancelledError if cancelled else _BY_CODE[error["code"]]
    made = kind(error["message"], error["causes"], error["hints"])
    if isinstance(made, ModelError):
        made.is_untrusted = untrusted
    return made

"""usage: python -m whereon [SETTINGS] [--report FILE] [--metrics FILE] [--verbose]
                         (APP.py | -m MODULE) [ARGUMENTS]

Runs an unchanged application with whereon under onnxruntime, worker processes included. The
settings are the flags that `whereon run --help` lists, and they override the application's own.
At exit the sessions' reports are summarised. With --report, FILE holds them as a JSON list at all
times instead, and --metrics keeps a Prometheus text file current. With --verbose, you also get
the runtime's own log, and each report as the command would print it.

  python -m whereon --device gpu app.py
  python -m whereon --device cuda --fallback strict --report where.json -m my.server --port 80
  python -m whereon --record calls app.py
"""

import atexit
import os
import runpy
import shlex
import sys
from types import ModuleType

from . import _core, _install, _places
from ._errors import ConfigError, Error
from ._imports import after_onnxruntime


def _parse(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The flags, and the application with its arguments."""
    flags = []
    while words and (words[0].startswith("--") or words[0] == "-v"):
        word, *words = ["--verbose", *words[1:]] if words[0] == "-v" else words
        if word == "--":
            break
        key, equals, value = word[2:].partition("=")
        if not equals and key != "verbose":
            if not words:
                raise ConfigError(f"{word} needs a value")
            value, *words = words
        flags.append((key, value))
    if not words or words == ["-m"]:
        raise ConfigError("no application was given", hints=["see python -m whereon --help"])
    if words[0] != "-m" and not os.path.exists(words[0]):
        hints = [f"to run a module, put -m before its name: -m {shlex.join(words)}"]
        is_module = all(part.isidentifier() and part != "py" for part in words[0].split("."))
        raise ConfigError(f"the application {words[0]!r} does not exist", [], hints * is_module)
    return flags, words


def _log_more(package: ModuleType) -> None:
    if "set_default_logger_severity" in vars(package):
        package.set_default_logger_severity(1)


def _conclude() -> None:
    if summary := _core.conclude():
        print(summary, end="", file=sys.stderr)


def _prepare(words: list[str]) -> list[str]:
    flags, application = _parse(words)
    variables = _core.watch(
        [(name, os.fsencode(value)) for name, value in flags],
        [os.fsencode(word) for word in application],
        os.fsencode(_places.COMMAND),
    )
    os.environ.update((name, os.fsdecode(value)) for name, value in variables)
    atexit.register(_conclude)
    if "verbose" in dict(flags):
        after_onnxruntime(_log_more)
    _install.activate(os.environ[_install.VARIABLE])
    return application


def main() -> None:
    if sys.argv[1:2] in (["-h"], ["--help"]):
        print(__doc__, end="")
        return
    try:
        application = _prepare(sys.argv[1:])
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    if application[0] == "-m":
        sys.argv = application[1:]
        runpy.run_module(application[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = application
        if not getattr(sys.flags, "safe_path", False):
            sys.path[0] = os.path.dirname(os.path.realpath(application[0]))
        runpy.run_path(application[0], run_name="__main__")


if __name__ == "__main__":
    main()

"""The `whereon` script: the native command, told where this Python's packages are."""

import os
import signal
import subprocess
import sys

from . import _core, _places


def main() -> None:
    folders = os.pathsep.join(map(os.fsdecode, _places.package_folders()))
    environment = os.environ | {
        _core.package_folders_variable: folders,
        "_WHEREON_PYTHON": sys.executable,
        "_WHEREON_PACKAGE": _places.HOME,
    }
    if os.name != "nt":
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(_places.COMMAND, sys.argv, environment)
    # Windows cannot replace a process. Ctrl-C reaches both, and is the command's to handle.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([_places.COMMAND, *sys.argv[1:]], env=environment))

"""The `whereon` script: the native command, told where this Python's packages are."""

import os
import sys

from . import _core, _places


def main() -> None:
    folders = os.pathsep.join(map(os.fsdecode, _places.package_folders()))
    os.execve(_places.COMMAND, sys.argv, os.environ | {_core.package_folders_variable: folders})

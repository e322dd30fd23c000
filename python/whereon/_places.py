"""Where this installation's parts are."""

import os
import sys

HOME = os.path.dirname(os.path.abspath(__file__))
COMMAND = os.path.join(HOME, "bin", "whereon.exe" if os.name == "nt" else "whereon")
SITE = os.path.join(HOME, "bin" if os.name == "nt" else "lib/whereon", "preload")
"""It has the sitecustomize that brings whereon into a worker."""


def package_folders() -> list[bytes]:
    """The folders of installed packages; never the script's own, or the working directory."""
    installed = [p for p in sys.path if os.path.basename(p) in ("site-packages", "dist-packages")]
    return [os.fsencode(p) for p in (*installed, os.path.dirname(HOME)) if os.path.isabs(p)]

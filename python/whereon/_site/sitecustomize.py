"""Python imports this as a worker process starts: it installs whereon there too."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if path != _HERE]

# This file hides the environment's own, which must still run.
_own = importlib.machinery.PathFinder.find_spec("sitecustomize")
if _own is not None and _own.loader is not None:
    _own.loader.exec_module(importlib.util.module_from_spec(_own))

# Another Python on the machine may have no whereon.
if "_WHEREON_INSTALLED" in os.environ and importlib.util.find_spec("whereon") is not None:
    from whereon import _install

    _install.activate(os.environ["_WHEREON_INSTALLED"])

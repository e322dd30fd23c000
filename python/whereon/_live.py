"""This process's sessions. The core keeps all else that is known of them."""

import weakref
from typing import Any

opened: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
"""By their `id`, in the order of their opening."""


def sessions() -> list[Any]:
    """The `Session`s and drop-ins that are open in this process, oldest first."""
    found = (reference() for reference in opened.valuerefs())
    return [session for session in found if session is not None]

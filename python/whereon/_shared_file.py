"""A file that several processes keep current together."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable

from . import _core
from ._errors import Error


def has_ended(pid: int) -> bool:
    """False where the system cannot say."""
    try:
        if os.name == "posix":
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def read(path: str) -> str:
    with contextlib.suppress(FileNotFoundError), open(path, encoding="utf-8") as file:
        return file.read()
    return ""


class SharedFile:
    """Each update reads the file and replaces it whole, while other processes wait.

    `revise` takes the file's text and gives the new one. `written` is called once that is stored.
    """

    def __init__(
        self, path: str, revise: Callable[[str], str], written: Callable[[], None]
    ) -> None:
        self.path, self._revise, self._written = path, revise, written
        self._has_warned = False
        self._reset()
        if hasattr(os, "register_at_fork"):  # a child must not inherit the lock on the folder
            os.register_at_fork(
                before=lambda: self._lock.acquire(),
                after_in_parent=lambda: self._lock.release(),
                after_in_child=self._reset,
            )

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._is_due = self._is_writing = False

    def update(self) -> None:
        """Never fails: the application must go on."""
        with self._lock:
            self._is_due = True
            if self._is_writing:  # the garbage collector has closed a session meanwhile
                return
            self._is_writing = True
            try:
                while self._is_due:
                    self._is_due = False
                    _core.rewrite(os.fsencode(self.path), self._revised)
                    self._written()
            except (Error, OSError, ValueError) as error:
                if not self._has_warned:
                    logging.getLogger("whereon").warning("%s is out of date: %s", self.path, error)
                self._has_warned = True
            finally:
                self._is_writing = False

    def _revised(self) -> str | None:
        text = read(self.path)
        revised = self._revise(text)
        return None if revised == text else revised

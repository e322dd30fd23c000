"""This process's sessions, and those who want to know when one opens, moves or closes."""

import itertools
import json
import os
import time
import weakref
from collections.abc import Callable
from typing import Any

from . import _core
from ._records import Record

_numbers = itertools.count(1)
entries: "dict[int, Entry]" = {}
"""Of the sessions that are open, in the order of their opening."""
listeners: "list[Callable[[Entry], None]]" = []


class Entry:
    """What is known of one session. It outlives the session, and does not keep it alive."""

    def __init__(self, session: Any, source: tuple[bytes, bool]) -> None:
        self.number = next(_numbers)
        self.session = weakref.ref(session)
        self.path = os.path.normpath(source[0]).decode(errors="replace") if source[1] else None
        self.meter = _core.Meter()
        self.pid: int | None = None
        """The process that the report is about. A forked child has yet to make its own."""
        self.report: str | None = None
        self.opened = self.changed = 0.0
        self.is_open = True

    def note(self, report: str | None) -> None:
        """The session has opened or moved."""
        if self.pid is None:
            entries[self.number] = self
            weakref.finalize(self.session(), self.close)
        self.changed = time.time()
        if self.pid != os.getpid():
            self.pid, self.opened = os.getpid(), self.changed
        self.report = report
        self._tell()

    def close(self) -> None:
        self.is_open, self.changed = False, time.time()
        if entries.pop(self.number, None) and self.pid == os.getpid():
            self._tell()

    def stats(self) -> Record:
        return Record(self.meter.stats())

    def model(self) -> str:
        """Its path as the application named it, or the start of its digest."""
        if self.path is not None or self.report is None:
            return self.path or ""
        return str(json.loads(self.report)["model"]["digest"][:19])

    def _tell(self) -> None:
        for listener in listeners:
            listener(self)


def own_entries() -> list[Entry]:
    """Without those that this process has inherited and not used."""
    return [entry for entry in entries.copy().values() if entry.pid == os.getpid()]


def sessions() -> list[Any]:
    """The `Session`s and drop-ins that are open in this process, oldest first."""
    found = (entry.session() for entry in entries.copy().values())
    return [session for session in found if session is not None]

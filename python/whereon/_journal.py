"""Gathers the workers' reports for the launcher's summary, and leaves nothing behind."""

import contextlib
import json
import os
import tempfile

from . import _live
from ._records import Report

Address = tuple[str, int]
"""A path, and the number of the file that it must lead to."""


class Journal:
    """The launcher's end. On Linux the file has no name, so it goes even after a kill."""

    def __init__(self) -> None:
        handle, self._name = tempfile.mkstemp(prefix="whereon-")
        self.address = self._name, os.fstat(handle).st_ino
        if os.path.exists(link := f"/proc/{os.getpid()}/fd/{handle}"):
            os.unlink(self._name)
            self.address = link, self.address[1]
        else:
            os.close(handle)

    def conclude(self) -> list[Report]:
        """The last report of each session."""
        reports = {}
        with contextlib.suppress(OSError, ValueError):
            with open(_checked(self.address), encoding="utf-8") as file:
                for pid, number, report in map(json.loads, file):
                    reports[pid, number] = Report(report)
            os.unlink(self._name)
        return list(reports.values())


def _checked(address: Address) -> str:
    """The application may have closed the launcher's file, and opened another in its place."""
    if os.stat(address[0]).st_ino != address[1]:
        raise FileNotFoundError(address[0])
    return address[0]


def write_to(address: Address) -> None:
    def note(entry: _live.Entry) -> None:
        if entry.is_open and entry.report is not None:
            line = json.dumps([entry.pid, entry.number, entry.report]) + "\n"
            # A worker may outlive the launcher.
            with contextlib.suppress(OSError), open(_checked(address), "ab", buffering=0) as file:
                file.write(line.encode())

    _live.listeners.append(note)

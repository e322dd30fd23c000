"""The launcher's --report: a JSON list with an entry for each session of each process."""

import json
import os
from datetime import datetime, timezone
from typing import Any

from . import _live
from ._shared_file import SharedFile, has_ended

_MOST_ENDED = 1000


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="microseconds")


def _key(item: dict[str, Any]) -> tuple[object, ...]:
    return item["opened"], item["pid"], item["session"]


def _item(entry: _live.Entry, report: str) -> dict[str, Any]:
    item: dict[str, Any] = json.loads(report)
    return item | {
        "pid": entry.pid,
        "session": entry.number,
        "state": "open" if entry.is_open else "closed",
        "opened": _time(entry.opened),
        "time": _time(entry.changed),
    }


def _parse(text: str) -> dict[tuple[object, ...], dict[str, Any]]:
    try:
        return {_key(item): item for item in json.loads(text)}
    except (ValueError, TypeError, KeyError):  # something else has emptied or replaced the file
        return {}


class ReportFile:
    def __init__(self, path: str) -> None:
        self._changed: list[_live.Entry] = []
        self._taken = 0
        self._file = SharedFile(path, self._revise, self._written)
        _live.listeners.append(self._note)

    def _note(self, entry: _live.Entry) -> None:
        self._changed.append(entry)
        self._file.update()

    def _revise(self, text: str) -> str:
        items = _parse(text)
        self._taken = len(self._changed)
        for entry in self._changed[: self._taken] + _live.own_entries():
            if entry.report is not None and entry.pid == os.getpid():
                item = _item(entry, entry.report)
                items[_key(item)] = item
        for item in items.values():
            if item["state"] == "open" and has_ended(item["pid"]):
                item["state"] = "lost"
        ended = sorted(key for key, item in items.items() if item["state"] != "open")
        kept = sorted(items.keys() - ended[:-_MOST_ENDED])
        return "[" + ",".join("\n" + json.dumps(items[key]) for key in kept) + "\n]\n"

    def _written(self) -> None:
        del self._changed[: self._taken]

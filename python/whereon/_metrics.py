"""The sessions' statistics in Prometheus's text format, for one process or for several.

Processes share a file without any other state. Each adds to the counters what it has counted
since its last update, and replaces the gauges that carry its own `pid`.
"""

import atexit
import json
import os
import re
import sys
import threading
import time
from itertools import accumulate

from . import _live
from ._shared_file import SharedFile, has_ended

Samples = dict[str, float]
"""By series, as in 'name{label="value"}'."""

_FAMILIES = {
    "whereon_runs_total": ("counter", "Runs that have ended, in success or failure."),
    "whereon_errors_total": ("counter", "Runs that have failed."),
    "whereon_moves_total": ("counter", "Moves to another provider or backend."),
    "whereon_run_seconds": ("histogram", "The time of the runs that succeeded."),
    "whereon_runs_in_flight": ("gauge", "Runs that have started and not ended."),
    "whereon_session_info": ("gauge", "Where a model runs; without a pid, where it last ran."),
}
_OWNED = re.compile(r'(\w+)\{(model="(?:[^"\\]|\\.)*")(.*),pid="(\d*)"\}')
_SECONDS_BETWEEN_UPDATES = 1.0


def _series(name: str, **labels: object) -> str:
    def quoted(value: object) -> str:
        return str(value or "").replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")

    return name + "{" + ",".join(f'{key}="{quoted(v)}"' for key, v in labels.items()) + "}"


def where(report: str) -> dict[str, str | None]:
    """The few fields of a report by which monitoring tells sessions apart."""
    fields = json.loads(report)
    return {
        "provider": next(iter(fields["placement"] or ()), fields["accelerator_registered"]),
        "backend": fields["backend"],
        "precision": fields["precision"],
        "compute": fields["numerics"]["compute"],
        "quantization": fields["numerics"]["quantization"],
        "fingerprint": fields["fingerprint"],
    }


def _counters(entry: _live.Entry) -> Samples:
    stats, model = entry.stats().to_dict(), entry.model()
    samples = {
        _series("whereon_runs_total", model=model): stats["runs"],
        _series("whereon_moves_total", model=model): stats["moves"],
    }
    # A series that starts at 1 would hide its first increase.
    for code, count in ({"input": 0, "inference": 0, "cancelled": 0} | stats["errors"]).items():
        samples[_series("whereon_errors_total", model=model, code=code)] = count
    latency = stats["latency"]
    for bound, count in zip(
        [*latency["bounds"], "+Inf"], accumulate(latency["counts"]), strict=True
    ):
        samples[_series("whereon_run_seconds_bucket", model=model, le=bound)] = count
    samples[_series("whereon_run_seconds_sum", model=model)] = latency["seconds"]
    samples[_series("whereon_run_seconds_count", model=model)] = sum(latency["counts"])
    return samples


def _gauges(entry: _live.Entry, pid: int | None) -> Samples:
    model = entry.model()
    samples: Samples = {}
    if entry.report is not None:
        samples[_series("whereon_session_info", model=model, **where(entry.report), pid=pid)] = 1
    if pid is not None:
        samples[_series("whereon_runs_in_flight", model=model, pid=pid)] = entry.stats().in_flight
    return samples


def _parse(text: str) -> Samples:
    lines = (line.rpartition(" ") for line in text.split("\n") if line.startswith("whereon_"))
    return {series: float(value) for series, _, value in lines}


def _render(samples: Samples) -> str:
    lines = []
    for family, (kind, description) in _FAMILIES.items():
        lines += [f"# HELP {family} {description}", f"# TYPE {family} {kind}"]
        lines += [
            f"{series} {int(value) if value == int(value) else value}"
            for series, value in samples.items()
            if series.startswith(family)
        ]
    return "\n".join(lines) + "\n"


def _without_ended(samples: Samples) -> Samples:
    """Drops this process's gauges, and those of processes that are gone. Their info stays."""
    kept = {}
    for series, value in samples.items():
        owned = _OWNED.fullmatch(series)
        if (
            not owned
            or not owned[4]
            or not (int(owned[4]) == os.getpid() or has_ended(int(owned[4])))
        ):
            kept[series] = value
        elif owned[1] == "whereon_session_info":
            kept[f'{owned[1]}{{{owned[2]}{owned[3]},pid=""}}'] = value
    return kept


def _without_outdated(samples: Samples) -> Samples:
    """Where a model last ran matters only while it runs nowhere."""
    owned = [match for match in map(_OWNED.fullmatch, samples) if match]
    running = {match[2] for match in owned if match[4]}
    outdated = {match[0] for match in owned if not match[4] and match[2] in running}
    return {series: value for series, value in samples.items() if series not in outdated}


class Ledger:
    """What this process has to add to a text of metrics."""

    def __init__(self) -> None:
        self._reset()
        _live.listeners.append(self._note)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._told: dict[_live.Entry, Samples] = {entry: {} for entry in _live.own_entries()}
        self._telling: dict[_live.Entry, Samples | None] = {}

    def _note(self, entry: _live.Entry) -> None:
        self._told.setdefault(entry, {})

    def revise(self, text: str) -> str:
        samples = _without_ended(_parse(text))
        self._telling = {}
        for entry, told in self._told.copy().items():
            is_open = entry.is_open  # first, for its counts are final from then on
            counters = _counters(entry)
            for series, value in counters.items():
                samples[series] = samples.get(series, 0) + (value - told.get(series, 0))
            for series, value in _gauges(entry, os.getpid() if is_open else None).items():
                is_info = series.startswith("whereon_session_info")
                samples[series] = value if is_info else samples.get(series, 0) + value
            self._telling[entry] = counters if is_open else None
        return _render(_without_outdated(samples))

    def written(self) -> None:
        """The last text that `revise` gave is now the one in force."""
        for entry, counters in self._telling.items():
            if counters is None:
                self._told.pop(entry, None)
            else:
                self._told[entry] = counters


class MetricsFile:
    """Updates the file when a session opens, moves or closes, and each second in between."""

    def __init__(self, path: str) -> None:
        ledger = Ledger()
        self._file = SharedFile(path, ledger.revise, ledger.written)
        self._ticking_in: int | None = None
        self.update = self._file.update
        _live.listeners.append(self._note)
        atexit.register(self.update)
        for entry in _live.own_entries():
            self._note(entry)

    def _note(self, _: _live.Entry) -> None:
        self.update()
        if self._ticking_in != os.getpid():
            self._ticking_in = os.getpid()
            threading.Thread(target=self._tick, name="whereon-metrics", daemon=True).start()
            _update_when_a_worker_ends(self)

    def _tick(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_UPDATES)
            self.update()


def _update_when_a_worker_ends(file: MetricsFile) -> None:
    """multiprocessing ends its forked workers without the handlers of atexit."""
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util.Finalize(None, file.update, exitpriority=0)

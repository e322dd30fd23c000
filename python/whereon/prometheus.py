"""The sessions' statistics for prometheus_client. Needs whereon[prometheus].

Import this module in every worker. In prometheus_client's multi-process mode the workers then share
a file in PROMETHEUS_MULTIPROC_DIR, and a collector in any of them gives the sums of all.
"""

import os
import threading
from collections.abc import Iterable

from prometheus_client import REGISTRY, CollectorRegistry, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector as AnyCollector

from ._metrics import Ledger, MetricsFile
from ._shared_file import read

__all__ = ["Collector", "register"]


class _OneProcess:
    def __init__(self) -> None:
        self._ledger = Ledger()
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock, self._text = threading.Lock(), ""

    def text(self) -> str:
        with self._lock:
            self._text = self._ledger.revise(self._text)
            self._ledger.written()
            return self._text


class _AllWorkers:
    def __init__(self, folder: str) -> None:
        self._path = os.path.abspath(os.path.join(folder, "whereon.prom"))
        self._file = MetricsFile(self._path)

    def text(self) -> str:
        self._file.update()
        return read(self._path)


_folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
_source = _AllWorkers(_folder) if _folder else _OneProcess()


class Collector(AnyCollector):
    """Gives whereon_runs_total, whereon_run_seconds, whereon_session_info and a few more."""

    def collect(self) -> Iterable[Metric]:
        return list(text_string_to_metric_families(_source.text()))


def register(registry: CollectorRegistry = REGISTRY) -> Collector:
    """Adds a collector to the registry, and returns it."""
    collector = Collector()
    registry.register(collector)
    return collector

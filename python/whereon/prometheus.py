"""The sessions' statistics for prometheus_client. Needs whereon[prometheus].

Import this module in every worker. In prometheus_client's multi-process mode the workers then share
a file in PROMETHEUS_MULTIPROC_DIR, and a collector in any of them gives the sums of all.
"""

import os
from collections.abc import Iterable

from prometheus_client import REGISTRY, CollectorRegistry, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector as AnyCollector

from . import _core

__all__ = ["Collector", "register"]

_folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
_core.start_collecting(os.fsencode(os.path.abspath(_folder)) if _folder else None)


class Collector(AnyCollector):
    """Gives whereon_runs_total, whereon_run_seconds, whereon_session_info and a few more."""

    def collect(self) -> Iterable[Metric]:
        return list(text_string_to_metric_families(_core.metrics()))


def register(registry: CollectorRegistry = REGISTRY) -> Collector:
    """Adds a collector to the registry, and returns it."""
    collector = Collector()
    registry.register(collector)
    return collector

"""whereon for Ray Data: each worker chooses for its node, and the driver learns what ran where."""

import json
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from . import _core
from ._api import Model, Session, settings_json
from ._errors import ConfigError, InputError, MismatchError
from ._records import Report

__all__ = ["Tracker", "map_batches"]
_log = logging.getLogger("whereon")


class _Ledger:
    """An actor on the driver's node. The first fingerprint that it receives is the reference."""

    def __init__(self) -> None:
        self._entries: list[tuple[str, str]] = []

    def note(self, node: str, report: str) -> str:
        self._entries.append((node, report))
        return self._entries[0][1]

    def entries(self) -> list[tuple[str, str]]:
        return self._entries


def _differ(first: Report, other: Report) -> bool:
    """Workers that have passed the saved outputs agree, whatever their fingerprints."""
    passed = first.expected_outputs and other.expected_outputs
    return not passed and first.fingerprint != other.fingerprint


def _mismatch(first: Report, other: Report) -> MismatchError:
    causes = [f"{report.fingerprint}: {report.summary()}" for report in (first, other)]
    hint = "give every node the same runtime and settings, or keep their results apart"
    return MismatchError(
        "the workers' fingerprints differ, so their outputs may differ too", causes, [hint]
    )


def _dense(name: str, column: Any) -> Any:
    """Ray gives a column of lists, as Parquet has them, as an array of arrays."""
    if column.dtype != object or not len(column) or not isinstance(column[0], np.ndarray | list):
        return column
    rows = [None if row is None else _dense(name, np.asarray(row)) for row in column]
    shapes = {None if row is None else row.shape for row in rows}
    if len(shapes) > 1:
        raise InputError(
            f"the rows of the column {name!r} differ in shape",
            [f"one batch has {' and '.join(sorted(map(str, shapes))[:4])}"],
            ["pad the rows to one length and fill in the missing ones, or use batch_size=1"],
        )
    return np.stack(rows)  # type: ignore[arg-type]


class _Worker:
    def __init__(
        self,
        model: Model,
        settings: str,
        outputs: Sequence[str] | None,
        ledger: Any,
        strict: bool,
        saved: bytes | None,
    ) -> None:
        self._saved = saved
        self._model, self._settings, self._outputs = model, settings, outputs
        self._ledger, self._strict = ledger, strict
        self._session: Session | None = None
        self._accepted: str | None = None

    def _open(self) -> Session:
        given = ray.get_runtime_context().get_assigned_resources()
        # A GPU that Ray did not give may be another worker's.
        fitted = {
            "intra_threads": max(1, int(given.get("CPU", 1))),
            "device": "auto" if given.get("GPU") else "cpu",
        }
        chosen = json.loads(
            _core.overlay(json.dumps(fitted), _core.settings_to_install(self._settings))
        )
        if self._saved is None:
            return Session(self._model, **chosen)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, Path(chosen["expect_outputs"]).name)
            copy.write_bytes(self._saved)
            return Session(self._model, **chosen | {"expect_outputs": copy})

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        # Not in __init__, where Ray would answer an error by starting the worker again.
        self._session = self._session or self._open()
        names = [value["name"] for value in self._session.model.inputs]
        results = self._session.run(
            {n: _dense(n, batch[n]) for n in names if n in batch}, self._outputs
        )

        report = self._session.report  # after the run, which may have moved the session
        if report.fingerprint != self._accepted:
            node = ray.get_runtime_context().get_node_id()
            first = Report(ray.get(self._ledger.note.remote(node, report.to_json())))
            if _differ(first, report):
                if self._strict:
                    raise _mismatch(first, report)
                _log.warning("%s", _mismatch(first, report))
            self._accepted = report.fingerprint
        return batch | results


class Tracker:
    """What the workers of one `map_batches` have reported so far."""

    def __init__(self, ledger: Any) -> None:
        self._ledger = ledger

    def reports(self) -> list[tuple[str, Report]]:
        """Each worker's Ray node and report. A worker that restarted or moved has several."""
        return [(node, Report(text)) for node, text in ray.get(self._ledger.entries.remote())]

    def summary(self) -> list[dict[str, Any]]:
        """One entry per fingerprint. Logs a warning if there are several."""
        groups: dict[str, list[tuple[str, Report]]] = {}
        for node, report in self.reports():
            groups.setdefault(report.fingerprint, []).append((node, report))
        examples = [group[0][1] for group in groups.values()]
        for other in examples[1:]:
            if _differ(examples[0], other):
                _log.warning("%s", _mismatch(examples[0], other))
        return [
            {
                "fingerprint": fingerprint,
                "ran": group[0][1].summary(),
                "workers": len(group),
                "nodes": sorted({node for node, _ in group}),
            }
            for fingerprint, group in groups.items()
        ]


def map_batches(
    dataset: Any,
    model: Model,
    *,
    settings: dict[str, Any] | None = None,
    outputs: Sequence[str] | None = None,
    on_mismatch: Literal["warn", "error"] = "warn",
    **ray_options: Any,
) -> tuple[Any, Tracker]:
    """Adds a model's outputs to a dataset as columns; inputs are matched to columns by name.

    `model` is bytes, or a path that every node has. Other keywords go to `Dataset.map_batches`.
    """
    if on_mismatch not in ("warn", "error"):
        raise ConfigError(f"unknown on_mismatch {on_mismatch!r}", hints=["allowed: warn, error"])
    if ray_options.get("num_gpus") and not isinstance(ray_options.get("batch_size"), int):
        raise ConfigError("with num_gpus, Ray needs a batch_size", hints=["add batch_size=32"])
    given = settings_json(settings or {})
    _core.plan(_core.overlay(given, '{"fallback": "lenient"}'), None)  # mistakes show on the driver
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    ledger = ray.remote(_Ledger).options(num_cpus=0, scheduling_strategy=here).remote()
    file = Path(json.loads(given).get("expect_outputs", ""))
    saved = file.read_bytes() if file.is_file() else None  # else each node must have it
    arguments = (model, given, outputs, ledger, on_mismatch == "error", saved)
    return dataset.map_batches(
        _Worker, fn_constructor_args=arguments, batch_format="numpy", **ray_options
    ), Tracker(ledger)

"""Derives one model. What a job has learnt stays in its folder for the next."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from . import fp16, int8, ranking
from .editing import Array
from .observing import Workbench
from .preparing import prepare

STUDIES: dict[str, type[ranking.Study]] = {"int8": int8.Study, "fp16": fp16.Study}


@dataclass
class Job:
    precision: str
    output: str
    error_share: float = 1
    """Layers stay in fp32 until this share of the whole model's squared error is left."""
    seconds: float = 0
    """About how long it may take to find out which layers cause the error."""
    custom_ops: Sequence[str] = ()


def read_cases(folder: Path) -> list[dict[str, Array]]:
    files = sorted(folder.glob("*.case"))
    sequences = (onnx.SequenceProto.FromString(file.read_bytes()) for file in files)
    return [{t.name: onnx.numpy_helper.to_array(t) for t in s.tensor_values} for s in sequences]


def derive(source: Path, cases: list[dict[str, Array]], folder: Path, job: Job) -> dict[str, Any]:
    bench = Workbench(folder / "prepared.onnx", cases, job.custom_ops)
    if not bench.prepared.exists():
        prepare(source, bench)
    notes = folder / f"{job.precision}.pickle"
    study = pickle.loads(notes.read_bytes()) if notes.exists() else STUDIES[job.precision](bench)
    if job.error_share < 1 and not study.errors:
        study.rank(bench, job.seconds)
    notes.write_bytes(pickle.dumps(study))

    model = bench.model()
    layers = {node.output[0]: (node.name, node.op_type) for node in model.nodes()}
    spared = study.worst(job.error_share)
    left = study.left | dict.fromkeys(spared, "it causes too much of the error")
    chosen = study.work.keys() - spared
    study.write(model, chosen)
    (folder / job.output).parent.mkdir(exist_ok=True)
    model.save(folder / job.output)
    return {
        "converted": len(chosen),
        "left": [
            {"name": name or output, "op": op, "reason": left[output]}
            for output, (name, op) in layers.items()
            if output in left
        ],
    }

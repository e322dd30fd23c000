"""Derives one model, as job.json in this folder says, and writes answer.json.

src/tools/derive/recipes.cpp is the other side. What one job has learnt stays for the next.
"""

import importlib.util
import json
import os
import pickle
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def derive(job: dict[str, Any]) -> dict[str, Any]:
    import fp16
    import int8
    import onnx
    from observing import Workbench
    from preparing import prepare

    sequences = (
        onnx.SequenceProto.FromString(f.read_bytes()) for f in sorted(FOLDER.glob("*.case"))
    )
    cases = [{t.name: onnx.numpy_helper.to_array(t) for t in s.tensor_values} for s in sequences]
    bench = Workbench(FOLDER / "prepared.onnx", cases, job["custom_ops"])
    if not bench.prepared.exists():
        prepare(Path(os.environ["_WHEREON_MODEL"]), bench.prepared, cases[0], bench.custom_ops)
    layers = {node.output[0]: (node.name, node.op_type) for node in bench.model().nodes()}
    if job["precision"] == "fp16":
        model, chosen, left = fp16.write(bench)
    else:
        notes = FOLDER / "study.pickle"
        study = pickle.loads(notes.read_bytes()) if notes.exists() else int8.study(bench)
        if job["error_share"] < 1 and not study.errors:
            int8.rank(bench, study, job["seconds"])
        notes.write_bytes(pickle.dumps(study))
        model = bench.model()
        chosen, left = int8.write(model, study, job["error_share"])
    (FOLDER / job["output"]).parent.mkdir(exist_ok=True)
    model.save(FOLDER / job["output"])
    return {
        "converted": len(chosen),
        "left": [
            {"name": name or output, "op": op, "reason": left[output]}
            for output, (name, op) in layers.items()
            if output in left
        ],
    }


if __name__ == "__main__":
    answer: dict[str, Any]
    if missing := [name for name in ("onnx", "onnxruntime") if not importlib.util.find_spec(name)]:
        answer = {"unfit": f"it lacks {' and '.join(missing)}"}
    else:
        try:
            answer = derive(json.loads((FOLDER / "job.json").read_bytes()))
        except Exception as error:
            answer = {"failure": f"{type(error).__name__}: {error}"}
    (FOLDER / "answer.json").write_text(json.dumps(answer))

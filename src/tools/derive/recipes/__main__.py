"""Does what job.json in the given folder says, and writes answer.json there.

src/tools/derive/recipes.cpp is the other side.
"""

import importlib.util
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

OLDEST_ONNX = (1, 24)
"""Older ones change what Resize, Upsample and Hardmax compute as they raise an opset."""


def unfitness() -> str | None:
    if missing := [name for name in ("onnx", "onnxruntime") if not importlib.util.find_spec(name)]:
        return f"it lacks {' and '.join(missing)}"
    import onnx

    if tuple(map(int, onnx.__version__.split(".")[:2])) < OLDEST_ONNX:
        return f"its onnx {onnx.__version__} is older than {OLDEST_ONNX[0]}.{OLDEST_ONNX[1]}"
    return None


def answer(folder: Path) -> dict[str, Any]:
    if why := unfitness():
        return {"unfit": why}
    from whereon_recipes.job import Job, derive, read_cases
    from whereon_recipes.preparing import Refusal

    try:
        job = Job(**json.loads((folder / "job.json").read_bytes()))
        return derive(Path(os.environ["_WHEREON_MODEL"]), read_cases(folder), folder, job)
    except Refusal as refusal:
        return {"causes": [refusal.cause], "hints": [refusal.hint]}
    except Exception as error:
        frames = reversed(traceback.extract_tb(error.__traceback__))
        places = [f"in {frame.name}, {frame.filename}:{frame.lineno}" for frame in frames]
        return {"causes": [f"{type(error).__name__}: {error}", *places], "hints": []}


if __name__ == "__main__":
    Path(sys.argv[1], "answer.json").write_text(json.dumps(answer(Path(sys.argv[1]))))

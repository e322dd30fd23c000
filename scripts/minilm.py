"""The demo's model, Xenova/all-MiniLM-L6-v2.

minilm.py prepare FOLDER   download it, and tokenise a sentence into FOLDER/sentence.json
minilm.py compare FOLDER   check FOLDER/embedding.npz against Python's onnxruntime
"""

import json
import os
import sys
from functools import partial
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from fetch import refresh, unpack
from tokenizers import Tokenizer

SENTENCE = "A report says what happened, never what was assumed."
TOLERANCE = 1e-5


def prepare(folder: Path) -> None:
    refresh(folder, "minilm", partial(unpack, "minilm", ""))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = None
    ids = list(tokenizer.compile().encode(SENTENCE).ids)
    inputs = {
        "input_ids": [ids],
        "attention_mask": [[1] * len(ids)],
        "token_type_ids": [[0] * len(ids)],
    }
    (folder / "sentence.json").write_text(json.dumps(inputs))


def compare(folder: Path) -> None:
    inputs = json.loads((folder / "sentence.json").read_text())
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    (expected,) = session.run(None, {k: np.array(v, np.int64) for k, v in inputs.items()})
    difference = np.abs(np.load(folder / "embedding.npz")["last_hidden_state"] - expected).max()
    print(f"\nlargest difference from Python's onnxruntime: {difference:g} (allowed {TOLERANCE:g})")
    sys.exit(0 if difference <= TOLERANCE else 1)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["prepare", path]:
            prepare(Path(path))
        case ["compare", path]:
            compare(Path(path))
        case _:
            sys.exit(__doc__)

"""Exports real models into build/zoo/NAME/model.onnx, each with two folders of real inputs.

`seen` is for tuning and `fresh` for judging the result. No text or photograph is in both. The
texts are from Python's reference manual, and the photographs are scikit-image's.
"""

import importlib
import random
import re
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from workloads import MODELS, ZOO

torch, transformers, skimage = map(importlib.import_module, ("torch", "transformers", "skimage"))

TEXT = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "AutoModel"),
    "e5": ("intfloat/e5-small-v2", "AutoModel"),
    "mpnet": ("sentence-transformers/all-mpnet-base-v2", "AutoModel"),
    "sst2": (
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "AutoModelForSequenceClassification",
    ),
    "reranker": ("cross-encoder/ms-marco-MiniLM-L6-v2", "AutoModelForSequenceClassification"),
    "ner": ("dslim/bert-base-NER", "AutoModelForTokenClassification"),
}
VISION = {
    "vit": ("google/vit-base-patch16-224", "AutoModelForImageClassification"),
    "dinov2": ("facebook/dinov2-small", "AutoModel"),
    "resnet50": ("microsoft/resnet-50", "AutoModelForImageClassification"),
}
PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "camera", "coins", "brick", "grass")
CASES = 24
Case = dict[str, Any]


def texts(half: int) -> list[str]:
    found = {" ".join(p.split()) for topic in topics.values() for p in re.split(r"\n\n", topic)}
    prose = sorted(each for each in found if len(each) > 200 and "::=" not in each)
    return random.Random(0).sample(prose, 8 * CASES)[half::2]


def text_cases(repository: str, half: int) -> list[Case]:
    tokenizer, chosen = transformers.AutoTokenizer.from_pretrained(repository), texts(half)
    shaped = {"padding": True, "truncation": True, "max_length": 128, "return_tensors": "np"}
    return [dict(tokenizer(chosen[4 * i : 4 * i + 4], **shaped)) for i in range(CASES)]


def save_paragraphs(name: str, repository: str) -> None:
    """256 of any length as one batch, padded to the longest, which is cut at 256 tokens."""
    found = {" ".join(p.split()) for topic in topics.values() for p in re.split(r"\n\n", topic)}
    prose = random.Random(0).sample(sorted(each for each in found if len(each) > 75), 512)
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    shaped = {"padding": True, "truncation": True, "max_length": 256, "return_tensors": "np"}
    for half, file in enumerate(("seen.npz", "fresh.npz")):
        query = [["how is a name looked up?"] * 256] if name == "reranker" else []
        np.savez(ZOO / name / file, **tokenizer(*query, prose[half::2], **shaped))


def image_cases(repository: str, half: int) -> list[Case]:
    prepare, draw = transformers.AutoImageProcessor.from_pretrained(repository), random.Random(0)
    cases = []
    for name in PHOTOGRAPHS[half::2] * (2 * CASES // len(PHOTOGRAPHS)):
        image = getattr(skimage.data, name)()
        image = image if image.ndim == 3 else np.dstack([image] * 3)
        size = draw.randrange(224, min(image.shape[:2]))
        top, left = (draw.randrange(side - size) for side in image.shape[:2])
        cases.append(
            dict(prepare(image[top : top + size, left : left + size], return_tensors="np"))
        )
    return cases


def export(repository: str, kind: str, example: Case, file: Path) -> None:
    model = getattr(transformers, kind).from_pretrained(repository, attn_implementation="eager")
    forward = model.forward
    model.forward = lambda *given: forward(**dict(zip(example, given, strict=True)))[0]
    free = {0: "batch"} if "pixel_values" in example else {0: "batch", 1: "tokens"}
    torch.onnx.export(
        model.eval(),
        tuple(map(torch.from_numpy, example.values())),
        file.with_suffix(".part"),
        input_names=list(example),
        output_names=["output"],
        dynamic_axes=dict.fromkeys(example, free),
        opset_version=17,
    )
    file.with_suffix(".part").rename(file)


def prepare(name: str, repository: str, kind: str, cases: Callable[[str, int], list[Case]]) -> None:
    if (ZOO / name / "fresh").exists() and MODELS[name].exists():
        return
    for half, folder in enumerate((ZOO / name / "seen", ZOO / name / "fresh")):
        folder.mkdir(parents=True, exist_ok=True)
        for number, case in enumerate(cases(repository, half)):
            np.savez(folder / f"{number:02}.npz", **case)
    if not MODELS[name].exists():
        export(repository, kind, case, MODELS[name])


if __name__ == "__main__":
    for name, (repository, kind) in TEXT.items():
        prepare(name, repository, kind, text_cases)
        save_paragraphs(name, repository)
    for name, (repository, kind) in VISION.items():
        prepare(name, repository, kind, image_cases)
    converter = importlib.import_module("ctranslate2.converters").TransformersConverter
    converter(TEXT["minilm"][0]).convert(str(ZOO / "minilm/ctranslate2"), force=True)

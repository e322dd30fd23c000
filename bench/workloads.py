"""The real models that the targets are measured on, each with typical inputs."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

BUILD = Path(__file__).resolve().parent.parent / "build"
OCR = BUILD / "clients/site-packages/rapidocr/models"
VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
ZOO = BUILD / "zoo"
EVERYDAY = {
    "minilm": BUILD / "minilm/onnx/model.onnx",
    "ocr-det": OCR / "PP-OCRv6_det_small.onnx",
    "ocr-rec": OCR / "PP-OCRv6_rec_small.onnx",
    "piper": BUILD / "peers/piper.onnx",
    "silero-vad": BUILD / "peers/site-packages/silero_vad/data/silero_vad.onnx",
}
MODELS = EVERYDAY | {
    name: ZOO / name / "model.onnx"
    for name in ("e5", "mpnet", "sst2", "reranker", "ner", "vit", "dinov2", "resnet50")
}


def inputs_of(model: str, batch: int = 1, tokens: int = 32) -> dict[str, NDArray[Any]]:
    random = np.random.default_rng(0)
    if model in ("minilm", "mpnet", "sst2"):
        ids = random.integers(1000, 20000, (batch, tokens))
        types = {"token_type_ids": ids * 0} if model == "minilm" else {}
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, **types}
    if model in ("vit", "resnet50"):
        return dict(np.load(ZOO / model / "fresh/00.npz"))
    if model == "piper":  # without noise, so that every run does the same work
        ids = random.integers(10, 60, (1, 40))
        return {"input": ids, "input_lengths": np.array([40]), "scales": np.array([0, 1, 0], "f")}
    if model == "silero-vad":
        samples = random.random((1, 576), np.float32)
        return {"input": samples, "state": np.zeros((2, 1, 128), "f"), "sr": np.array(16000)}
    shape = (batch, 3, 384, 384) if model == "ocr-det" else (batch, 3, 48, 320)
    return {"x": random.random(shape, np.float32)}

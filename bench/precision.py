"""The OpenVINO backend, and bf16 on it."""

import statistics
from pathlib import Path
from typing import Any

import whereon
from processes import Side, race, side
from rounds import Figures, gain, show
from workloads import MODELS, inputs_of

TEXT = {"batch": 4, "tokens": 128}
WORK = {"minilm": TEXT, "mpnet": TEXT, "resnet50": {}, "ocr-det": {}, "ocr-rec": {}}


def over_direct(model: str, figures: Figures) -> None:
    show(f"{model}: over direct", {name: figures[name] for name in ("direct", "whereon")})


def checked(model: str, **settings: Any) -> str:
    result = whereon.verify(MODELS[model], inputs_of(model, **WORK[model]), **settings)
    cosine = min(output["cosine"] for output in result.outputs)
    error = max(output["relative_error"] for output in result.outputs)
    return (
        f"verify {'passes' if result.passed else 'FAILS'}, error {error:.2g}, cosine {cosine:.6f}"
    )


def compare(direct: dict[str, Any], **settings: Any) -> None:
    gains = []
    for model, inputs in WORK.items():
        sides = {
            "onnxruntime": side("onnxruntime", model, inputs=inputs),
            "whereon": side("whereon", model, inputs=inputs, **settings),
            "direct": side("openvino", model, inputs=inputs, **direct),
        }
        figures = race(sides, turn=0.15, heats=2)
        show(model, figures)
        over_direct(model, figures)
        print(" ", checked(model, **settings))
        gains.append(gain(figures["onnxruntime"], figures["whereon"]))
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}")


def openvino(_scratch: Path) -> None:
    compare({}, backend="openvino")


def bf16(_scratch: Path) -> None:
    try:
        whereon.plan(precision="bf16")
    except whereon.UnavailableError as error:
        print("skipped:", *error.causes)
        return
    compare({"precision": "bf16"}, precision="bf16")
    page = {"engine": "rapidocr"}
    launcher = ["-m", "whereon", "--precision", "bf16"]
    sides = {"plain": Side(page), "launcher": Side(page, launcher=launcher)}
    show("RapidOCR, a page of 12 lines", race(sides, turn=0, heats=2, rounds=7))

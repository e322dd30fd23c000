"""`whereon plan MODEL`: the candidates that a session would try, in order."""

import pytest
from harness import HOSTS, MODELS

HUB = MODELS / "hub"


def tried(plan):
    return [
        (
            ",".join(step["name"] for step in each["providers"]),
            each["variant"]["origin"],
            each["variant"]["precision"],
        )
        for each in plan["candidates"]
    ]


def test_half_precision_is_tried_on_the_accelerators_and_never_on_the_cpu(whereon):
    plan = whereon.json("plan", HUB, "--host", HOSTS / "nvidia-server.json")
    assert tried(plan) == [
        ("tensorrt,cuda,cpu", "sibling", "fp16"),
        ("tensorrt,cuda,cpu", "named", "fp32"),
        ("cuda,cpu", "sibling", "fp16"),
        ("cuda,cpu", "named", "fp32"),
        ("cpu", "named", "fp32"),
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--device cuda --precision fp32", [("cuda,cpu", "named", "fp32")]),
        ("--device cuda --precision fp16", [("cuda,cpu", "sibling", "fp16")]),
        ("--device cpu --cache off", [("cpu", "named", "fp32")]),
        ("--backend tract", [("cpu", "named", "fp32")]),
    ],
)
def test_settings_narrow_the_candidates(whereon, flags, expected):
    assert tried(whereon.json("plan", HUB, "--host", HOSTS / "container.json", flags)) == expected


@pytest.mark.parametrize(("failing", "index"), [("", 0), ("load:CUDA", -1)])
def test_a_session_runs_the_first_candidate_that_works(fake, failing, index):
    flags = "--device cuda --fallback lenient"
    candidate = fake.json("plan", HUB, flags)["candidates"][index]
    assert not fake.calls("CreateSession ")
    report = fake.set(fail=failing).run(HUB, flags)
    assert report["active"] == [step["name"] for step in candidate["providers"]]
    assert report["model"]["path"] == candidate["variant"]["path"]


def test_people_get_a_table(whereon):
    text = whereon("plan", HUB, "--host", HOSTS / "container.json").stdout
    rows = [line.removeprefix("tries").split() for line in text[text.index("tries") :].splitlines()]
    assert [(row[1], row[3]) for row in rows] == [
        ("cuda,cpu", "fp16"),
        ("cuda,cpu", "fp32"),
        ("cpu", "fp32"),
    ]


def test_no_runtime_is_needed_and_a_bad_model_is_an_error(whereon):
    assert tried(whereon.json("plan", HUB, "--device cpu --ort-library none.so"))
    assert "none.onnx" in whereon.error(4, "plan none.onnx")

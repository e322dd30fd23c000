"""Under `batching`, any graph gives onnxruntime's numbers, and a sound one is really cut."""

import numpy as np
import pytest
import texts
import whereon
from graphs import generate, run, session


def unused(opened):
    return [each.message for each in opened.report.diagnostics if each.code == "batching_unused"]


def padded(draw):
    """Rows with padding at either end, holes, and now and then nothing at all."""
    rows, length = draw.choice([1, 2, 7, 40]), draw.choice([1, 5, 90])
    real = texts.lengths(*draw.integers(1, length + 1, rows), of=length)
    if draw.random() < 0.3:
        real = real[:, ::-1]
    if draw.random() < 0.3:
        real = real & (draw.random(real.shape) < 0.8)
    return real


@pytest.mark.seeds(60, 3000)
def test_text_models(seed):
    draw = np.random.default_rng(seed)
    steps = [*draw.choice(list(texts.SAFE), draw.integers(0, 4)), "added mask"]
    trap = draw.choice([None, draw.choice([*texts.SEES_PADDING, *texts.MIXES_ROWS])])
    steps = list(draw.permutation([*steps, trap] if trap else steps))
    ending, mask = draw.choice(list(texts.ENDINGS)), draw.choice(list(texts.MASKS))
    model = texts.model(steps, ending, mask)
    ours, plain = whereon.Session(model, device="cpu", batching="trim"), session(model)
    assert bool(unused(ours)) is bool(trap), (steps, unused(ours))
    for _ in range(4):
        real = padded(draw)
        feeds = texts.batch(real, mask, seed)
        (expected,) = plain.run(None, feeds)
        expected = expected if trap else texts.at_real_tokens(expected, real, ending)
        size = np.abs(expected).max()
        np.testing.assert_allclose(
            ours.run(feeds)["y"], expected, atol=1e-4 * size, rtol=0, err_msg=str(steps)
        )
    assert trap or not unused(ours)


@pytest.mark.seeds(15, 1500)
def test_any_graph(seed):
    graph = generate(seed)
    (case,) = graph.cases(1)
    rows = 900_000 // case["x"][0].size + 2  # more than a portion holds
    draw = np.random.default_rng(seed)
    case = {name: value[draw.integers(0, len(value), rows)] for name, value in case.items()}
    case["x"] = case["x"] * draw.uniform(0.2, 1, (rows, *[1] * (case["x"].ndim - 1))).astype("f")
    settings = {"device": "cpu", "opt_level": "none", "intra_threads": 1}
    ours = whereon.Session(graph.model.SerializeToString(), batching="split", **settings)
    for actual, expected in zip(
        ours.run(case).values(), run(graph.model, case).values(), strict=True
    ):
        size = np.abs(expected.astype("d")).max(initial=0, where=np.isfinite(expected))
        is_off = ~np.isclose(actual, expected, atol=1e-3 * size, rtol=0, equal_nan=True)
        assert is_off.mean() < 1e-4, graph  # a tie may fall the other way
    assert (ours.stats().portions > 1) is not bool(unused(ours)), graph

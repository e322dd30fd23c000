"""The bounds on whole rows, pooled_cosine and neighbours, and what the user will notice."""

import lossy
import numpy as np
import onnx
import pytest
from harness import warnings

pytestmark = pytest.mark.suite("default")
VERIFY = "verify other.onnx -i cases --reference model=model.onnx --runs 1"
TOKENS = """g (float[b,t,16] x, float[b,t,16] noise, int64[b,t] attention_mask)
    => (float[b,t,16] hidden) {hidden = %s}"""


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def nearest(rows):
    cosines = unit(rows) @ unit(rows).T
    np.fill_diagonal(cosines, -np.inf)
    return [set(order[:10]) for order in np.argsort(-cosines)]


def noisy_tokens(folder, cases, rows):
    """other.onnx adds noise, and far more at the padding. Returns both sides' pooled rows."""
    onnx.save(lossy.build(TOKENS % "Identity(x)", {}, 17), folder / "model.onnx")
    onnx.save(lossy.build(TOKENS % "Add(x, noise)", {}, 17), folder / "other.onnx")
    (folder / "cases").mkdir()
    draw, sides = np.random.default_rng(0), []
    for index in range(cases):
        x, noise = draw.normal(size=(2, rows, 5 + index, 16)).astype("f")
        mask = np.arange(5 + index) < draw.integers(1, 6, (rows, 1))
        noise *= np.where(mask, 0.2, 5)[..., None]
        np.savez(folder / f"cases/{index}.npz", x=x, noise=noise, attention_mask=np.int64(mask))
        sides.append([(each * mask[..., None]).sum(1, dtype=float) for each in (x, x + noise)])
    return np.concatenate(sides, axis=1)


def test_what_they_mean(whereon, tmp_path):
    exact, off = noisy_tokens(tmp_path, 6, 8)
    pooled = (unit(exact) * unit(off)).sum(1).mean()
    kept = np.mean([len(a & b) / 10 for a, b in zip(nearest(exact), nearest(off), strict=True)])
    bounds = f"--accept pooled_cosine={pooled - 1e-4} --accept hidden:neighbours={kept - 1e-4}"
    result = whereon.json(VERIFY, bounds)
    (accuracy,) = result["accuracy"]
    assert (accuracy["pooled_cosine"], accuracy["neighbours"]) == pytest.approx((pooled, kept))
    assert accuracy["cosine"] < 0.7 < accuracy["neighbours"] < 0.95
    assert warnings(result) == []
    for name, figure in (("pooled_cosine", pooled), ("neighbours", kept)):
        assert f"misses {name}" in whereon.error(1, VERIFY, f"--accept {name}={figure + 1e-4}")

    said = whereon(VERIFY, "--accept cosine=0").stdout
    assert f"hidden: on average, {np.floor(kept * 1000) / 100:.2f} of a row's 10 nearest" in said
    assert "top class" not in said


def test_saved_outputs_keep_the_mask(whereon, tmp_path):
    noisy_tokens(tmp_path, 3, 4)
    run = "run other.onnx -i cases/0.npz --expect-outputs saved"
    whereon.json("verify model.onnx -i cases --save saved --accept pooled_cosine=0.95")
    assert whereon.json(run)["expected_outputs"]["cases_run"] == 3
    whereon.json("verify model.onnx -i cases --save saved --accept pooled_cosine=0.999")
    assert "misses pooled_cosine" in whereon.error(1, run)


def test_few_rows_prove_little(whereon, tmp_path):
    noisy_tokens(tmp_path, 6, 2)
    assert warnings(whereon.json(VERIFY, "--accept neighbours=0.5")) == ["weak_bound"]
    said = whereon.error(5, "tune model.onnx -i cases --accept neighbours=0.5")
    assert ("needs 12 rows" in said, "it has 6" in said) == (True, True)
    (tmp_path / "cases/0.npz").unlink()
    assert "it has 10" in whereon.error(1, VERIFY, "--accept neighbours=0.5")


def test_equal_rows_are_neighbours_in_any_order(whereon, tmp_path):
    noisy_tokens(tmp_path, 1, 1)
    draw = np.random.default_rng(0)
    x = np.repeat(draw.normal(size=(2, 1, 16)), 20, axis=0).astype("f")
    noise = draw.normal(size=x.shape).astype("f") / 100
    np.savez(tmp_path / "cases/0.npz", x=x, noise=noise, attention_mask=np.ones((40, 1), "i8"))
    whereon.json(VERIFY, "--accept neighbours=1")


def test_a_form_needs_a_margin_and_its_top_classes_are_told(whereon, tmp_path):
    graph = "g (float[n,64] x) => (float[n,8] logits) {logits = MatMul(x, w)}"
    lossy.save(tmp_path, lossy.build(graph, {"w": (64, 8)}, 17), 8, free=40)
    derive = "derive model.onnx -i cases --precision int8 -o model_q8.onnx --accept neighbours=0.5"
    (accuracy,) = whereon.json(derive)["accuracy"]
    tune = f"tune model.onnx -i cases --accept neighbours={accuracy['neighbours'] - 1e-6}"
    flags = "--for memory --intra-threads 1 --backend ort --batching off --budget 1h"
    said = whereon(tune, flags, env={"_WHEREON_PYTHON": "/bin/false"}).stdout
    assert "too little margin" in said

    verify = "verify model_q8.onnx -i cases --reference model=model.onnx --accept cosine=0.9"
    cases = [dict(np.load(file)) for file in tmp_path.glob("cases/*")]
    tops = [lossy.outputs(tmp_path / f"{n}.onnx", cases).argmax(1) for n in ("model", "model_q8")]
    said = whereon(verify).stdout
    assert f"the top class stays the same in {(tops[0] == tops[1]).sum()} of 320 vectors" in said
    assert "nearest" not in said

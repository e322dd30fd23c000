"""What a bound and a race must not miss, and the words for what cannot be judged."""

import shutil

import lossy
import numpy as np
import onnx
import pytest
from harness import MODELS, ROOT, warnings
from models import parse, with_weights
from onnxruntime.quantization import quantize_dynamic

pytestmark = pytest.mark.suite("default")
DRAW = np.random.default_rng


def judged(whereon, actual, expected, *bounds):
    """Each has a tensor for each case."""
    sizes = ",".join("abcd"[: expected[0].ndim])
    graph = f"g (float[{sizes}] x) => (float[{sizes}] y) {{y = Identity(x)}}"
    onnx.save(parse(graph), whereon.folder / "m.onnx")
    for name, tensors in (("x", actual), ("y", expected)):
        (whereon.folder / name).mkdir(exist_ok=True)
        for index, tensor in enumerate(tensors):
            np.save(whereon.folder / f"{name}/{index:02}.npy", np.float32(tensor))
    verify = "verify m.onnx -i x --expect y --runs 1"
    return [whereon(verify, b and f"--accept {b}").returncode for b in bounds]


@pytest.mark.parametrize(
    "layout",
    [
        lambda a: a,
        lambda a: a.transpose(0, 1, 3, 2),
        lambda a: a.transpose(0, 3, 1, 2),
        lambda a: a.transpose(0, 3, 1, 2).reshape(-1),
        lambda a: a.reshape(1, -1),
    ],
)
@pytest.mark.parametrize("largest", [30, 640])
def test_boxes_do_not_hide_scores(whereon, layout, largest):
    exact = DRAW(0).random((6, 1, 6, 7, 5)) * ([largest] * 4 + [1])
    coarse = np.concatenate([exact[..., :4], np.round(exact[..., 4:] * 2) / 2], -1)
    close = exact * DRAW(1).uniform(0.9995, 1.0005, exact.shape)
    bounds = ("cosine=0.998", "worst_cosine=0.99", "error=0.02")
    for actual, status in ((coarse, 1), (close, 0)):
        tensors = ([layout(case) for case in each] for each in (actual, exact))
        assert judged(whereon, *tensors, *bounds) == [status] * 3


def test_boxes_hide_scores_from_no_tolerance_and_no_argmax(whereon):
    exact = DRAW(0).random((2, 1, 7, 6, 6)) * np.reshape([320] * 4 + [1] * 3, (7, 1, 1))
    off = exact + np.reshape([0] * 6 + [0.05], (7, 1, 1))
    assert judged(whereon, off, exact, "") == [1]
    rows = exact.transpose(0, 1, 3, 4, 2)
    assert judged(whereon, rows[..., [0, 1, 2, 3, 5, 6, 4]], rows, "argmax=0.9") == [1]


def test_a_large_channel_that_is_mostly_zero_hides_no_scores(whereon):
    exact = DRAW(0).uniform(0.8, 1.2, (6, 50, 9)) * ([500] * 4 + [0] * 4 + [2])
    exact[:, 0, 4:8] = np.geomspace(3, 150, 6)[:, None]  # no gap between the magnitudes
    off = exact * ([1] * 8 + [1.2])
    assert judged(whereon, off, exact, "error=0.025") == [1]
    assert judged(whereon, exact * 1.001, exact, "error=0.025") == [0]


def test_neither_masks_nor_a_large_case_hide_the_rest(whereon):
    logits, noise = DRAW(0).normal(size=(2, 6, 4, 30))
    masked = DRAW(1).random(logits.shape) < 0.3
    exact, off = np.where(masked, -1e9, logits), np.where(masked, -1e9, logits + noise)
    assert judged(whereon, off, exact, "cosine=0.998", "error=0.02") == [1, 1]
    sizes = np.reshape([1e3] + [1] * 5, (6, 1, 1))
    assert judged(whereon, logits * sizes + noise, logits * sizes, "error=0.02") == [1]


@pytest.mark.parametrize(("rows", "width"), [(1, 2), (1, 10), (1, 384), (1, 1000), (9, 384)])
def test_ordinary_outputs_are_judged_as_a_whole(whereon, rows, width):
    logits, noise = DRAW(width).normal(size=(2, 12, rows, width))
    logits[..., 7::100] *= 1e-30  # as embeddings have
    noise[..., 7::100] *= 1e-30
    exact, off = logits * 4, logits * 4 + noise * 0.02
    for squash in (
        lambda x: x,
        lambda x: np.maximum(x, 0) + (width < 10),
        lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True),
        lambda x: 1 / (1 + np.exp(8 - x)),
    ):
        assert judged(whereon, squash(off), squash(exact), "cosine=0.998", "error=0.04") == [0, 0]


def trials_on_sizes(whereon, build, flags):
    """The trials where no size comes again, and where all do.

    The provider takes 20 ms for Relu. Abs takes it 200 ms on a new size, and then no time.
    """
    for name, op, dtype in (("m", "Relu", np.float32), ("m_fp16", "Abs", np.float16)):
        graph = f"g (float[n] x) => (float[n] y) {{a = {op}(x) b = Cast <to=1> (w) y = Mul(a, b)}}"
        onnx.save(with_weights(parse(graph), w=dtype([2])), whereon.folder / f"{name}.onnx")
    plugin = "--plugin", build / "fakes/libtest_plugin.so"
    for folder, sizes in (("new", range(1, 11)), ("again", [1, 2] * 5)):
        (whereon.folder / folder).mkdir()
        for index, size in enumerate(sizes):
            np.save(whereon.folder / f"{folder}/{index}.npy", np.full(size, index + 1, np.float32))
        tune = f"tune m.onnx -i {folder} --device test --budget 1h --intra-threads 1 --backend ort"
        result = whereon.json(tune, flags, *plugin, env={"PLUGIN_FAULT": "slow_on_new_sizes"})
        yield {trial["name"]: trial for trial in result["trials"]}


@pytest.mark.parametrize("workers", [1, 2], ids=["in lanes", "in a race"])
def test_a_form_is_timed_on_new_sizes_as_on_its_first_run(whereon, build, workers):
    flags = f"--accept error=0.01 --workers {workers}"
    trials = [t["m_fp16.onnx"] for t in trials_on_sizes(whereon, build, flags)]
    # Only a form that can win is judged on all the cases.
    assert [(each["outcome"], each["cases"]) for each in trials] == [("worse", 4), ("kept", 5)]


@pytest.mark.slow
def test_so_is_a_setting_without_bounds(whereon, build):
    flags = "--fp16-model m_fp16.onnx --opt-level all --batching off"
    trial = next(trials_on_sizes(whereon, build, flags))["precision=fp16"]
    assert trial["outcome"] == "worse"
    assert trial["detail"] == "it gains only on sizes that it has run before"


def test_random_outputs_cannot_be_compared(whereon, tmp_path):
    graph = """g (float[n,64] x) => (float[n,64] y)
        {h = MatMul(x, w) r = RandomNormalLike(h) y = Add(h, r)}"""
    lossy.save(tmp_path, lossy.build(graph, {"w": (64, 64)}, 17))
    for status, command in (
        (1, "verify"),
        (1, "verify --accept error=0.1"),
        (5, "tune --accept error=0.1"),
        (0, "derive --precision int8 -o small.onnx"),
    ):
        result = whereon(command, "model.onnx -i cases")
        assert result.returncode == status
        assert "cannot be compared: it is random" in result.stderr
        assert "off by" not in result.stderr
        assert "error 1." not in result.stdout


def test_outputs_of_other_lengths_cannot_be_compared(whereon, tmp_path):
    graph = """g (float[n,64] x) => (float[m] y) <float zero = {0}>
        {h = MatMul(x, w) f = Flatten <axis = 0> (h) g = Squeeze(f)
         c = Greater(g, zero) y = Compress(g, c)}"""
    lossy.save(tmp_path, lossy.build(graph, {"w": (64, 512)}, 17), free=16)
    said = whereon("tune model.onnx -i cases --accept error=0.1 --backend ort --budget 1h").stdout
    (result,) = (line for line in said.splitlines() if line.startswith("result"))
    assert "'y' cannot be compared: it is float32[" in result
    assert "no error" not in said


def test_a_bad_case_is_named(whereon, tmp_path):
    lossy.save(tmp_path, lossy.build(*lossy.DENSE))
    for odd in ("01", "04"):  # one that would calibrate, and one that would judge
        file = tmp_path / f"cases/{odd}.npz"
        good = file.read_bytes()
        np.savez(file, x=np.ones((1, 1, 64), np.int32))
        for command in ("verify", "bench", "profile", "tune", "tune --accept cosine=0.9"):
            assert f"{odd}.npz: input 'x'" in whereon.error(5, command, "model.onnx -i cases")
        file.write_bytes(good)

    (folder,) = shutil.copytree(ROOT / "tests/stored/recording-1", tmp_path / "calls").iterdir()
    (folder / "00.case").touch()
    assert "00.case: it is damaged" in whereon.error(5, "tune calls")
    (folder / "recording.json").write_text('{"schema": 1, "dig')
    assert "recording.json" in whereon.error(5, "tune calls")


def test_a_missed_bound_does_not_advise_a_bound(whereon):
    said = whereon.error(1, "verify", MODELS / "hub", "--precision fp16 --accept error=0")
    assert "--accept" not in said
    assert "--tolerance" not in said


def test_the_text_says_that_a_result_depends_on_its_batch(whereon, tmp_path):
    lossy.save(tmp_path, lossy.build(*lossy.DENSE), 0)
    quantize_dynamic(tmp_path / "model.onnx", tmp_path / "q.onnx", reduce_range=True)
    for command in ("run --random", "inspect"):
        assert "depends on the rest of its batch" in whereon(command, "q.onnx").stdout
        assert "batch" not in whereon(command, "model.onnx").stdout.replace(str(tmp_path), "")
    assert warnings(whereon.json("run q.onnx --random")) == []

"""bench, verify and tune. No test depends on how fast this machine is."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import MODELS, wait_for, warnings
from models import parse

RELU = MODELS / "relu.onnx"
ONCE = pytest.mark.suite("default")


@pytest.fixture
def plugin(build):
    return ("--plugin", build / "fakes/libtest_plugin.so")


def fault(name):
    return {"env": {"PLUGIN_FAULT": name}}


def failed(whereon, *arguments, **options):
    result = whereon("verify", *arguments, "--json", **options)
    assert result.returncode == 1, result.stdout + result.stderr
    return json.loads(result.stdout)


def test_bench_compares_side_by_side(whereon, plugin, tmp_path):
    (tmp_path / "one thread.toml").write_text("intra_threads = 1")
    flags = "--dim n=2,300 --seconds 20ms --html b.html --device cpu --compare device=test"
    others = "--compare 'one thread.toml' --compare 'providers=cuda,tensorrt fallback=strict'"
    result = whereon.json("bench", RELU, *plugin, flags, others, **fault("slow"))
    assert [(case["label"], case["made_up"]) for case in result["cases"]] == [
        ("n=2", ["x"]),
        ("n=300", ["x"]),
    ]
    baseline, slow, single, broken, control = result["rows"][5:]
    assert [list(row["report"]["placement"]) for row in (baseline, slow)] == [["cpu"], ["test"]]
    assert single["report"]["settings"]["intra_threads"] == 1
    assert (broken["error"]["code"], broken["p50"]) == ("unavailable", None)

    # The plugin sleeps for 20 ms where the CPU needs microseconds.
    assert slow["p50"] > 0.02 > slow["cpu"]
    assert (slow["p99"], slow["throughput"] < 50) == (None, True)
    assert slow["ratios"]["p50"]["verdict"] == slow["ratios"]["throughput"]["verdict"] == "worse"
    assert (control["control"], control["report"]["settings"]) == (
        True,
        baseline["report"]["settings"],
    )
    assert set(baseline["ratios"].values()) == {None}
    assert (baseline["p90"] is None) == (baseline["runs"] < 10)
    assert baseline["p50"] <= (baseline["p90"] or baseline["p50"])
    assert baseline["peak_bytes"] >= baseline["retained_bytes"] > 1e6

    page = (tmp_path / "b.html").read_text()
    assert page.count("<svg") == 4
    assert "× slower" in page
    assert not re.search(r"<script|src=|href=|url\(", page)


@ONCE
def test_bench_on_files_with_names_that_stay_text(whereon, tmp_path):
    model = parse("g (float[n] x) => (float[n] y) {y = Relu(x)}")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "<script>\x1b[2J"
    onnx.save(model, tmp_path / "<b>.onnx")
    for size in (3, 5):
        np.save(tmp_path / f"{size}.npy", np.ones(size, np.float32))
    result = whereon("bench '<b>.onnx' -i 3.npy -i 5.npy --workers 2 --seconds 1ms --html b.html")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.findall(r"case \d .*=(\d)", result.stdout) == ["3", "5"]
    assert not re.search("\x1b|random: ", result.stdout)
    assert not re.search("<script|<b>|\x1b", (tmp_path / "b.html").read_text())


@pytest.mark.parametrize(
    ("status", "flags", "words"),
    [
        (2, "bench --compare devise=cpu", "did you mean"),
        (2, "bench --compare cpu", "neither settings nor a file"),
        (2, "bench --dim n=1,2 --shape x=1 --shape x=2 --shape x=3", "one size per case"),
        (7, "bench --html no/such/page.html", "no folder"),
        (3, "bench --dim n=1 --device cuda", "not_in_runtime"),
        (2, "tune --for speed", "latency, throughput, memory"),
        (2, "tune --budget soon", "90s"),
        (2, "verify --tolerance -1", "0 or more"),
        (2, "verify --runs 0", "at least 1"),
        (2, "cache export", "whereon tune"),
    ],
)
def test_refusals(whereon, status, flags, words):
    assert words in whereon.error(status, flags, RELU)


def test_verify_passes_and_says_what_was_made_up(whereon, plugin):
    result = whereon.json("verify", RELU, *plugin, "--device test")
    assert (result["passed"], result["cases"][0]["made_up"]) == (True, ["x"])
    assert [list(result[side]["placement"]) for side in ("report", "reference")] == [
        ["test"],
        ["cpu"],
    ]
    assert "random: x" in whereon("verify", RELU).stdout
    assert "does not run on random inputs" in whereon.error(5, "verify", reshaping(whereon))


def reshaping(whereon):
    graph = "g (float[b,n] x) => (float[7] y) <int64[1] to = {7}> {a = Neg(x) y = Reshape(a, to)}"
    onnx.save(parse(graph), whereon.folder / "seven.onnx")
    return "seven.onnx"


def test_verify_measures_wrong_numbers(whereon, plugin, tmp_path):
    (tmp_path / "x.json").write_text("[3, 4, -1]")
    arguments = (RELU, *plugin, "--device test -i x.json")
    result = failed(whereon, *arguments, **fault("wrong"))  # each is one too high
    (check,) = result["outputs"]
    cosine = np.dot([3, 4, 0], [4, 5, 1]) / 5 / np.sqrt(42)
    figures = [check[f"{kind}_error"] for kind in ("absolute", "relative", "elementwise")]
    assert [*figures, check["cosine"]] == pytest.approx([1, 1 / 4, 1 / 3, cosine])
    assert result["error"]["code"] == "mismatch"
    for allowance in ("--tolerance 0.26", "--atol 1"):
        assert whereon.json("verify", *arguments, allowance, **fault("wrong"))["passed"]

    (check,) = failed(whereon, *arguments, **fault("nan"))["outputs"]
    assert (check["first_failed_run"], check["nans"]) == (2, 3)


@ONCE
def test_verify_survives_a_crash_and_a_hang(whereon, plugin):
    arguments = ("verify", RELU, *plugin, "--device test --dim n=1")
    assert "giving up" in whereon.error(6, *arguments, **fault("crash"))
    assert "within 10 s" in whereon.error(6, *arguments, "--time-limit 10", **fault("hang"))


def test_verify_against_stored_outputs(whereon, tmp_path):
    pair = (MODELS / "pair.onnx", "--random --dim n=4")
    whereon.json("run", *pair, "-o stored.npz")
    assert whereon.json("verify", *pair, "--expect stored.npz")["reference"] is None
    assert not failed(whereon, *pair, "--expect stored.npz --seed 1")["passed"]
    np.save(tmp_path / "short.npy", np.zeros(3, np.float32))
    result = failed(whereon, *pair, "--expect gap=short.npy")
    assert result["outputs"][0]["problem"] == "it is float32[4], not float32[3]"
    assert warnings(result) == ["output_not_checked"]
    assert "no output 'a'" in whereon.error(5, "verify", *pair, "--expect a=short.npy")


def test_half_precision_has_a_wider_tolerance(whereon):
    result = whereon.json("verify", MODELS / "hub", "--precision fp16")
    assert (result["report"]["precision"], result["reference"]["precision"]) == ("fp16", "fp32")
    assert 0 < result["outputs"][0]["relative_error"] < result["tolerance"]["relative"] == 0.01
    assert failed(whereon, MODELS / "hub", "--precision fp16 --tolerance 1e-7")


def outcomes(result):
    return {trial["name"]: trial["outcome"] for trial in result["trials"]}


# With these given, only the device is left to vary.
PINNED = "--dim n=4 --intra-threads 1 --opt-level all --batching off --budget 1h"


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("crash", "crashed"),
        ("hang", "timed_out"),
        ("nan", "wrong_numbers"),
        ("compile", "unavailable"),
    ],
)
@ONCE
def test_tune_drops_a_provider_that_is_broken(whereon, plugin, name, outcome):
    limit = "--time-limit 10" if name == "hang" else ""
    result = whereon.json("tune", RELU, *plugin, PINNED, limit, **fault(name))
    assert outcomes(result) == {"as given": "start", "device=test": outcome}
    assert list(result["report"]["placement"]) == ["cpu"]


@ONCE
def test_the_cpu_wins_where_the_accelerator_is_slower(machine, plugin, tmp_path):
    machine.add_gpu("nvidia")
    slow = {"env": {"PLUGIN_FAULT": "slow", "PLUGIN_NAME": "CudaExecutionProvider"}}
    assert machine.run(RELU, *plugin, **slow)["accelerator_registered"] == "cuda"
    result = machine.json("tune", RELU, *plugin, PINNED, "--export best.toml", **slow)
    assert (outcomes(result)["device=cpu"], result["cost"]["verdict"]) == ("kept", "better")

    report = machine.run(RELU, *plugin, **slow)
    assert (report["accelerator_requested"], report["active"]) == ("auto", ["cpu"])
    settings = {"device": "cpu"}  # what was pinned is not stored
    assert report["profile"] == {"aim": "latency", "file": result["profile"], "settings": settings}

    explicit = machine.run(RELU, *plugin, "--intra-threads 2", **slow)
    assert (explicit["settings"]["intra_threads"], explicit["active"]) == (2, ["cpu"])
    for flags in ("--device gpu", "--policy latency", "--cache off", "--workers 2"):
        other = machine.run(RELU, *plugin, flags, **slow)
        assert (other["profile"], other["accelerator_registered"]) == (None, "cuda")

    machine("cache export", RELU, *plugin, "-o stored.json", **slow)
    for file in ("best.toml", "stored.json"):
        exported = machine.run(RELU, "--cache off --config", file, **slow)
        assert exported["fingerprint"] == report["fingerprint"]


@ONCE
def test_tune_keeps_to_what_cannot_change_numbers_that_are_random(whereon, tmp_path):
    onnx.save(
        parse("g (float[9] x) => (float[9] y) {y = RandomUniformLike(x)}"), tmp_path / "r.onnx"
    )
    result = whereon.json("tune r.onnx --for memory --budget 1h --intra-threads 1")
    assert "not_deterministic" in warnings(result)
    assert list(outcomes(result)) == ["as given", "policy=low_memory", "cpu_arena=false"]
    assert warnings(failed(whereon, "r.onnx")) == ["not_deterministic"]


@ONCE
@pytest.mark.parametrize(
    "command", ["bench --html page.html", "tune --export a.toml", "cache warm"]
)
def test_ctrl_c_leaves_nothing_behind(whereon, plugin, tmp_path, tmp_path_factory, command):
    terminal, its_end = pty.openpty()
    mark = tmp_path_factory.mktemp("plugin") / "hangs"
    hanging = {"PLUGIN_FAULT": "hang", "PLUGIN_HANG_FILE": str(mark), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [whereon.program, *command.split(), RELU, *plugin, "--device", "test"],
        env=whereon.environment() | hanging,
        cwd=tmp_path,
        stderr=its_end,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(mark.exists, process)
        os.killpg(process.pid, signal.SIGINT)
    assert re.match(rb"\r +\d+%  \w", os.read(terminal, 100))
    assert process.returncode == -signal.SIGINT
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert list(Path(tmp_path).iterdir()) == []

"""An unchanged C program under exec, with every way to load and to run."""

import shutil

import numpy as np
import onnx
import pytest
from harness import BUILD, MINILM, MODELS, ROOT, reasons, runtime, warnings, webgpu
from launched import compile_in_c, launch, same_with_and_without

LINEAR = MODELS / "linear.onnx"
TRACT = f"--backend tract --tract-library {BUILD}/lib/whereon/libtract.so"
LEAKS = pytest.mark.suite("default")  # old runtimes do, which the sanitizer would report
LOADS = ["path", "bytes", "packed-path", "packed-bytes"]
RUNS = ["plain", "buffer", "binding", "async"]


@pytest.fixture(scope="module")
def compile_for(request, tmp_path_factory):
    checks = ["-fsanitize=address,undefined"] * (request.config.option.suite == "sanitized")
    return lambda library, **how: compile_in_c(
        tmp_path_factory.mktemp("c"), library, *checks, **how
    )


@pytest.fixture(scope="module")
def program(compile_for):
    return compile_for(runtime(), is_linked=True)


@pytest.mark.parametrize(("load", "how"), [(load, how) for load in LOADS for how in RUNS])
def test_each_way_to_load_and_to_run(whereon, program, load, how):
    under = same_with_and_without(whereon, program, LINEAR, load, how)
    assert (under.placements(), under.runs, under.stderr) == ([["cpu"]], 1, "")
    assert under.reports[0]["state"] == "closed"
    assert under.reports[0]["settings"]["threads_decided_by"] == "application"


@pytest.mark.parametrize("how", RUNS)
def test_another_backend_answers_as_the_runtime_would(whereon, program, how):
    model = onnx.load(LINEAR)
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    onnx.save(model, whereon.folder / "model.onnx")
    under = same_with_and_without(whereon, program, "model.onnx bytes", how, flags=TRACT)
    assert "cat,dog" in under.stdout
    assert under.reports[0]["backend"] == ("ort" if how == "binding" else "tract")
    if how == "binding":
        flags = TRACT + " --fallback strict"
        refused = launch(whereon, program, LINEAR, "path binding", flags=flags, status=40)
        assert "only ONNX Runtime can serve an IO binding" in refused.stderr


@pytest.mark.parametrize(
    "section",
    [
        pytest.param("onnxruntime-1.20", marks=LEAKS),
        "onnxruntime-1.22",
        "onnxruntime-1.27",
        "onnxruntime-node",
    ],
)
def test_a_runtime_that_is_opened_and_closed_twice(whereon, compile_for, section):
    program = compile_for(runtime(section))
    under = same_with_and_without(whereon, program, LINEAR, "path plain cpu-by-name")
    assert [r["ort"]["library"] for r in under.reports] == [str(runtime(section).resolve())] * 2
    assert under.reports[0]["settings"]["cpu_arena"] is False
    assert under.reports[0]["accelerator_requested"] == "cpu"


@LEAKS
def test_a_runtime_that_is_too_old(whereon, compile_for):
    program = compile_for(runtime("onnxruntime-1.19"))
    lenient = launch(whereon, program, LINEAR, flags="")
    assert (lenient.stdout, lenient.reports) == (launch(whereon, program, LINEAR).stdout, [])
    strict = launch(whereon, program, LINEAR, flags="--fallback strict", status=3)
    assert (strict.stdout, "too old" in strict.stderr, "too old" in lenient.stderr) == (
        "",
        True,
        True,
    )


def test_a_provider_that_is_missing(whereon, program):
    arguments = program, LINEAR, "path plain cuda"
    launch(whereon, *arguments, status=40)
    lenient = launch(whereon, *arguments, flags="")
    assert lenient.stdout == launch(whereon, program, LINEAR).stdout
    assert reasons(lenient.reports[0]) == {"cuda": "not_in_runtime"}
    assert "cuda is skipped" in lenient.stderr
    strict = launch(whereon, *arguments, flags="--device cuda --fallback strict", status=40)
    assert "status 11: " in strict.stderr
    assert "hint: " in strict.stderr
    assert "no session" not in strict.stderr


@pytest.mark.suite("default")
def test_the_programs_provider_keeps_its_options_and_falls_back(fake, compile_for):
    arguments = compile_for(fake.library), LINEAR, "bytes plain cuda"
    env = {"WHEREON_ORT_LIBRARY": None}
    report = launch(fake, *arguments, flags="", env=env).reports[0]
    assert list(report["placement"]) == ["cuda"]
    assert report["providers"][0]["options"] == {"device_id": "1", "gpu_mem_limit": "1000000"}
    moved = launch(fake.set(fail="run:CUDA"), *arguments, flags="", env=env)
    assert (reasons(moved.reports[0]), moved.runs) == ({"cuda": "run_failed"}, 2)


@pytest.mark.suite("default")
def test_an_accelerator_that_the_program_never_heard_of(whereon, program):
    flags = "--device webgpu --fallback strict"
    under = launch(whereon, program, LINEAR, flags=flags, env=webgpu())
    assert under.placements() == [["webgpu"]]
    np.testing.assert_allclose(under.numbers, launch(whereon, program, LINEAR).numbers, atol=1e-5)


def test_a_session_that_whereon_did_not_open(whereon, program):
    under = same_with_and_without(whereon, program, LINEAR, "editor", flags="")
    assert (under.reports, "without whereon" in under.stderr) == ([], True)
    refused = launch(whereon, program, LINEAR, "editor", flags="--fallback strict", status=40)
    assert "cannot verify where this session runs" in refused.stderr


def test_the_runtimes_own_errors_keep_their_codes(whereon, program):
    (whereon.folder / "text.onnx").write_text("not a model")
    for model in ("missing.onnx", "text.onnx"):
        plain = launch(whereon, program, model, status=40).stderr
        under = launch(whereon, program, model, flags="", status=40).stderr
        assert plain.partition(":")[0] == under.partition(":")[0]
        assert plain.partition(": ")[2].strip() in under


@pytest.mark.parametrize("how", ["plain", "buffer", "async"])
def test_batching_and_recording(whereon, program, how):
    arguments = program, MINILM / "onnx/model.onnx", "path", how
    under = launch(whereon, *arguments, flags="--batching trim --record calls")
    np.testing.assert_allclose(under.numbers, launch(whereon, *arguments).numbers, atol=1e-5)
    assert under.reports[0]["influences"] == {"batching": "trim"}
    assert warnings(under.reports[0]) == []
    assert len(list(whereon.folder.glob("calls/*/*.case"))) == 1
    shutil.rmtree(whereon.folder / "calls")


@pytest.mark.suite("default")
@pytest.mark.bf16
def test_bf16(whereon, program):
    under = launch(whereon, program, LINEAR, flags="--precision bf16 --fallback strict")
    assert under.reports[0]["backend"] == "openvino"
    np.testing.assert_allclose(under.numbers, launch(whereon, program, LINEAR).numbers, rtol=0.02)


def test_a_tuned_form_and_the_cache(whereon, program):
    stored = ROOT / "tests/stored"
    model = stored / "recording-1/43cbfa731f9c/model/model.onnx"
    flags = f"--precision tuned --tuned-dir {stored / 'tuned-2'} --fallback strict --cache write"
    for status in ("miss", "hit"):
        report = launch(whereon, program, model, flags=flags).reports[0]
        assert report["numerics"]["quantization"] is not None
        assert report["cache"]["status"] == status

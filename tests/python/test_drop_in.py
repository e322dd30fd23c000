import json

import numpy as np
import onnxruntime
import pytest
import whereon
from harness import BUILD, MODELS, reasons
from models import parse
from onnxruntime.capi import onnxruntime_pybind11_state as native

pytestmark = pytest.mark.suite("default")
RELU = MODELS / "relu.onnx"
X = np.array([-1, 2], np.float32)
PLUGIN = BUILD / "fakes/libtest_plugin.so"
APP = f"""
    import sys
    from onnxruntime import InferenceSession
    session = InferenceSession({str(RELU)!r}, providers=["CPUExecutionProvider"])
    (y,) = session.run(None, {{"x": [-1, 2]}})
    print(y.tolist(), session.get_providers()[0], *sys.argv[1:])
"""


def test_it_is_an_inference_session():
    session = whereon.InferenceSession(
        RELU,
        providers=[("CUDAExecutionProvider", {"device_id": 0})],
        disabled_optimizers=["ConstantFolding"],
    )
    assert isinstance(session, onnxruntime.InferenceSession)
    assert session.run(None, {"x": X})[0].tolist() == [0, 2]
    assert (session.get_providers(), session._model_path) == (["CPUExecutionProvider"], str(RELU))
    assert (session.get_inputs()[0].name, session.get_modelmeta().graph_name) == ("x", "relu")
    assert reasons(session.report) == {"cuda": "not_in_runtime"}
    assert session.report.placement == {"cpu": {"nodes": 1, "ops": {"Relu": 1}}}
    assert session.report.influences == {"disabled_optimizers": "ConstantFolding"}
    assert (
        whereon.InferenceSession(RELU).report.fingerprint
        == whereon.Session(RELU).report.fingerprint
    )


def test_io_binding_and_set_providers():
    session = whereon.InferenceSession(RELU.read_bytes(), plugins=[PLUGIN], device="test")
    assert list(session.report.placement) == ["test"]
    session.set_providers(["CPUExecutionProvider"])
    assert list(session.report.placement) == ["cpu"]
    binding = onnxruntime.IOBinding(session)
    binding.bind_cpu_input("x", X)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    assert binding.copy_outputs_to_cpu()[0].tolist() == [0, 2]


def test_the_callers_options_are_respected_and_unchanged():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 3
    options.add_free_dimension_override_by_name("n", 2)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = whereon.InferenceSession(RELU, options, cpu_arena=False)
    used = session.get_session_options()
    assert (
        used.intra_op_num_threads,
        used.enable_cpu_mem_arena,
        session.get_inputs()[0].shape,
    ) == (3, False, [2])
    assert [session.report.settings[key] for key in ("intra_threads", "spin")] == [3, False]
    assert (options.intra_op_num_threads, options.enable_cpu_mem_arena) == (3, True)
    with pytest.raises(RuntimeError):
        options.get_session_config_entry("session.intra_op.spin_duration_us")


def test_onnxruntimes_own_exceptions():
    with pytest.raises(native.NoSuchFile):
        whereon.InferenceSession("nowhere.onnx")
    with pytest.raises(native.InvalidProtobuf):
        whereon.InferenceSession(b"junk junk")
    with pytest.raises(native.Fail):
        whereon.InferenceSession(
            parse("g (float[1] x) => (float[1] y) {y = Relu(x)}", ir_version=99).SerializeToString()
        )
    with pytest.raises(native.InvalidArgument):
        whereon.InferenceSession(RELU).run(None, {"x": np.ones(1)})
    with pytest.raises(ValueError, match="missing"):
        whereon.InferenceSession(RELU).run(None, {})
    with pytest.raises(native.EPFail, match="not_in_runtime"):
        whereon.InferenceSession(RELU, device="cuda", fallback="strict")


@pytest.mark.parametrize(
    ("fallback", "failing_run", "moves"),
    [("lenient", 2, True), ("strict", 1, True), ("strict", 2, False)],
)
def test_the_cores_rules_of_moving(monkeypatch, fallback, failing_run, moves):
    monkeypatch.setenv("PLUGIN_FAIL_RUN", str(failing_run))
    session = whereon.InferenceSession(
        RELU, providers=["test"], plugins=[PLUGIN], fallback=fallback
    )
    assert session.run(None, {"x": X})[0].tolist() == [0, 2]
    if moves:
        assert session.run(None, {"x": X})[0].tolist() == [0, 2]
        assert (reasons(session.report), session.get_providers()) == (
            {"test": "run_failed"},
            ["CPUExecutionProvider"],
        )
    else:
        with pytest.raises(native.EPFail, match="told to fail"):
            session.run(None, {"x": X})
        assert list(session.report.placement) == ["test"]


def test_the_launchers_settings_win(python, tmp_path):
    printed = python.output(APP, "-m whereon --report r.json --device=test --plugin", PLUGIN)
    assert printed == "[0.0, 2.0] TestExecutionProvider"
    assert [
        list(report["placement"]) for report in json.loads((tmp_path / "r.json").read_text())
    ] == [["test"]]
    result = python("-m whereon -m app --device mine")
    assert result.stdout.strip() == "[0.0, 2.0] CPUExecutionProvider --device mine"
    assert "whereon: 'relu.onnx': nodes on cpu (1)" in result.stderr


def test_exit_statuses(python):
    assert python.script("raise SystemExit(42)", "-m whereon").returncode == 42
    assert python.script("print('ran')", "-m whereon --device cudda").returncode == 2
    result = python.script(APP, "-m whereon --device cuda --fallback strict")
    assert (result.returncode, result.stdout) == (1, "")
    assert "does not have CUDAExecutionProvider" in result.stderr


def test_worker_processes(python, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import builtins; builtins.customised = True")
    source = f"""
        import multiprocessing, subprocess, sys

        def work():
            import onnxruntime
            assert customised
            onnxruntime.InferenceSession({str(RELU)!r})

        if __name__ == "__main__":
            for method in ("fork", "spawn"):
                worker = multiprocessing.get_context(method).Process(target=work)
                worker.start()
                worker.join()
            subprocess.run([sys.executable, "-c", "import app; app.work()"], check=True)
    """
    python.output(
        source,
        "-m whereon --intra-threads 5 --report r.json",
        env={"PYTHONPATH": tmp_path / "site"},
    )
    assert [
        r["settings"]["intra_threads"] for r in json.loads((tmp_path / "r.json").read_text())
    ] == [5] * 3


@pytest.mark.parametrize("first", ["pass", "import onnxruntime", "whereon.InferenceSession"])
def test_install(python, first):
    source = f"""
        import whereon
        {first}
        whereon.install(intra_threads=5)
        import onnxruntime
        print(onnxruntime.InferenceSession({str(RELU)!r}).report.settings["intra_threads"])
    """
    assert python.output(source) == "5"

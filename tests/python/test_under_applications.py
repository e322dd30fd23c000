"""What the launcher and the drop-in owe to an application that knows nothing of them."""

import threading

import numpy as np
import onnx
import onnxruntime
import pytest
import whereon
from harness import BUILD, MINILM, MODELS, ROOT
from models import parse, with_weights

pytestmark = pytest.mark.suite("default")
X = {"x": np.array([1, -2], "f")}


@pytest.mark.parametrize(
    ("own", "flags", "expected"),
    [
        (64, "", "64 application"),
        (64, "--workers 1000", "1 workers"),
        (1, "--workers 1", "1 application"),
        (64, "--intra-threads 3", "3 setting"),
    ],
)
def test_who_decides_the_threads(python, own, flags, expected):
    source = f"""
        import onnxruntime
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = {own}
        session = onnxruntime.InferenceSession("{MODELS}/relu.onnx", options)
        used = session.get_session_options().intra_op_num_threads
        print(used, session.report.settings.threads_decided_by)
    """
    assert python.output(source, "-m whereon", flags) == expected


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_ctrl_c_ends_a_run_of_a_minute(python, tmp_path, backend):
    steps = " ".join(f"m{i} = MatMul(x{i}, w) x{i + 1} = Tanh(m{i})" for i in range(300))
    model = parse(f"g (float[n,256] x0) => (float[n,256] x300) {{{steps}}}")
    onnx.save(with_weights(model, w=np.eye(256, dtype="f")), tmp_path / "m.onnx")
    source = """
        import os, signal, threading, time, numpy, onnxruntime
        session = onnxruntime.InferenceSession("m.onnx")
        def interrupt():
            while not session.stats().in_flight:
                time.sleep(0.01)
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            session.run(None, {"x0": numpy.ones((100_000, 256), "f")})
        except KeyboardInterrupt:
            session.run(None, {"x0": numpy.ones((1, 256), "f")})
            print(session.stats().to_dict()['errors'], session.report.backend)
    """
    assert python.output(source, "-m whereon --backend", backend) == f"{{'cancelled': 1}} {backend}"


@pytest.mark.parametrize(
    "providers", [None, [("CPUExecutionProvider", "malformed")]], ids=["ours", "left alone"]
)
def test_every_way_to_run_is_counted(providers):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = whereon.InferenceSession(MODELS / "relu.onnx", options, providers)
    assert (session.report is None) == bool(providers)
    session.run(None, X)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X["x"])
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    done = threading.Event()
    session.run_async(None, X, lambda *_: done.set(), None)
    done.wait()
    with pytest.raises(ValueError, match="missing"):
        session.run_async(None, {}, print, None)
    with pytest.raises(ValueError, match="missing"):
        session.run(None, {})
    stats = session.stats()
    assert (stats.runs, stats.to_dict()["errors"], stats.in_flight) == (5, {"input": 2}, 0)


@pytest.mark.parametrize("flag", ["--report", "--metrics"])
@pytest.mark.parametrize("name", ["app.py", "link", "notes.txt", "settings.toml", "helper.py"])
def test_no_file_of_the_launchers_replaces_an_input(python, tmp_path, flag, name):
    for each in ("app.py", "notes.txt", "settings.toml", "helper.py"):
        (tmp_path / each).write_text("# mine\n")
    (tmp_path / "link").symlink_to("app.py")
    result = python("-m whereon --config settings.toml", flag, name, "app.py --in=notes.txt")
    assert (result.returncode, (tmp_path / name).read_text()) == (2, "# mine\n")
    assert "would replace" in result.stderr


@pytest.mark.parametrize("how", [("--cache-dir here", {}), ("", {"WHEREON_CACHE_DIR": "here"})])
def test_paths_outlive_a_change_of_folder(python, tmp_path, how):
    whereon.warm_cache(MODELS / "linear.onnx", cache_dir=tmp_path / "here")
    source = f"""
        import os, onnxruntime
        os.chdir("/")
        print(onnxruntime.InferenceSession("{MODELS}/linear.onnx").report.cache.status)
    """
    assert python.output(source, "-m whereon", how[0], env=how[1]) == "hit"


def test_a_session_from_a_model_package_is_not_missed(python):
    source = f"""
        import onnxruntime
        class Context:
            def _create_session(self, options):
                return onnxruntime.InferenceSession("{MODELS}/relu.onnx")._sess
        onnxruntime.ModelPackageComponentContext.create_session(Context())
    """
    assert "from a model package" in python.script(source, "-m whereon").stderr
    strict = python.script(source, "-m whereon --fallback strict")
    assert (strict.returncode, "cannot verify" in strict.stderr) == (1, True)


def test_a_plugins_device_by_its_id(python):
    source = f"""
        import onnxruntime
        onnxruntime.register_execution_provider_library("own", "{BUILD}/fakes/libtest_plugin.so")
        providers = [("CUDAExecutionProvider", {{"device_id": 1}})]
        report = onnxruntime.InferenceSession("{MODELS}/relu.onnx", providers=providers).report
        print(*report.placement, report.providers[0].device.name)
    """
    env = {"PLUGIN_NAME": "CUDAExecutionProvider"}
    assert python.output(source, "-m whereon", env=env) == "cuda Test GPU 1"


def test_set_providers_unpins_a_binding():
    session = whereon.InferenceSession(MODELS / "relu.onnx")
    binding = session.io_binding()
    session._captured_graph_bindings[0] = (lambda: binding, ())  # as a captured run leaves them
    binding._pinned_graph_ids.add(0)
    session.set_providers(["CPUExecutionProvider"])
    assert not binding._pinned_graph_ids


def test_the_drop_in_leaves_an_fp16_file_that_overflows(python, tmp_path):
    graph = """g (float[n] x) => (float[n] y)
        {{h = Cast <to = {}> (x) m = Mul(h, w) y = Cast <to = 1> (m)}}"""
    for name, number, kind in (("m", 1, "f4"), ("half", 10, "f2")):
        model = with_weights(parse(graph.format(number)), w=np.array([1000], kind))
        onnx.save(model, tmp_path / f"{name}.onnx")
    source = """
        import accelerated, numpy, onnxruntime
        accelerated.pretend("CUDA")
        session = onnxruntime.InferenceSession("m.onnx", providers=["CUDAExecutionProvider"])
        for value in (1, 1000):
            (y,) = session.run(None, {"x": numpy.array([value], "f")})
            print(y[0], session.report.precision, *session.report.placement)
        """
    env = {"PYTHONPATH": ROOT / "tests"}
    printed = python.output(
        source.replace("(1, 1000)", "(1, numpy.inf)"), "-m whereon --fp16-model half.onnx", env=env
    )
    assert printed == "1000.0 fp16 cuda\ninf fp16 cuda"
    printed = python.output(
        source.replace("(1, 1000)", "(1, 1e5)"), "-m whereon --fp16-model half.onnx", env=env
    )
    assert printed == "1000.0 fp16 cuda\n1e+08 fp32 cuda"


def test_too_many_tokens_get_a_hint():
    names = [each.name for each in whereon.inspect(MINILM).inputs]
    with pytest.raises(whereon.InferenceError, match=r"600 tokens.*512 rows.*truncate"):
        whereon.Session(MINILM).run(dict.fromkeys(names, np.ones((1, 600), "i8")))

"""arun, close, run_into, tensors on a device, and settings that differ by model or by worker."""

import asyncio
import json
import os
import pickle
import threading

import numpy as np
import pytest
import whereon
from harness import BUILD, MINILM, MODELS, webgpu

pytestmark = pytest.mark.suite("default")

RELU = MODELS / "relu.onnx"
ENDLESS = {"x": [1], "turns": 2**62}


def test_arun_leaves_the_loop_free_and_is_cancelled_with_its_task():
    session = whereon.Session(MODELS / "endless.onnx")

    async def serve():
        task = asyncio.create_task(session.arun(ENDLESS))
        while session.stats().in_flight == 0:
            await asyncio.sleep(0.001)
        answer = await session.arun({"x": [1], "turns": 1}, ["y"])
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return answer

    assert asyncio.run(serve())["y"].tolist() == [-1]  # which waits for the executor's threads
    assert session.stats().errors == {"cancelled": 1}


def test_close_waits_for_the_run_in_flight_and_refuses_later_ones():
    session = whereon.Session(MODELS / "endless.onnx")
    kept = session.run({"x": [1], "turns": 1})["y"]
    stop = whereon.Cancellation()
    running = threading.Thread(
        target=pytest.raises,
        args=(whereon.CancelledError, lambda: session.run(ENDLESS, cancellation=stop)),
    )
    running.start()
    while session.stats().in_flight == 0:
        pass
    closing = threading.Thread(target=session.close)
    closing.start()
    with pytest.raises(whereon.ConfigError, match="closed"):  # noqa: PT012
        while True:
            session.run({"x": [1], "turns": 1})
    assert closing.is_alive()
    stop.cancel()
    closing.join()
    running.join()
    session.close()
    assert (session.stats().in_flight, session.report.active, kept.tolist()) == (0, ["cpu"], [-1])
    assert session not in whereon.sessions()
    with pytest.raises(whereon.ConfigError, match="closed"):
        pickle.dumps(session)


@pytest.mark.parametrize("model", ["path", "open(path, 'rb').read()"])
def test_with_gives_the_memory_back(python, model):
    printed = python.output(f"""
        import whereon
        resident = lambda: int(open("/proc/self/statm").read().split()[1]) * 4096 // 10**6
        path = "{MINILM}/onnx/model.onnx"
        whereon.Session({str(RELU)!r})
        before = resident()
        with whereon.Session({model}) as session:
            during = resident()
        print(during - before, resident() - before)
    """)
    during, after = map(int, printed.split())
    assert during > 80
    assert after < during / 3


def test_a_child_may_close_what_it_has_inherited(python):
    printed = python.output(f"""
        import os, whereon
        session = whereon.Session({str(RELU)!r})
        session.run({{"x": [1]}})
        if os.fork() == 0:
            session.run({{"x": [1]}})
            session.close()
            print(session.stats().runs, whereon.sessions(), flush=True)
            os._exit(0)
        os.wait()
        print(session.run({{"x": [2]}})["y"], session.stats().runs)
    """)
    assert printed.splitlines() == ["1 []", "[2.] 2"]


def test_run_into():
    session = whereon.Session(RELU)
    out = np.zeros(4, np.float32)
    session.run_into({"x": [-1, 2]}, {"y": out[1:3]})
    assert out.tolist() == [0, 0, 2, 0]
    frozen = np.zeros(2, np.float32)
    frozen.flags.writeable = False
    for unfit in (out[::2], frozen, [0.0, 0.0], np.zeros(2), np.zeros(2, ">f4")):
        with pytest.raises(whereon.InputError, match="'y'"):
            session.run_into({"x": [-1, 2]}, {"y": unfit})
    assert session.stats().errors == {"input": 5}


def test_outputs_stay_on_the_device(python):
    source = f"""
        import numpy, whereon
        session = whereon.Session("{MODELS}/scalar.onnx", providers="webgpu")
        kept = session.run({{"x": 3}}, keep_on_device=["y"])["y"]
        is_kept = isinstance(kept, whereon.DeviceTensor)
        print(is_kept, kept.dtype, kept.shape, kept.__dlpack_device__())
        print(type(kept.__dlpack__()).__name__, list(session.report.placement))
        print(session.run({{"x": kept}})["y"])
        on_the_cpu = whereon.Session("{MODELS}/scalar.onnx", device="cpu")
        print(on_the_cpu.run({{"x": 3}}, keep_on_device=["y"]))
    """
    assert python.output(source, env=webgpu()).splitlines() == [
        "True float32 () (15, 0)",
        "PyCapsule ['webgpu']",
        "3.0",
        "{'y': array(-3., dtype=float32)}",
    ]


def test_each_model_of_an_application_has_its_own_settings(python, tmp_path):
    digest = whereon.Session(MODELS / "scalar.onnx").report.model.digest
    (tmp_path / "whereon.toml").write_text(f"""
        opt_level = "basic"
        [models."relu.onnx"]
        device = "test"
        plugins = ["{BUILD}/fakes/libtest_plugin.so"]
        intra_threads = 3
        [models."{digest[:15]}"]
        opt_level = "none"
    """)
    source = f"""
        import onnxruntime
        for model in ("{RELU}", open("{MODELS}/scalar.onnx", "rb").read(), "{MODELS}/pair.onnx"):
            onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    """
    python.output(source, "-m whereon --config whereon.toml --intra-threads 1 --report r.json")
    assert [
        (*report["placement"], report["settings"]["opt_level"], report["settings"]["intra_threads"])
        for report in json.loads((tmp_path / "r.json").read_text())
    ] == [("test", "basic", 1), ("cpu", "none", 1), ("cpu", "basic", 1)]


SIBLINGS = f"""
    import multiprocessing, whereon

    def work(barrier):
        whereon.info()
        barrier.wait()
        report = whereon.Session({str(RELU)!r}).report
        codes = [each.code for each in report.diagnostics]
        print(report.settings.intra_threads, *codes, flush=True)
        barrier.wait()

    barrier = multiprocessing.Barrier(2)
    workers = [multiprocessing.Process(target=work, args=(barrier,)) for _ in range(2)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
"""


def test_sibling_workers_share_the_cpus_or_are_told(python):
    alone = whereon.Session(RELU, workers=1).report.settings.intra_threads
    cpus = len(os.sched_getaffinity(0))
    result = python.script(SIBLINGS)
    expected = f"{alone} oversubscribed" if alone > 1 and 2 * alone > cpus else f"{alone}"
    assert result.stdout.splitlines() == [expected] * 2
    assert ("WEB_CONCURRENCY" in result.stderr) == ("oversubscribed" in expected)
    shared = python.output(SIBLINGS, env={"WEB_CONCURRENCY": 2})
    assert shared.splitlines() == [f"{max(1, alone // 2)}"] * 2

"""Runs that wait for one session, under `merge_runs`."""

import asyncio
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import texts
import whereon
from harness import MODELS

pytestmark = pytest.mark.suite("default")
# The loop, on an input that all rows share, keeps the model busy for as long as a test needs.
WAITING = """g (int64 turns) => () <bool go = {1}, float none = {0}, int64[1] size = {1}> {
    spent = Loop(turns, go, none) <body = b (int64 i, bool c, float v) => (bool d, float u)
        {d = Identity(c) u = Neg(v)}>
    scalar = Reshape(spent, size)}"""


def waiting_model(ending="tokens"):
    model = onnx.load_from_string(texts.model(["positions", "added mask"], ending))
    waiting = onnx.parser.parse_graph(WAITING)
    model.graph.node[-1].output[0] = "result"
    model.graph.node.extend([*waiting.node, onnx.parser.parse_node("y = Add(result, scalar)")])
    model.graph.input.extend(waiting.input)
    model.graph.initializer.extend(waiting.initializer)
    return model.SerializeToString()


def feeds(*lengths, turns=0, **how):
    return texts.batch(texts.lengths(*lengths, **how), seed=sum(lengths)) | {
        "turns": np.array(turns)
    }


def until(event):
    while not event():
        time.sleep(0.005)


@contextlib.contextmanager
def busy(session, pool):
    """Whatever is submitted meanwhile waits behind one run."""
    cancellation = whereon.Cancellation()
    endless = pool.submit(session.run, feeds(1, turns=2**62), cancellation=cancellation)
    # A run that waits can be told from one that computes only by its running out of time.
    until(lambda: session.stats().in_flight == 1 and is_kept_waiting(session))
    try:
        yield
    finally:
        cancellation.cancel()
    with pytest.raises(whereon.CancelledError):
        endless.result()


def is_kept_waiting(session):
    before = session.stats().portions
    with contextlib.suppress(whereon.CancelledError):
        session.run(feeds(1), time_limit=0.05)
    return session.stats().portions == before


def queued(session, requests):
    """The outcome of each, from the first try in which some shared a run."""
    while True:
        before = session.stats().merged
        with ThreadPoolExecutor(len(requests) + 1) as pool, busy(session, pool):
            futures = [pool.submit(session.run, each) for each in requests]
            until(lambda: session.stats().in_flight == len(requests) + 1)
        if session.stats().merged > before or any(each.exception() for each in futures):
            return [each.exception() or each.result()["y"] for each in futures]


@pytest.mark.parametrize("batching", ["off", "trim"])
@pytest.mark.parametrize("ending", ["tokens", "pooled"])
def test_each_caller_gets_its_own_outputs(batching, ending):
    model = waiting_model(ending)
    requests = [feeds(7), feeds(12), feeds(9, 9), feeds(12, 3), feeds(12), feeds(0, 4), feeds(90)]
    session = whereon.Session(model, merge_runs=True, batching=batching)
    alone = whereon.Session(model, batching=batching)
    for actual, request in zip(queued(session, requests), requests, strict=True):
        np.testing.assert_allclose(actual, alone.run(request)["y"], atol=1e-5, strict=True)
    assert session.stats().merged >= 2


def test_a_bad_request_fails_alone():
    session = whereon.Session(waiting_model(), merge_runs=True)
    good, bad = feeds(8), feeds(8) | {"ids": np.full((1, 8), 99)}
    first, second, third = queued(session, [good, bad, good])
    assert isinstance(second, whereon.InferenceError)
    np.testing.assert_allclose([first, third], [session.run(good)["y"]] * 2, atol=1e-5)


def test_a_lone_caller_runs_at_once():
    session = whereon.Session(waiting_model(), merge_runs=True)
    session.run(feeds(8))
    assert (session.stats().portions, session.stats().merged) == (1, 0)


def test_a_caller_that_waits_can_be_cancelled_and_the_others_go_on():
    session = whereon.Session(waiting_model(), merge_runs=True)

    async def main():
        leaving, staying = (asyncio.create_task(session.arun(feeds(8))) for _ in range(2))
        await asyncio.to_thread(until, lambda: session.stats().in_flight == 3)
        leaving.cancel()
        await asyncio.to_thread(until, lambda: session.stats().in_flight == 2)
        stack.close()
        return await staying

    with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as stack:
        stack.enter_context(busy(session, pool))
        assert asyncio.run(main())["y"].shape == (1, 8, texts.W)


def test_close_waits_for_those_in_the_queue():
    session = whereon.Session(waiting_model(), merge_runs=True)
    with ThreadPoolExecutor(4) as pool, busy(session, pool):
        waiting = [pool.submit(session.run, feeds(8)) for _ in range(2)]
        until(lambda: session.stats().in_flight == 3)
        closing = pool.submit(session.close)
    assert [each.result()["y"].shape for each in waiting] == [(1, 8, texts.W)] * 2
    assert closing.result() is None


def test_threads_of_the_drop_in_and_of_a_forked_child(python):
    source = f"""
        import os, numpy, onnxruntime
        from concurrent.futures import ThreadPoolExecutor
        session = onnxruntime.InferenceSession("{MODELS}/relu.onnx")
        def is_own(number):
            x = numpy.array([number], "f")
            return session.run(None, {{"x": x}})[0] == x
        def check():
            with ThreadPoolExecutor(8) as pool:
                while session.stats().merged < 20:
                    assert all(pool.map(is_own, range(200)))
        check()
        if os.fork() == 0:
            check()
            os._exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert python.output(source, "-m whereon --merge-runs true") == "7"

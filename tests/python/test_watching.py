"""Statistics, the list of sessions, the log, and the launcher's files."""

import gc
import json
import logging
import os
import signal
import subprocess
import textwrap
import threading
from datetime import datetime

import numpy as np
import onnxruntime
import pytest
import whereon
from harness import BUILD, MODELS, wait_for
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client.parser import text_string_to_metric_families

pytestmark = pytest.mark.suite("default")

RELU = MODELS / "relu.onnx"
PLUGIN = BUILD / "fakes/libtest_plugin.so"
X = np.ones(2, np.float32)
KINDS = pytest.mark.parametrize("kind", [whereon.Session, whereon.InferenceSession])


def run(session, **feeds):
    return session.run(feeds) if isinstance(session, whereon.Session) else session.run(None, feeds)


def samples(text, name):
    families = text_string_to_metric_families(text)
    return [sample for family in families for sample in family.samples if sample.name == name]


def total(text, name, **labels):
    return sum(each.value for each in samples(text, name) if labels.items() <= each.labels.items())


@KINDS
def test_runs_and_errors_are_counted_once(kind):
    session = kind(MODELS / "reshape.onnx")
    good = np.ones(4, np.float32)
    threads = [
        threading.Thread(target=lambda: [run(session, x=good) for _ in range(50)]) for _ in range(4)
    ]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    for feeds in ({}, {"x": good.astype(np.int64)}, {"x": X}):
        with pytest.raises(Exception, match=r"(?i)input|reshape"):
            run(session, **feeds)
    stats = session.stats().to_dict()
    assert (stats["runs"], stats["moves"], stats["in_flight"]) == (203, 0, 0)
    assert stats["errors"] == {"input": 2, "inference": 1}
    latency = stats["latency"]
    assert sum(latency["counts"]) == 200
    assert len(latency["counts"]) == len(latency["bounds"]) + 1
    lows, highs = [0, *latency["bounds"]], [*latency["bounds"], 1e9]
    assert np.dot(latency["counts"], lows) <= latency["seconds"] <= np.dot(latency["counts"], highs)


def test_a_run_in_flight_and_a_cancelled_one():
    session = whereon.InferenceSession(MODELS / "endless.onnx")
    options = onnxruntime.RunOptions()

    def stop():
        while session.stats().in_flight != 1:
            pass
        options.terminate = True

    threading.Thread(target=stop).start()
    with pytest.raises(Exception, match="terminate"):
        session.run(None, {"x": X, "turns": np.array(2**62)}, options)
    assert (session.stats().errors, session.stats().in_flight) == ({"cancelled": 1}, 0)


@KINDS
def test_sessions_lists_those_that_are_open(kind, caplog):
    with caplog.at_level(logging.INFO, "whereon"):
        session = kind(RELU)
    assert whereon.sessions()[-1] is session
    (line,) = [record.getMessage() for record in caplog.records if record.levelname == "INFO"]
    assert "relu.onnx opened on cpu" in line
    assert session.report.fingerprint in line
    count = len(whereon.sessions())
    del session
    gc.collect()
    assert len(whereon.sessions()) < count


MOVING = f"""
    import json, logging, numpy, onnxruntime, whereon
    logging.basicConfig(level=logging.INFO)
    session = KIND({str(RELU)!r}, device="test", plugins=[{str(PLUGIN)!r}], fallback="lenient")
    arguments = [None] * (KIND is not whereon.Session) + [{{"x": numpy.ones(2, "f")}}]
    for _ in range(3):
        session.run(*arguments)
        print([(each["active"][0], each["state"]) for each in json.load(open("r.json"))])
    print(session.stats().runs, session.stats().moves, session.stats().errors)
"""


@pytest.mark.parametrize("kind", ["whereon.Session", "onnxruntime.InferenceSession"])
def test_a_move_shows_everywhere_at_once(python, tmp_path, kind):
    flags = "-m whereon --report r.json --metrics m.prom"
    result = python.script(MOVING.replace("KIND", kind), flags, env={"PLUGIN_FAIL_RUN": 3})
    assert result.stdout.splitlines() == [
        *["[('test', 'open')]"] * 2,
        "[('cpu', 'open')]",
        "3 1 {}",
    ], result.stderr
    lines = [line for line in result.stderr.splitlines() if line.startswith("INFO")]
    assert ["opened on test" in lines[0], "moved to cpu" in lines[1], len(lines)] == [True, True, 2]
    (entry,) = json.loads((tmp_path / "r.json").read_text())
    assert entry["state"] == "closed"
    assert datetime.fromisoformat(entry["opened"]) < datetime.fromisoformat(entry["time"])
    text = (tmp_path / "m.prom").read_text()
    assert (total(text, "whereon_runs_total"), total(text, "whereon_moves_total")) == (3, 1)
    last = samples(text, "whereon_session_info")[-1].labels
    assert (last["provider"], last["fingerprint"]) == ("cpu", entry["fingerprint"])


WAITING = f"""
    import os, sys, numpy, onnxruntime
    session = onnxruntime.InferenceSession({str(RELU)!r})
    session.run(None, {{"x": numpy.ones(2, "f")}})
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("flags", [[], ["--report", "out/r.json", "--metrics", "out/m.prom"]])
def test_a_kill_loses_nothing_and_leaves_nothing(python, tmp_path, end, flags):
    for name in ("out", "temporary"):
        (tmp_path / name).mkdir()
    command = [python.program, "-m", "whereon", *flags, "-m", "app"]
    (tmp_path / "app.py").write_text(textwrap.dedent(WAITING))
    env = python.environment() | {"TMPDIR": str(tmp_path / "temporary")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=env, **pipes) as process:
        process.stdout.readline()
        if flags:
            metrics = tmp_path / "out/m.prom"
            wait_for(lambda: total(metrics.read_text(), "whereon_runs_total") == 1, process)
        process.send_signal(end)
        process.stderr.read()
    assert process.returncode == -end
    assert not os.listdir(tmp_path / "temporary")
    if flags:
        assert sorted(os.listdir(tmp_path / "out")) == ["m.prom", "r.json"]
        (entry,) = json.loads((tmp_path / "out/r.json").read_text())
        assert (entry["pid"], entry["active"], entry["state"]) == (process.pid, ["cpu"], "lost")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_that_write_at_once_lose_no_entry_and_no_run(python, tmp_path, method):
    odd = tmp_path / 'a "b\\c\n.onnx'
    odd.write_bytes(RELU.read_bytes())
    source = f"""
        import multiprocessing, numpy, onnxruntime
        feeds = {{"x": numpy.ones(2, "f")}}
        inherited = onnxruntime.InferenceSession({str(odd)!r})

        def work():
            inherited.run(None, feeds)
            for _ in range(10):
                onnxruntime.InferenceSession({str(RELU)!r}).run(None, feeds)

        if __name__ == "__main__":
            inherited.run(None, feeds)
            context = multiprocessing.get_context({method!r})
            workers = [context.Process(target=work) for _ in range(3)]
            [worker.start() for worker in workers]
            [worker.join() for worker in workers]
    """
    python.output(source, "-m whereon --report r.json --metrics m.prom")
    entries = json.loads((tmp_path / "r.json").read_text())
    assert (len(entries), len({entry["pid"] for entry in entries})) == (34, 4)
    assert "open" not in {entry["state"] for entry in entries}
    text = (tmp_path / "m.prom").read_text()
    assert total(text, "whereon_runs_total", model=str(odd)) == 4
    assert total(text, "whereon_run_seconds_bucket", model=str(RELU), le="+Inf") == 30
    assert not samples(text, "whereon_runs_in_flight")


def test_a_file_that_cannot_be_kept_does_not_stop_the_application(python, tmp_path):
    assert python.script("", "-m whereon --metrics missing/m.prom").returncode == 2
    (tmp_path / "out").mkdir()
    source = f"""
        import shutil, onnxruntime
        shutil.rmtree("out")
        [onnxruntime.InferenceSession({str(RELU)!r}) for _ in range(2)]
    """
    result = python.script(source, "-m whereon --report out/r.json")
    assert (result.returncode, result.stderr.count("r.json is out of date")) == (0, 1)


def test_the_collector_keeps_the_counts_of_closed_sessions(python):
    text = python.output(f"""
        import prometheus_client, whereon
        early = whereon.Session({str(RELU)!r})
        early.run({{"x": [1]}})
        import whereon.prometheus
        whereon.prometheus.register()
        prometheus_client.generate_latest()
        with whereon.Session({str(RELU)!r}, opt_level="none") as session:
            session.run({{"x": [1]}})
        early.run({{"x": [1]}})
        print(prometheus_client.generate_latest().decode())
    """)
    assert total(text, "whereon_runs_total") == total(text, "whereon_run_seconds_count") == 3
    (info,) = samples(text, "whereon_session_info")
    assert info.labels["fingerprint"] == whereon.Session(RELU).report.fingerprint
    assert (info.labels["provider"], info.value) == ("cpu", 1)


@KINDS
def test_spans(kind):
    import whereon.opentelemetry

    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    whereon.opentelemetry.instrument(provider)
    try:
        with provider.get_tracer("test").start_as_current_span("request") as request:
            session = kind(RELU)
            run(session, x=X)
            with pytest.raises(ValueError, match=r"(?i)input"):
                run(session)
    finally:
        whereon.opentelemetry.uninstrument()
    run(session, x=X)
    load, good, bad, _ = exporter.get_finished_spans()
    assert [span.name for span in (load, good, bad)] == ["whereon.load", *["whereon.run"] * 2]
    qualified = "whereon._errors.InputError" if kind is whereon.Session else "ValueError"
    assert bad.attributes["error.type"] == qualified
    assert [span.status.is_ok for span in (load, good, bad)] == [True, True, False]
    assert good.parent.span_id == request.context.span_id
    assert load.attributes["whereon.fingerprint"] == session.report.fingerprint
    assert good.attributes["whereon.provider"] == "cpu"

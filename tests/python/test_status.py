"""The status that the core keeps: whole after any exit, bounded, and out of everyone's way."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from harness import BUILD, MODELS, wait_for
from test_watching import RELU, samples, total

pytestmark = pytest.mark.suite("default")

FILES = "-m whereon --report r.json --metrics m.prom"
PRELUDE = f"""
import json, multiprocessing, os, signal, subprocess, sys, time, numpy, onnxruntime
def session():
    return onnxruntime.InferenceSession({str(RELU)!r})
def run(session, times=1):
    for _ in range(times):
        session.run(None, {{"x": numpy.ones(2, "f")}})
"""


def application(source):
    return PRELUDE + textwrap.dedent(source)


def ending(folder):
    """The runs, the states, and the processes that look live."""
    text = (folder / "m.prom").read_text()
    states = [entry["state"] for entry in json.loads((folder / "r.json").read_text())]
    gauges = samples(text, "whereon_session_info") + samples(text, "whereon_runs_in_flight")
    live = {each.labels["pid"] for each in gauges} - {""}
    return total(text, "whereon_runs_total"), states, live


def eventually(event):
    while not event():
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("end", "state"),
    [
        ("pass", "closed"),
        ("raise KeyboardInterrupt", "closed"),
        ("os._exit(0)", "lost"),
        ("signal.raise_signal(signal.SIGTERM)", "lost"),
        ("os.killpg(0, signal.SIGKILL)", "lost"),
    ],
)
def test_the_counts_are_whole_after_any_end(python, tmp_path, end, state):
    source = f"""
        os.setpgid(0, 0)
        kept = session()
        run(kept, 50)
        {end}
    """
    python.script(application(source), FILES)
    assert ending(tmp_path) == (50, [state], set())


def test_the_summary_comes_after_a_kill_too(python):
    source = "kept = [session(), session()]; os.kill(os.getpid(), signal.SIGKILL)"
    (line,) = python.script(application(source), "-m whereon").stderr.splitlines()
    assert line.startswith("whereon: 'relu.onnx': nodes on cpu (1)")
    assert line.endswith("(2 sessions)")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_that_is_terminated_loses_no_run(python, tmp_path, method):
    source = f"""
        kept = session()
        def work(_):
            run(kept, 100)
        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                pool.map(work, range(20))
    """
    python.output(application(source), FILES)
    runs, states, live = ending(tmp_path)
    assert (runs, "open" in states, live) == (2000, False, set())


def test_the_counts_never_fall_while_workers_are_killed(python, tmp_path):
    source = """
        def counted():
            lines = [line for line in open("m.prom") if line.startswith("whereon_runs_total")]
            return sum(int(line.split()[-1]) for line in lines)
        seen = [0]
        for turn in range(12):
            if (child := os.fork()) == 0:
                while True:
                    run(session(), 3)
            while counted() == seen[-1]:
                time.sleep(0.001)
            os.kill(child, signal.SIGKILL)
            os.wait()
            seen.append(counted())
        print(seen == sorted(seen), seen[-1])
    """
    rose, last = python.output(application(source), FILES).split()
    runs, states, live = ending(tmp_path)
    assert (rose, runs >= int(last), "open" in states, live) == ("True", True, False, set())


def test_a_session_for_each_request_pays_nothing_for_the_others(python, tmp_path):
    source = """
        def used():
            written = next(line for line in open("/proc/self/io") if line.startswith("wchar"))
            return int(written.split()[1]), os.stat(os.environ["_WHEREON_STATUS"]).st_blocks
        for many in (1010, 200):
            before = used()
            for _ in range(many):
                run(session())
        print(used() == before)
    """
    result = python.script(application(source), FILES)
    assert result.stdout == "True\n", result.stderr
    assert ending(tmp_path) == (1210, ["closed"] * 1000, set())
    entries = json.loads((tmp_path / "r.json").read_text())
    assert [entry["session"] for entry in entries] == list(range(211, 1211))


@pytest.mark.parametrize("flags", ["", "--report r.json"])
def test_no_temporary_folder_is_needed(python, tmp_path, flags):
    # Python would try /tmp next, and the working folder last.
    launcher = f"""
        import runpy, sys, tempfile
        tempfile.tempdir = "missing"
        sys.argv[1:] = [*{flags!r}.split(), "real.py"]
        runpy.run_module("whereon", run_name="__main__")
    """
    (tmp_path / "real.py").write_text(application("run(session())"))
    result = python.script(launcher, env={"TMPDIR": tmp_path / "missing"})
    told = (tmp_path / "r.json").read_text() if flags else result.stderr
    assert (result.returncode, "relu.onnx" in told) == (0, True), result.stderr


def test_the_application_runs_where_no_memory_can_be_shared(python, tmp_path):
    (tmp_path / "real.py").write_text(application("run(session()); print('ran')"))
    source = """
        import os, resource, sys
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        os.execv(sys.executable, [sys.executable, "-B", "-m", "whereon", "real.py"])
    """
    result = python.script(source)
    assert (result.returncode, result.stdout) == (0, "ran\n"), result.stderr
    assert "will not be reported" in result.stderr


def test_a_program_in_another_language_shows_up(python, tmp_path):
    command = [str(BUILD / "bin/whereon"), "run", str(MODELS / "scalar.onnx"), "--random"]
    python.output(f"import subprocess; subprocess.run({command}, check=True)", FILES)
    assert ending(tmp_path) == (1, ["closed"], set())
    (info,) = samples((tmp_path / "m.prom").read_text(), "whereon_session_info")
    assert (info.labels["model"], info.labels["form"]) == (command[2], "named")


def test_the_keeper_is_no_child_and_holds_no_file_of_the_applications(python, tmp_path):
    source = """
        try:
            os.wait()
        except ChildProcessError:
            print(os.environ["_WHEREON_STATUS"].split("/")[2], flush=True)
        os.close(1)
        os.close(int(sys.argv[1]))
        sys.stdin.read()
        os._exit(0)
    """
    (tmp_path / "app.py").write_text(application(source))
    reading, writing = os.pipe()
    command = [sys.executable, *FILES.split(), "app.py", str(writing)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [writing]}
    with subprocess.Popen(command, cwd=tmp_path, env=python.environment(), **pipes) as process:
        os.close(writing)
        keeper = int(process.stdout.read())
        assert (os.read(reading, 1), process.poll()) == (b"", None)
        os.close(reading)
        assert os.getsid(keeper) != os.getsid(process.pid)
    eventually(lambda: not Path(f"/proc/{keeper}/fd/0").exists())


def test_a_daemon_is_followed_after_the_launcher_has_gone(python, tmp_path):
    os.mkfifo(tmp_path / "go")
    source = """
        if os.fork() == 0:
            os.closerange(0, 1024)
            open("go").read()
            kept = session()
            run(kept, 7)
            os._exit(0)
    """
    python.output(application(source), FILES)  # which waits until standard error is closed
    (tmp_path / "go").write_text("")
    eventually(lambda: ending(tmp_path) == (7, ["lost"], set()))


def test_without_a_keeper_a_thread_keeps_the_files(python, tmp_path):
    (tmp_path / "real.py").write_text(application("run(kept := session(), 3); input()"))
    source = f"""
        import runpy, sys, whereon._places
        whereon._places.COMMAND = "missing"
        sys.argv[1:] = [*{FILES.split()[2:]}, "real.py"]
        runpy.run_module("whereon", run_name="__main__")
    """
    command = [sys.executable, "-c", textwrap.dedent(source)]
    options = {"cwd": tmp_path, "env": python.environment(), "stdin": subprocess.PIPE}
    with subprocess.Popen(command, **options) as process:
        wait_for(lambda: (tmp_path / "m.prom").exists() and ending(tmp_path)[0] == 3, process)
        process.communicate(b"\n")
    assert (process.returncode, ending(tmp_path)) == (0, (3, ["closed"], set()))


@pytest.mark.parametrize(("folder", "expected"), [("", 2), (".", 7), ("missing", 2)])
def test_a_collector_has_a_killed_workers_runs_only_through_a_folder(python, folder, expected):
    source = f"""
        import os, signal, prometheus_client, whereon, whereon.prometheus
        registry = prometheus_client.CollectorRegistry()
        whereon.prometheus.register(registry)
        session = whereon.Session({str(RELU)!r})
        [session.run({{"x": [1]}}) for _ in range(2)]
        if os.fork() == 0:
            [session.run({{"x": [1]}}) for _ in range(5)]
            os.kill(os.getpid(), signal.SIGKILL)
        os.wait()
        print(prometheus_client.generate_latest(registry).decode())
    """
    env = {"PROMETHEUS_MULTIPROC_DIR": folder} if folder else {}
    text = python.output(source, FILES, env=env)
    assert total(text, "whereon_runs_total") == expected
    assert len(samples(text, "whereon_session_info")) == 1
    assert ending(python.folder)[0] == 7

"""examples/serve under gunicorn, on a socket that the test makes."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException

import pytest
from harness import BUILD, MODELS, ROOT, wait_for
from test_status import ending
from test_watching import samples, total

pytestmark = pytest.mark.suite("default")


class Server:
    def __init__(self, python, program):
        self.report = python.folder / "r.json"
        self.printed = python.folder / "printed"
        self.temporary = python.folder / "temporary"
        self.temporary.mkdir()
        env = python.environment() | {
            "MODEL": str(MODELS / "relu.onnx"),
            "WEB_CONCURRENCY": "2",
            "PYTHONPATH": str(BUILD / "server/site-packages"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "TMPDIR": str(self.temporary),
        }
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port, handle = listener.getsockname()[1], listener.fileno()
            files = ["--report", self.report, "--metrics", python.folder / "m.prom"]
            words = [*program.format(handle).split(), "service:app"]
            command = [python.program, "-m", "whereon", *files, "-m", *words]
            folder = ROOT / "examples/serve"
            with self.printed.open("w") as file:
                self.process = subprocess.Popen(
                    command, cwd=folder, env=env, pass_fds=[handle], stdout=file
                )

    def ask(self, path, body=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        method = "GET" if body is None else "POST"
        connection.request(method, path, json.dumps(body), {"Content-Type": "application/json"})
        answer = connection.getresponse()
        return answer.status, answer.read().decode()

    def compute(self, number):
        """False if the worker died meanwhile."""
        try:
            status, text = self.ask("/run", {"x": [-1, number]})
        except (OSError, HTTPException):
            return False
        assert (status, json.loads(text)) == (200, {"y": [0, number]})
        return True

    def workers(self, state):
        entries = json.loads(self.report.read_text()) if self.report.exists() else []
        return {e["pid"] for e in entries if e["state"] == state} - {self.process.pid}

    def runs(self):
        return total(self.ask("/metrics")[1], "whereon_run_seconds_count")


@pytest.fixture(params=["", "--preload"], ids=["plain", "preload"])
def server(python, request):
    server = Server(python, "gunicorn --bind=fd://{} " + request.param)
    yield server
    server.process.terminate()
    server.process.wait()


def test_two_workers_under_load_of_which_one_is_killed(server):
    wait_for(lambda: len(server.workers("open")) == 2, server.process)
    (session,) = json.loads(server.ask("/health")[1])["sessions"]
    assert session["runs_on"] == ["cpu"]
    assert session["threads"] <= max(1, os.cpu_count() // 2)
    assert server.ask("/run", {"wrong": [1]})[0] == 422

    victim = min(server.workers("open"))
    with ThreadPoolExecutor(4) as clients:
        assert all(clients.map(server.compute, range(100)))
        assert server.runs() == 100
        answers = clients.map(server.compute, range(200))
        next(answers)
        os.kill(victim, signal.SIGKILL)
        answered = 201 + sum(answers)
        assert answered >= 400 - 4
        wait_for(lambda: len(server.workers("open") - {victim}) == 2, server.process)
        assert server.workers("lost") == {victim}
        assert all(clients.map(server.compute, range(100)))

    assert server.runs() >= answered
    metrics = server.ask("/metrics")[1]
    assert total(metrics, "whereon_runs_total") <= 401
    assert total(metrics, "whereon_errors_total", code="input") == 1
    info = [each.labels for each in samples(metrics, "whereon_session_info")]
    assert {int(each["pid"]) for each in info} - {server.process.pid} == server.workers("open")
    assert {each["fingerprint"] for each in info} == {session["fingerprint"]}

    # A worker closes its session only if it has finished starting.
    wait_for(lambda: server.printed.read_text().count("worker ") == 3, server.process)
    server.process.terminate()
    assert server.process.wait() == 0
    assert (len(server.workers("closed")), server.workers("open")) == (2, set())
    assert not os.listdir(server.temporary)


def test_uvicorn_which_raises_sigterm_again_loses_no_run(python, tmp_path):
    server = Server(python, "uvicorn --workers 1 --fd {}")
    assert all(map(server.compute, range(50)))
    server.process.terminate()
    assert server.process.wait() == -signal.SIGTERM
    assert ending(tmp_path) == (50, ["closed"], set())


def test_the_folder_of_metrics_goes_after_a_reload(python, tmp_path):
    source = f"""
        import os, runpy
        for _ in range(2):
            config = runpy.run_path("{ROOT}/examples/serve/gunicorn.conf.py")
        print(len(os.listdir(os.environ["TMPDIR"])))
        config["on_exit"](None)
        print(len(os.listdir(os.environ["TMPDIR"])))
    """
    (tmp_path / "temporary").mkdir()
    assert python.output(source, env={"TMPDIR": tmp_path / "temporary"}) == "1\n0"

"""A server whose two workers are forked after the model has loaded."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from rounds import Figures, show, with_control
from workloads import BUILD

AT_ONCE = 8


def ask(port: int, path: str) -> tuple[float, int]:
    """How long the answer took, and which process gave it."""
    start = time.perf_counter()
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", path)
    worker = int(connection.getresponse().read())
    return time.perf_counter() - start, worker


def shared_size(process: int) -> float:
    """Its memory in kB, with each shared page divided among those that share it."""
    return float(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0])


def serve_once(engine: str) -> tuple[float, float]:
    """The slowest of the first requests, and the memory of all processes once each has served."""
    paths = os.pathsep.join(map(str, (BUILD / "server/site-packages", Path(__file__).parent)))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(AT_ONCE) as pool:
        flags = f"--preload -w 2 -k uvicorn.workers.UvicornWorker -b fd://{listener.fileno()}"
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *flags.split(), "--log-level=error", "server:app"],
            env=os.environ | {"PYTHONPATH": paths, "BENCH_ENGINE": engine},
            pass_fds=[listener.fileno()],
        )
        ports = [listener.getsockname()[1]] * AT_ONCE

        def until_both_answer(path: str) -> tuple[float, set[int]]:
            answers: list[tuple[float, int]] = []
            while len({worker for _, worker in answers}) < 2:
                answers += pool.map(ask, ports, [path] * AT_ONCE)
            return max(answers)[0], {worker for _, worker in answers}

        try:
            until_both_answer("/ready")
            slowest, workers = until_both_answer("/embed")
            return slowest, sum(map(shared_size, {server.pid, *workers}))
        finally:
            server.terminate()
            server.wait()


def forking(_scratch: Path) -> None:
    engines = with_control({name: name for name in ("onnxruntime", "drop-in", "Session")})
    slowest: Figures = {name: [] for name in engines}
    memory: Figures = {name: [] for name in engines}
    for name, engine in [*engines.items()] * 7:
        seconds, size = serve_once(engine)
        slowest[name].append(seconds)
        memory[name].append(size)
    show("the slowest first request", slowest)
    show("memory in all", memory, "MB", 1024e-6)

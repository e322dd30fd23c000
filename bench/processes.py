"""Starts the sides of a comparison, perhaps under a limit on their CPUs."""

import contextlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rounds import Figures, take_turns, with_control
from workloads import BUILD

PACKAGES = {"rapidocr": BUILD / "clients/site-packages", "openvino": BUILD / "peers/site-packages"}


@dataclass
class Side:
    """`arguments` are side.py's. `enter` runs in each new process, before its program."""

    arguments: dict[str, Any]
    workers: int = 1
    launcher: list[str] = field(default_factory=list)
    enter: Callable[[], object] | None = None


def side(engine: str, *models: str, inputs: dict[str, int] | None = None, **settings: Any) -> Side:
    return Side({"engine": engine, "models": models, "inputs": inputs or {}, "settings": settings})


class Running:
    def __init__(self, side: Side) -> None:
        script = Path(__file__).with_name("side.py")
        command = [sys.executable, *side.launcher, str(script), json.dumps(side.arguments)]
        packages = PACKAGES.get(side.arguments["engine"])
        self._processes = [
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env=os.environ | ({"PYTHONPATH": str(packages)} if packages else {}),
                preexec_fn=side.enter,
            )
            for _ in range(side.workers)
        ]
        self.load = self._answers()[0]

    def _answers(self) -> list[float]:
        lines = [process.stdout.readline() for process in self._processes if process.stdout]
        if not all(lines):
            raise ChildProcessError(f"this failed: {self._processes[0].args!r}")
        return [float(line) for line in lines]

    def time(self, seconds: float) -> float:
        """The time between two results of the workers together."""
        for process in self._processes:
            print(seconds, file=process.stdin, flush=True)
        return 1 / sum(1 / each for each in self._answers())

    def status(self, field: str) -> list[str]:
        """A field of each thread's status."""
        files = [f for p in self._processes for f in Path(f"/proc/{p.pid}/task").glob("*/status")]
        return [v for file in files for v in re.findall(rf"{field}:\s+(\S+)", file.read_text())]

    def close(self) -> None:
        for process in self._processes:
            process.communicate()


def running(side: Side) -> contextlib.closing[Running]:
    return contextlib.closing(Running(side))


def race(sides: Mapping[str, Side], turn: float = 0.1, heats: int = 5, rounds: int = 6) -> Figures:
    """Each heat has new processes, since one keeps its luck for as long as it lives."""
    figures: Figures = {name: [] for name in with_control(sides)}
    for _ in range(heats):
        with contextlib.ExitStack() as stack:
            timers = {}
            for name, side in with_control(sides).items():
                started = stack.enter_context(running(side))
                started.time(0)
                timers[name] = _timer(started, turn)
            for name, times in take_turns(timers, rounds).items():
                figures[name] += times
    return figures


def _timer(started: Running, seconds: float) -> Callable[[], float]:
    return lambda: started.time(seconds)


@contextlib.contextmanager
def quota_of_one_cpu() -> Iterator[Callable[[], object]]:
    """A cgroup, and the way into it. Raises OSError for a user who may not make one."""
    root = Path("/sys/fs/cgroup")
    unified = (root / "cgroup.controllers").exists()
    group = (root if unified else root / "cpu") / f"whereon-bench-{os.getpid()}"
    group.mkdir()
    try:
        (group / ("cpu.max" if unified else "cpu.cfs_quota_us")).write_text("100000")
        yield lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
    finally:
        group.rmdir()

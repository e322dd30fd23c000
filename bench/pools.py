"""One pool of threads for all sessions, against a pool for each. Each side is a process."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import whereon
from rounds import show, take_turns, with_control

MINILM = Path(__file__).resolve().parent.parent / "build/minilm"
RUNS = 48
ROUNDS = 21


def serve(count: int, shared: bool) -> None:
    """Answers each line with the seconds of one run: in turn, or with all sessions at once."""
    sessions = [whereon.Session(MINILM, shared_threads=shared) for _ in range(count)]
    assert all(session.report.settings["shared_threads"] == shared for session in sessions)
    ones = np.ones((1, 32), np.int64)
    inputs = {"input_ids": ones * 2023, "attention_mask": ones, "token_type_ids": ones * 0}
    print(len(os.listdir("/proc/self/task")), flush=True)

    def work(own: list[whereon.Session]) -> None:
        for session in own * (RUNS // count):
            session.run(inputs)

    with ThreadPoolExecutor(count) as callers:
        for line in sys.stdin:
            start = time.perf_counter()
            list(callers.map(work, [[s] for s in sessions] if "once" in line else [sessions]))
            seconds = (time.perf_counter() - start) / RUNS
            time.sleep(0.2)  # until its threads stop spinning
            print(seconds, flush=True)


class Side:
    def __init__(self, count: int, shared: bool) -> None:
        command = [sys.executable, __file__, "--serve", json.dumps([count, shared])]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.threads = int(self.answer())
        self.manner = ""

    def answer(self) -> float:
        assert self.process.stdout
        return float(self.process.stdout.readline())

    def __call__(self) -> float:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), f"{self.manner}\n".encode())
        return self.answer()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    if given := parser.parse_args().serve:
        return serve(*json.loads(given))
    for count in (2, 8):
        choices = with_control({"own": False, "shared": True})
        sides = {name: Side(count, shared) for name, shared in choices.items()}
        for manner in ("in turn", "at once"):
            for side in sides.values():
                side.manner = manner
                side()
            show(f"{count} sessions {manner}", take_turns(sides, ROUNDS))
        print("threads:", {name: side.threads for name, side in sides.items()})
        for side in sides.values():
            side.process.communicate()


if __name__ == "__main__":
    main()

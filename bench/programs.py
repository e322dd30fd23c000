"""What exec costs a program that has no model, and what it gains unchanged transformers.js."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

from rounds import show, take_turns, with_control

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
WHEREON = str(BUILD / "bin/whereon")
ROWS = 32


def seconds_of(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def starting() -> None:
    print("target: a program without ONNX Runtime starts less than 5 ms later")
    for program in (["true"], [sys.executable, "-c", ""]):
        sides = {"plain": program, "exec": [WHEREON, "exec", "--", *program]}
        figures = take_turns(
            {name: partial(seconds_of, *words) for name, words in with_control(sides).items()}, 101
        )
        show(Path(program[0]).name, figures)
        added = sorted(b - a for a, b in zip(figures["plain"], figures["exec"], strict=True))
        print(f"  {added[50] * 1e3:.1f} ms added ({added[25] * 1e3:.1f}-{added[75] * 1e3:.1f})")


def batches() -> list[str]:
    """Paragraphs of Python's manual, as they come."""
    texts = sorted({text for topic in topics.values() for text in topic.split("\n\n")})
    texts = [" ".join(text.split()) for text in texts if 40 < len(text) < 1000]
    random.Random(0).shuffle(texts)
    return [json.dumps(texts[at : at + ROWS]) + "\n" for at in range(0, 16 * ROWS, ROWS)]


@contextmanager
def embedding(model: Path, flags: list[str] | None) -> Iterator[Callable[[str], float]]:
    """Gives a function that embeds a batch, and returns the seconds that the program took."""
    launcher = [] if flags is None else [WHEREON, "exec", *flags, "--report", "r.json", "--"]
    with subprocess.Popen(
        [*launcher, "node", ROOT / "tests/programs/embed.cjs", model],
        env=os.environ | {"NODE_PATH": str(BUILD / "transformers-js/node_modules")},
        cwd=model.parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
    ) as program:

        def embed(batch: str) -> float:
            assert program.stdin is not None
            assert program.stdout is not None
            time.sleep(0.1)  # until the other side's threads have stopped spinning
            program.stdin.write(batch)
            return float(program.stdout.readline().split()[0])

        yield embed


def transformers_js(scratch: Path) -> None:
    print("targets: unchanged transformers.js 2.5 with trim, and 5 with its tuned form too")
    model = scratch / "minilm"
    for part in ("deps/minilm-config", "minilm"):
        shutil.copytree(BUILD / part, model, dirs_exist_ok=True)
    recorded, fresh = batches()[:8], batches()[8:]
    with embedding(model, ["--record", "calls"]) as embed:
        for batch in recorded:
            embed(batch)
    trim = ["--batching", "trim", "--tuned-dir", "tuned", "--fallback", "strict"]
    tune = [WHEREON, "tune", "calls", "--accept", "cosine=0.998", *trim]
    subprocess.run(tune, check=True, cwd=scratch, stdout=subprocess.DEVNULL)
    sides = with_control({"plain": None, "trim": trim, "tuned": [*trim, "--precision", "tuned"]})
    with ExitStack() as stack:
        embedders = {name: stack.enter_context(embedding(model, f)) for name, f in sides.items()}
        figures: dict[str, list[float]] = {name: [] for name in sides}
        for batch in fresh[:1] + fresh:
            turn = take_turns({name: partial(each, batch) for name, each in embedders.items()}, 1)
            for name, seconds in turn.items():
                figures[name] += seconds
    show(f"MiniLM, batches of {ROWS}", {name: each[1:] for name, each in figures.items()})


if __name__ == "__main__":
    starting()
    with tempfile.TemporaryDirectory() as folder:
        transformers_js(Path(folder))

"""Batches of real paragraphs in portions, without their padding, and queries that run as one."""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import whereon
from rounds import show, take_turns, with_control
from workloads import BUILD, MODELS, ZOO, inputs_of

Feeds = dict[str, Any]
TEXT = ("minilm", "reranker", "ner")
ROUNDS = 5


def paragraphs(model: str, rows: int, half: str = "fresh") -> Feeds:
    feeds = {name: each[:rows] for name, each in np.load(ZOO / model / f"{half}.npz").items()}
    return {
        name: each[:, : feeds["attention_mask"].sum(1).max()].copy() for name, each in feeds.items()
    }


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(
    title: str, sides: dict[str, Callable[[], object]], rounds: int = ROUNDS
) -> dict[str, float]:
    """Each side's gain over the first."""
    for side in sides.values():
        side()
    timed = {name: partial(paused, side) for name, side in with_control(sides).items()}
    figures = take_turns(timed, rounds)
    show(title, figures)
    first = next(iter(figures.values()))
    return {name: statistics.median(np.divide(first, own)) for name, own in figures.items()}


def paused(action: Callable[[], object]) -> float:
    time.sleep(0.1)  # until the other side's threads have stopped spinning
    return seconds(action)


def by_hand(run: Callable[[Feeds], Any], feeds: Feeds) -> None:
    """Sorted, in portions of 512 tokens, none with a row shorter than 0.8 of its longest."""
    lengths = feeds["attention_mask"].sum(1)
    left = list(np.argsort(-lengths))
    whole: Any = None
    while left:
        longest = lengths[left[0]]
        rows = [row for row in left[: max(1, 512 // longest)] if lengths[row] >= 0.8 * longest]
        left = left[len(rows) :]
        part = run({name: each[rows, :longest] for name, each in feeds.items()})
        if whole is None:
            whole = np.zeros((len(lengths), *part.shape[1:]), part.dtype)
        whole[(rows, *(slice(size) for size in part.shape[1:]))] = part


def sides_for(model: Path, feeds: Feeds, **settings: Any) -> dict[str, Callable[[], Any]]:
    plain, ours = onnxruntime.InferenceSession(model), whereon.InferenceSession(model, **settings)
    return {
        "onnxruntime": partial(plain.run, None, feeds),
        "whereon": partial(ours.run, None, feeds),
    }


def peak_mb(model: str, *launcher: str) -> int:
    script = f"""import numpy, onnxruntime
feeds = dict(numpy.load("{ZOO / model}/fresh.npz"))
onnxruntime.InferenceSession("{MODELS[model]}").run(None, feeds)
print(next(int(l.split()[1]) for l in open("/proc/self/status") if "VmHWM" in l) // 1000)"""
    (ZOO / "peak.py").write_text(script)
    command = [sys.executable, *launcher, str(ZOO / "peak.py")]
    return int(subprocess.run(command, check=True, capture_output=True).stdout)


def trimmed(_scratch: Path) -> None:
    print("targets: 3 on batches of 32, and 0.97 of by hand; 4 on 256, in a fifth of the memory")
    for model in TEXT:
        feeds = paragraphs(model, 32)
        mask = feeds["attention_mask"]
        sides = sides_for(MODELS[model], feeds, batching="trim")
        (expected,), (actual,) = (side() for side in sides.values())
        error = abs(expected - actual)[mask == 1 if actual.ndim == 3 else ...].max()
        session = onnxruntime.InferenceSession(MODELS[model])
        sides["by hand"] = partial(by_hand, lambda part: session.run(None, part)[0], feeds)  # noqa: B023
        race(f"{model}, {mask.mean():.0%} real", sides)
        print(f"  largest difference {error:.1g}")
    race(
        "minilm, 256 rows",
        sides_for(MODELS["minilm"], paragraphs("minilm", 256), batching="trim"),
        3,
    )
    trimming = peak_mb("minilm", "-m", "whereon", "--batching", "trim")
    print(f"  peak {trimming} MB, against {peak_mb('minilm')}")


def untrimmed(_scratch: Path) -> None:
    print("target: 0.98")
    for title, model, feeds in (
        ("no padding, 16 x 128", "minilm", inputs_of("minilm", 16, 128)),
        ("one row of 12 tokens", "minilm", inputs_of("minilm", 1, 12)),
        ("runs whole: silero-vad", "silero-vad", inputs_of("silero-vad")),
    ):
        sides = sides_for(MODELS[model], feeds, batching="trim")
        times = max(1, int(0.2 / min(seconds(sides["onnxruntime"]) for _ in range(3))))
        race(title, {name: partial(repeat, side, times) for name, side in sides.items()}, 15)


def repeat(action: Callable[[], object], times: int) -> None:
    for _ in range(times):
        action()


def merged(_scratch: Path) -> None:
    print("target: 2")
    sides = sides_for(MODELS["minilm"], inputs_of("minilm", 1, 12), merge_runs=True)
    with ThreadPoolExecutor(16) as pool:

        def served(query: Callable[[], object]) -> None:
            list(pool.map(partial(repeat, query), [20] * 16))

        race("16 threads, 12 tokens", {name: partial(served, side) for name, side in sides.items()})


def chromadb(scratch: Path) -> None:
    print("targets: 3 for indexing, 4 for a query, and the same top 10")
    (scratch / "onnx").mkdir()
    (scratch / "onnx/model.onnx").write_bytes(MODELS["minilm"].read_bytes())
    (scratch / "onnx/tokenizer.json").symlink_to(BUILD / "minilm/tokenizer.json")
    for unread in ("config.json", "special_tokens_map.json", "tokenizer_config.json", "vocab.txt"):
        (scratch / "onnx" / unread).touch()
    env = os.environ | {"PYTHONPATH": str(BUILD / "chroma/site-packages")}
    launchers = with_control({"plain": [], "launcher": ["-m", "whereon", "--batching", "trim"]})
    results: dict[str, list[Any]] = {name: [] for name in launchers}
    for _ in range(3):
        for name, launcher in launchers.items():
            command = [
                sys.executable,
                *launcher,
                str(Path(__file__).with_name("chroma.py")),
                str(scratch),
            ]
            printed = subprocess.run(command, env=env, check=True, capture_output=True).stdout
            results[name].append(json.loads(printed))
    for place, title in enumerate(("indexing 128 paragraphs", "a query")):
        show(title, {name: [each[place] for each in own] for name, own in results.items()})
    print("  the same top 10:", results["plain"][0][2] == results["launcher"][0][2])


def ctranslate2_int8() -> Callable[[Feeds], Any]:
    sys.path.append(str(BUILD / "peers/site-packages"))
    encoder = importlib.import_module("ctranslate2").Encoder(
        str(ZOO / "minilm/ctranslate2"), compute_type="int8", intra_threads=os.cpu_count()
    )

    def run(feeds: Feeds) -> Any:
        rows = zip(feeds["input_ids"].tolist(), feeds["attention_mask"].sum(1), strict=True)
        return np.asarray(encoder.forward_batch([ids[:n] for ids, n in rows]).last_hidden_state)

    return run


def trimmed_and_tuned(scratch: Path) -> None:
    print("target: 7 as a geometric mean, on a CPU with VNNI, and level with CTranslate2")
    gains = []
    for model in TEXT:
        seen = paragraphs(model, 96, "seen")
        cases = [{name: each[i : i + 8] for name, each in seen.items()} for i in range(0, 96, 8)]
        accept = "cosine=0.998" if model == "minilm" else "error=0.05"
        settings: Feeds = {"batching": "trim", "tuned_dir": scratch}
        whereon.tune(MODELS[model], cases, accept=accept, **settings)
        sides = sides_for(MODELS[model], paragraphs(model, 32), precision="tuned", **settings)
        if model == "minilm":
            sides["CTranslate2"] = partial(by_hand, ctranslate2_int8(), paragraphs(model, 32))
        gains.append(race(f"{model}, {accept}", sides)["whereon"])
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}")

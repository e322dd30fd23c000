"""What each kind of file costs the command at a usual size, and at ten times that."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

BUILD = Path(__file__).resolve().parent.parent / "build"
RUN = ["run", str(BUILD / "test-models/relu.onnx"), "--cache=off", "--intra-threads=1"]
ROUNDS = 7


def numbers(count: int) -> np.typing.NDArray[np.float32]:
    return np.random.default_rng(0).random(count, np.float32)


def npy(file: Path, scale: int) -> list[str]:
    np.save(file.with_suffix(".npy"), numbers(5_000_000 * scale).astype(">f4"))
    return [*RUN, "-i", f"{file}.npy", "-o", f"{file}-out.npz"]


def npz(file: Path, scale: int) -> list[str]:
    np.savez_compressed(file, x=numbers(2_000_000 * scale))
    return [*RUN, "-i", f"{file}.npz"]


def as_json(file: Path, scale: int) -> list[str]:
    file.write_text(json.dumps(numbers(300_000 * scale).tolist()))
    return [*RUN, "-i", str(file), "-o", f"{file}-out.json"]


def config(file: Path, scale: int) -> list[str]:
    file.write_text("[session_options]\n" + "".join(f"k{i}=1\n" for i in range(999 * scale)))
    return ["plan", "--config", str(file)]


def model(file: Path, nodes: int, weight_mb: int) -> list[str]:
    graph = onnx.GraphProto(
        node=[onnx.NodeProto(op_type="Relu", input=[f"v{i}"]) for i in range(nodes)]
    )
    for i in range(weight_mb):
        graph.initializer.add(name=f"w{i}", dims=[250_000], data_type=1, raw_data=bytes(1_000_000))
    onnx.save(onnx.helper.make_model(graph), file)
    return ["inspect", str(file)]


KINDS: dict[str, Callable[[Path, int], list[str]]] = {
    "20 MB big-endian .npy in, .npz out": npy,
    "8 MB compressed .npz in": npz,
    "300,000 numbers of JSON in and out": as_json,
    "a config file of 999 keys": config,
    "inspect, 20,000 nodes": lambda file, scale: model(file, 20_000 * scale, 0),
    "inspect, 200 MB in one file": lambda file, scale: model(file, 1000, 200 * scale),
}


def cost(arguments: list[str]) -> tuple[float, float]:
    """Processor milliseconds and peak megabytes. A child would inherit this process's peak."""
    start = "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:])"
    measure = f"{start}; print(*os.wait4(child, 0)[2][:3])"
    result = subprocess.run(
        [sys.executable, "-S", "-c", measure, BUILD / "bin/whereon", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    if result.stderr:
        sys.exit(result.stderr)
    user, system, peak = map(float, result.stdout.splitlines()[-1].split())
    return 1000 * (user + system), peak / 1000


def main() -> None:
    print("| work | usual | ten times | time ratio (range) | A/A |")
    for name, make in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            usual, large = (make(Path(folder, f"f{scale}"), scale) for scale in (1, 10))
            rounds = [[cost(side) for side in (usual, large, usual)] for _ in range(ROUNDS)]
        cells = [
            f"{statistics.median(r[i][0] for r in rounds):.0f} ms, {rounds[0][i][1]:.0f} MB"
            for i in (0, 1)
        ]
        ratios, control = ([r[i][0] / r[0][0] for r in rounds] for i in (1, 2))
        spread = f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
        print(
            "|",
            " | ".join([name, *cells, spread, f"{statistics.median(control):.2f}"]),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()

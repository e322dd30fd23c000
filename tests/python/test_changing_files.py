"""Files that change under a session, or under its cache."""

import json
import mmap
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import whereon
from harness import warnings
from models import parse, with_weights

pytestmark = pytest.mark.suite("default")
ROWS = {"rows": np.array([700, 5000])}


def table(folder, **how):
    """Its output is the numbers of the rows that are asked for."""
    model = parse("g (int64[n] rows) => (float[n] y) {y = Gather(table, rows)}")
    onnx.save(with_weights(model, table=np.arange(300_000, dtype="f")), folder / "m.onnx", **how)
    return folder / "m.onnx"


def external(folder):
    return table(folder, save_as_external_data=True, location="weights.bin")


def runner(face, model):
    if face == "Session":
        session = whereon.Session(model, device="cpu")
        return lambda: session.run(ROWS)["y"].tolist()
    session = whereon.InferenceSession(model, device="cpu")
    return lambda: session.run(None, ROWS)[0].tolist()


@pytest.fixture
def in_memory():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


FACES = pytest.mark.parametrize("face", ["Session", "drop-in"])


@FACES
@pytest.mark.parametrize("size", [300_000, 1], ids=["overwritten", "cut short"])
def test_weights_that_are_written_in_place(tmp_path, face, size):
    run = runner(face, external(tmp_path))
    weights = tmp_path / "weights.bin"
    opened = weights.read_bytes()
    assert run() == [700, 5000]
    weights.write_bytes(np.ones(size, "f").tobytes())
    for _ in range(2):
        with pytest.raises(whereon.Error, match=r"weights\.bin changed"):
            run()
    weights.write_bytes(opened)
    assert run() == [700, 5000]


@FACES
def test_weights_that_are_touched_or_replaced(tmp_path, face):
    run = runner(face, external(tmp_path))
    os.utime(tmp_path / "weights.bin")
    assert run() == [700, 5000]
    (tmp_path / "new").write_bytes(np.ones(300_000, "f").tobytes())
    os.replace(tmp_path / "new", tmp_path / "weights.bin")
    assert run() == [700, 5000]


@FACES
def test_weights_in_memory_that_are_written_through_a_mapping(in_memory, face):
    model = external(in_memory)
    with open(in_memory / "weights.bin", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[2800:2804] = mapped[2800:2804]  # only the first write to a page has a time
        run = runner(face, model)
        mapped[2800:2804] = np.float32(1).tobytes()
        assert run() == [700, 5000]


def test_a_cached_model_in_memory_that_is_written_through_a_mapping(in_memory, tmp_path):
    model = table(in_memory)
    with open(model, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        at = mapped.find(np.float32([700, 701]).tobytes())
        mapped[at : at + 4] = mapped[at : at + 4]
        whereon.warm_cache(model, cache_dir=tmp_path)
        for _ in range(3):
            assert whereon.Session(model, cache_dir=tmp_path).report.cache.status == "hit"
        mapped[at : at + 4] = np.float32(1).tobytes()
        assert whereon.Session(model, cache_dir=tmp_path).run(ROWS)["y"].tolist() == [1, 5000]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_cache_that_root_has_warmed(python):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        whereon.warm_cache(table(folder), cache_dir=folder / "cache")
        source = f"""
            import logging, os, whereon
            whereon.Session("{folder}/m.onnx", cache="off").report.to_json()
            os.setuid(65534)
            print(whereon.Session("{folder}/m.onnx", cache_dir="{folder}/cache").report.to_json())
        """
        report = json.loads(python.output(source))
        assert warnings(report) == ["cache_unusable"]
        way_out = report["diagnostics"][-1]["message"].partition("run ")[2]
        subprocess.run(way_out.split(), check=True)
        report = json.loads(python.output(source))
        assert (report["cache"]["status"], warnings(report)) == ("hit", [])

"""The cache of optimised models and compiled engines."""

import json
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import MINILM, MODELS, Command, runtime, warnings
from models import parse
from onnx import numpy_helper

CONV = MODELS / "conv.onnx"
THIRD_PARTIES = pytest.mark.suite("default")


def status(report):
    return report["cache"]["status"]


def folder(whereon):
    return whereon.folder / ".cache/whereon/v1"


def entries(whereon, *flags):
    return whereon.json("cache list", *flags)["entries"]


def outputs(whereon, model, *flags, **options):
    report = whereon.json("run", model, "--random -o out.npz", *flags, **options)
    return report, {k: v.tobytes() for k, v in np.load(whereon.folder / "out.npz").items()}


def save_heavy(path, fill=1.0, odd_one=1.0):
    """A model of 1 MB; `odd_one` is a weight that lies between the blocks that a sample reads."""
    model = parse("g (float[1,512] x) => (float[1,512] y) {y = MatMul(x, w)}")
    weights = np.full((512, 512), fill, np.float32)
    weights[17, 0] = odd_one
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    "model",
    [
        "conv.onnx",
        "external.onnx",
        "branch.onnx",
        "default.onnx",
        "hub/onnx/model_fp16.onnx",
        pytest.param(MINILM, marks=THIRD_PARTIES, id="minilm"),
    ],
)
def test_a_hit_is_the_same_as_a_miss(whereon, model):
    miss, expected = outputs(whereon, MODELS / model)
    assert miss["cache"] == {"status": "miss", "kind": "model", "entry": None}
    assert not (whereon.folder / ".cache").exists()
    assert status(whereon.json("cache warm", MODELS / model)) == "hit"
    hit, actual = outputs(whereon, MODELS / model)
    assert (status(hit), actual) == ("hit", expected)
    for field in ("fingerprint", "model", "precision", "settings", "outputs"):
        assert hit[field] == miss[field]
    assert status(whereon.run(model, "--cache off")) == "off"


def test_a_hit_loads_the_entry_without_optimising_it_again(fake):
    entry = fake.run(CONV, "--device cpu --cache write")["cache"]["entry"]
    fake.run(CONV, "--device cpu")
    assert fake.calls("CreateSession ") == [f"CreateSession {entry}/files/model.onnx"]
    assert "SetSessionGraphOptimizationLevel 0" in fake.last_load()


def test_the_key_is_the_content_the_runtime_and_the_options(whereon, tmp_path):
    first = save_heavy(tmp_path / "m.onnx")
    stored = whereon.run(first, "--cache write")["cache"]
    assert (stored["status"], Path(stored["entry"]).parent) == ("miss", folder(whereon))
    assert status(whereon.run(shutil.copy(first, tmp_path / "copy.onnx"))) == "hit"
    assert status(whereon.run(first, "--intra-threads 1")) == "hit"
    assert status(whereon.run(first, "--opt-level basic")) == "miss"
    assert status(whereon.run(first, "--session-option session.disable_prepacking=1")) == "miss"

    # Rewritten in place with its size and time kept, in a byte that no sample sees.
    before = first.stat()
    save_heavy(first, odd_one=2)
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    report, actual = outputs(whereon, first)
    assert (status(report), actual) == ("miss", outputs(whereon, first, "--cache off")[1])


@THIRD_PARTIES
def test_the_oldest_runtime_and_other_hardware_have_entries_of_their_own(whereon, machine):
    old = ("--ort-library", runtime("onnxruntime-1.20"))
    whereon.json("cache warm", CONV)
    assert status(whereon.run(CONV, *old)) == "miss"
    assert status(whereon.json("cache warm", CONV, *old)) == "hit"
    assert status(machine.run(CONV)) == "miss"


DAMAGE = {
    "a flipped bit": lambda e: flip(e / "files/weights.bin"),
    "cut off": lambda e: os.truncate(e / "files/model.onnx", 100),
    "a file lost": lambda e: (e / "files/weights.bin").unlink(),
    "no manifest": lambda e: (e / "entry.json").write_bytes(b"\0" * 50),
    "another format": lambda e: (e / "entry.json").write_text(
        json.dumps(json.loads((e / "entry.json").read_text()) | {"schema": 2})
    ),
}


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 31] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_noticed_and_rebuilt(whereon, tmp_path, damage):
    model = save_heavy(tmp_path / "m.onnx")
    report, expected = outputs(whereon, model, "--cache write")
    DAMAGE[damage](Path(report["cache"]["entry"]))
    assert [entry["damaged"] for entry in entries(whereon)] == [True]
    report, actual = outputs(whereon, model)
    assert (status(report), warnings(report), actual) == ("miss", ["cache_damaged"], expected)
    assert status(whereon.run(model)) == "hit"


def test_processes_at_once_make_one_entry(whereon, tmp_path):
    model = save_heavy(tmp_path / "m.onnx")

    def work(index):
        if index % 4 == 3:
            whereon.json("cache clear")
        report = whereon.run(model, f"--cache write -o {index}.json")
        return report["fingerprint"], (tmp_path / f"{index}.json").read_text(), *warnings(report)

    with ThreadPoolExecutor(6) as pool:
        (result,) = set(pool.map(work, range(12)))
    assert result[2:] == ()
    assert status(whereon.run(model)) == "hit"
    assert sorted(path.name[:6] for path in folder(whereon).iterdir()) == ["digest", "model-"]


def test_a_killed_writer_leaves_nothing_half_made(whereon, fake, tmp_path):
    killed = fake.set(die=1)(
        "run", save_heavy(tmp_path / "m.onnx"), "--random --device cpu --cache write"
    )
    assert killed.returncode == 137
    assert list(folder(whereon).glob("*scratch*/files/weights.bin"))
    assert not any(entry["damaged"] for entry in entries(whereon))
    whereon.run(CONV, "--cache write")
    assert not list(folder(whereon).glob("*scratch*"))


def test_a_full_disk_costs_only_the_entry(whereon, tmp_path):
    model = save_heavy(tmp_path / "m.onnx")
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2)}
    report, actual = outputs(whereon, model, "--cache write", **full)
    assert (warnings(report), actual) == (["cache_not_stored"], outputs(whereon, model)[1])
    assert "disk full" in whereon.error(7, "cache warm", model, **full)
    assert list(folder(whereon).iterdir()) == []


def test_a_read_only_cache_is_still_read(whereon, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no mount namespace can be made here")
    whereon.json("cache warm", CONV, "--cache-dir made")
    shutil.copytree(tmp_path / "made", tmp_path / "ro")  # as an image would hold it
    script = 'mount --bind ro ro && mount -o remount,bind,ro ro && exec "$@" --cache-dir ro'

    def run(model):
        command = ("-rm sh -c", Path(script), "-", whereon.program, "run", MODELS / model)
        return Command(Path(shutil.which("unshare")), tmp_path).json(
            *command, "--random --cache write", env={"PATH": os.environ["PATH"]}
        )

    assert (status(run(CONV)), warnings(run(CONV))) == ("hit", [])
    (note,) = run("linear.onnx")["diagnostics"]
    assert "Read-only file system" in note["message"]


def test_the_least_recently_used_goes_first(whereon, tmp_path):
    a, b, c = (save_heavy(tmp_path / f"{fill}.onnx", fill) for fill in (1, 2, 3))
    for model in (a, b, a, c):
        whereon.run(model, "--cache write --cache-limit-mb 3")
    assert [entry["model"] for entry in entries(whereon)] == [str(c), str(a)]
    assert "cache_limit_mb" in whereon.error(7, "cache warm", b, "--cache-limit-mb 1")


def test_it_is_private_and_one_that_is_not_is_not_used(whereon, tmp_path):
    whereon.json("cache warm", CONV, preexec_fn=lambda: os.umask(0))
    assert folder(whereon).stat().st_mode & 0o777 == 0o700
    folder(whereon).chmod(0o777)
    report = whereon.run(CONV)
    assert (status(report), warnings(report)) == ("unused", ["cache_unusable"])
    elsewhere = whereon.run(CONV, "--cache write", env={"XDG_CACHE_HOME": tmp_path / "x"})
    assert elsewhere["cache"]["entry"].startswith(str(tmp_path / "x/whereon"))
    assert status(whereon.run(CONV, env={"HOME": None})) == "off"


def test_clear_removes_only_what_is_asked_and_only_its_own(whereon, tmp_path):
    for model in (CONV, MODELS / "linear.onnx"):
        whereon.json("cache warm", model, "--cache-dir .")
    (tmp_path / "v1/notes.txt").write_text("mine")
    (removed,) = whereon.json("cache clear", CONV, "--cache-dir .")["entries"]
    assert (removed["model"], len(entries(whereon, "--cache-dir ."))) == (str(CONV), 1)
    assert "removed    1 entry" in whereon("cache clear --cache-dir .").stdout
    assert [path.name for path in (tmp_path / "v1").iterdir()] == ["notes.txt"]
    assert "did you mean" in whereon.error(2, "cache lst")
    assert "needs warm" in whereon.error(2, "cache")


def tensorrt(fake, *flags):
    """The cache's status, the warnings, and whether the provider had to compile."""
    report = fake.run("linear.onnx", "--device tensorrt", *flags)
    assert list(report["placement"]) == ["tensorrt"]
    return status(report), warnings(report), fake.calls("Compile") != []


@pytest.mark.parametrize("when", ["load", "run"])
def test_an_engine_is_compiled_once(fake, when):
    fake.set(engines=when)
    assert tensorrt(fake) == ("miss", [], True)
    assert tensorrt(fake) == ("hit", [], False)
    flip(next(folder(fake).rglob("*.engine")))
    assert tensorrt(fake) == ("miss", ["cache_damaged"], True)
    assert tensorrt(fake, "--option trt.fp16=true") == ("miss", [], True)
    assert tensorrt(fake, "--option trt.timing_cache=false") == ("unused", [], False)
    assert tensorrt(fake.set(version="1.33.0")) == ("miss", [], True)


def test_an_engine_that_the_provider_rejects_is_compiled_again(fake):
    assert (
        status(fake.set(engines="run").json("cache warm", CONV, "--device trt --random")) == "hit"
    )
    tensorrt(fake)
    assert tensorrt(fake.set(engines="stale")) == ("miss", ["cache_damaged"], True)


def test_tensorrt_is_given_a_folder_that_does_not_change_the_fingerprint(fake):
    report = fake.run("linear.onnx", "--device tensorrt")
    options = report["providers"][0]["options"]
    assert options["trt_engine_cache_enable"] == "true"
    assert any(options["trt_engine_cache_path"] in call for call in fake.last_load())
    assert not Path(options["trt_engine_cache_path"]).exists()
    off = fake.run("linear.onnx", "--device tensorrt --cache off")
    assert (off["providers"][0]["options"], off["fingerprint"]) == ({}, report["fingerprint"])


def external_matmul(folder):
    onnx.save(
        onnx.load(save_heavy(folder / "m.onnx")),
        folder / "m.onnx",
        save_as_external_data=True,
        location="w.bin",
    )
    return folder / "m.onnx"


@pytest.mark.parametrize("flags", ["", "--cache-rehash true"])
def test_weights_that_are_edited_through_a_mapping(whereon, tmp_path, flags):
    """A second write to a mapped page changes no file time, unless the page was flushed."""
    model = external_matmul(tmp_path)
    weights = np.memmap(tmp_path / "w.bin", np.float32, "r+").reshape(512, 512)
    weights[17, 0] = 2
    whereon.json("cache warm", model)
    assert status(outputs(whereon, model)[0]) == "hit"
    weights[17, 0] = 900
    assert outputs(whereon, model, flags)[1] == outputs(whereon, model, "--cache off")[1]


def test_an_intact_entry_outlives_a_load_that_fails(fake):
    entry = Path(fake.set(providers="").json("cache warm", CONV)["cache"]["entry"])
    fake.set(best_level=-1).refusal(4, "conv.onnx")
    assert entry.exists()
    assert status(fake.set(best_level=None).run("conv.onnx")) == "hit"

"""No command destroys its inputs, the user's config, or an earlier result."""

import json
import resource
import shutil
import signal

import lossy
import numpy as np
import onnx
import pytest
import tomllib
from harness import ROOT, warnings

pytestmark = pytest.mark.suite("default")
# By memory and without a real limit, which a busy machine cannot change.
TUNE = "tune model.onnx -i cases --for memory --intra-threads 1 --backend ort --budget 1h"
TUNE += " --batching off"
PLAIN = f"{TUNE} --policy latency --opt-level all --cpu-arena on"
RUN = "run model.onnx -i cases/00.npz"
STORED = ROOT / "tests/stored"


def contents(folder):
    """All but the cache's notes on digests."""
    files = (f for f in folder.rglob("*") if f.is_file() and "digests" not in f.parts)
    return {file: file.read_bytes() for file in files}


@pytest.fixture
def small(tmp_path):
    return lossy.save(tmp_path, lossy.build(*lossy.DENSE), 6)


@pytest.mark.parametrize(
    "command",
    [
        "verify m.onnx --save m.onnx",
        "verify m.onnx --save ./cases/../m.onnx",
        "verify m.onnx --save link",
        "verify link --save hard",
        "verify m.onnx --save m.data",
        "verify m.onnx --precision fp16 --save m_fp16.onnx",
        "verify m.onnx -i cases --save cases/01.npz",
        "verify m.onnx -i cases/00.npz --expect y=cases/01.npz --save cases/01.npz",
        "verify m.onnx --reference model=model.onnx --save model.onnx",
        "verify m.onnx --config my.toml --save my.toml",
        "derive m.onnx --precision int8 -i cases -o m.data",
        "derive m.onnx --precision int8 -i cases -o link",
        "derive m.onnx --precision int8 -i calls -o calls/43cbfa731f9c/model/model.onnx",
        "run m.onnx -i x=cases/00.npz -o cases/00.npz",
        "run m.onnx --random --config my.json -o my.json",
        "bench m.onnx --compare my.toml --html my.toml",
        "bench m.onnx --compare model=model.onnx --html model.onnx",
        "profile m.onnx --trace m.data",
        "tune m.onnx -i cases --html m_fp16.onnx",
        "tune m.onnx -i cases --export cases/02.npz",
        "tune calls --export calls/43cbfa731f9c/recording.json",
        "cache export m.onnx -o m.onnx",
        "info --config my.json --save-host my.json",
    ],
)
def test_no_output_replaces_an_input(whereon, tmp_path, small, command):
    outside = {"save_as_external_data": True, "location": "m.data"}
    onnx.save(small, tmp_path / "m.onnx", **outside)
    shutil.copy(tmp_path / "model.onnx", tmp_path / "m_fp16.onnx")
    shutil.copytree(STORED / "recording-1", tmp_path / "calls")
    (tmp_path / "link").symlink_to("m.onnx")
    (tmp_path / "hard").hardlink_to(tmp_path / "m.onnx")
    (tmp_path / "my.toml").write_text("intra_threads = 1")
    (tmp_path / "my.json").write_text('{"intra_threads": 1}')
    before = contents(tmp_path)
    assert "would replace the input" in whereon.error(2, command)
    assert contents(tmp_path) == before


def test_weights_in_a_named_folder_are_used_and_spared(whereon, tmp_path, small):
    (tmp_path / "apart").mkdir()
    onnx.save(small, tmp_path / "apart/m.onnx", save_as_external_data=True, location="m.data")
    (tmp_path / "apart/m.onnx").rename(tmp_path / "m.onnx")
    folder = "--session-option session.model_external_initializers_file_folder_path=apart"
    whereon.json(RUN, "-o whole.npz")
    whereon.json("run m.onnx -i cases/00.npz -o apart.npz", folder)
    assert (tmp_path / "apart.npz").read_bytes() == (tmp_path / "whole.npz").read_bytes()
    whereon.json("verify m.onnx -i cases/00.npz --expect whole.npz", folder)
    assert "would replace" in whereon.error(2, "bench m.onnx --html apart/m.data", folder)


def test_every_command_follows_a_config_that_names_the_weights_folder(whereon, tmp_path, small):
    (tmp_path / "apart").mkdir()
    onnx.save(small, tmp_path / "apart/m.onnx", save_as_external_data=True, location="m.data")
    (tmp_path / "apart/m.onnx").rename(tmp_path / "m.onnx")
    (tmp_path / "my.toml").write_text("""
        session_options."session.model_external_initializers_file_folder_path" = "apart"
        models."xxh128:0123456789".intra_threads = 1""")
    for index in range(6):
        whereon.json(f"run m.onnx -i cases/0{index}.npz --config my.toml --record calls")
    whereon.json("derive model.onnx --precision int8 -i cases -o wanted.onnx")
    for command in (
        "verify m.onnx -i cases",
        "bench m.onnx -i calls --seconds 1ms",
        "tune m.onnx -i calls --for memory --budget 1h --backend ort --accept cosine=0.9",
        "cache clear m.onnx",
        "cache clear m.onnx --tuned",
    ):
        whereon.json(command, "--config my.toml")

    (tmp_path / "m.data").write_bytes(bytes((tmp_path / "apart/m.data").stat().st_size))
    whereon.json("derive m.onnx --precision int8 -i cases -o got.onnx --config my.toml")
    whereon.json("verify got.onnx -i cases --reference model=wanted.onnx")


@pytest.mark.parametrize(
    "command",
    ["cache clear --tuned", "run model.onnx --random -o", "verify model.onnx --reference"],
)
def test_an_empty_value_is_not_taken_for_none(whereon, small, command):
    assert "is empty" in whereon.error(2, command, "''")


def test_outputs_that_replace_no_input(whereon, tmp_path, small):
    assert "two outputs" in whereon.error(2, "profile model.onnx --html a --trace ./a")
    (tmp_path / "notes.txt").write_text("not a config")
    assert "no config file" in whereon.error(2, PLAIN, "--export notes.txt")
    for _ in range(2):
        whereon.json("bench model.onnx -i cases/00.npz --seconds 1ms --html cases/page.html")
        whereon.json("verify model.onnx --save saved", env={"WHEREON_EXPECT_OUTPUTS": "saved"})


@pytest.mark.parametrize(
    "flags",
    [
        "tune --export /proc/it.toml",
        "tune --accept cosine=0.9 --export blocked.toml",
        "tune --html /proc/it.html",
        "verify --save /proc/saved",
        "derive --precision int8 -o /proc/small.onnx",
        "profile --trace /proc/trace.json",
        "run -o missing/y.npz",
    ],
)
def test_a_place_that_cannot_be_written_is_found_first(whereon, tmp_path, small, flags):
    (tmp_path / "blocked.tuned").write_text("a file where the folder should be")
    # With any work done, the error would be about the runtime.
    given = "model.onnx -i cases/00.npz --ort-library /no/such.so"
    assert "cannot write" in whereon.error(7, flags, given)


OWN_CONFIG = """# Ours.
fallback = "strict"  # always
intra_threads = 2
cache_dir = "here"

# The large one.
[models."other.onnx"]
intra_threads = 4

[models."model.onnx"]
spin = false
"""


def test_an_export_keeps_what_the_config_has(whereon, tmp_path, small):
    config = tmp_path / "my.toml"
    config.write_text(OWN_CONFIG)
    (tmp_path / "my.json").write_text(json.dumps(tomllib.loads(OWN_CONFIG)))
    added = {"intra_threads": 1, "backend": "ort", "policy": "latency", "batching": "off"}
    expected = tomllib.loads(OWN_CONFIG) | added | {"opt_level": "all", "cpu_arena": True}
    whereon.json(PLAIN, "--config my.toml --export my.toml")
    assert tomllib.loads(config.read_text()) == expected
    assert set(OWN_CONFIG.splitlines()) - set(config.read_text().splitlines()) == {
        "intra_threads = 2"
    }
    whereon.json(PLAIN, "--export my.json")
    assert json.loads((tmp_path / "my.json").read_text()) == expected | {"schema": 1}


def test_forms_join_those_in_the_configs_own_folder(whereon, tmp_path):
    (model,) = STORED.glob("recording-1/*/model/*.onnx")
    (tmp_path / "my.toml").write_text('tuned_dir = "forms"\n[models.other]\nspin = true\n')
    export = "cache export", model, "--precision tuned -o my.toml"
    assert whereon(*export, "--tuned-dir", STORED / "tuned-1").returncode == 0
    assert whereon(*export, "--config my.toml").returncode == 0
    config = tomllib.loads((tmp_path / "my.toml").read_text())
    assert (config["tuned_dir"], config["models"]) == ("forms", {"other": {"spin": True}})
    assert whereon.json("run", model, "--random --config my.toml")["tuned"]["form"] == "int8"


def with_a_full_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))


@pytest.mark.slow
def test_a_search_that_did_not_finish_replaces_no_form(whereon, tmp_path):
    lossy.save(tmp_path, lossy.chain(1024, 8), 6)
    tune = TUNE, "--accept cosine=0.99 --export it.toml"
    hindrances = [
        (6, [tune[0].replace("1h", "1ms"), tune[1]], {}),
        (3, tune, {"env": {"_WHEREON_PYTHON": "/bin/false"}}),
        (4, tune, {"preexec_fn": with_a_full_disk}),
    ]
    for status, arguments, how in hindrances[:2]:
        assert "nothing is stored" in whereon.error(status, *arguments, **how)
        assert list(tmp_path.glob("it.*")) == []
        assert "there is none" in whereon.error(3, RUN, "--precision tuned")

    assert whereon.json(*tune)["finished"]
    before = contents(tmp_path)
    for status, arguments, how in hindrances:
        said = whereon.error(status, *arguments, **how)
        assert "did not finish, so the earlier result stays" in said
        assert contents(tmp_path) == before
    whereon.error(7, "cache export model.onnx --precision tuned -o it.toml", **hindrances[2][2])
    assert contents(tmp_path) == before
    assert whereon.json(RUN, "--config it.toml")["tuned"]["form"] == "int8"


def test_a_model_with_nothing_to_convert_is_a_finished_search(whereon, tmp_path):
    lossy.save(tmp_path, lossy.build("g (float[n,4] x) => (float[n,4] y) {y = Neg(x)}", {}, 17))
    assert whereon.json(TUNE, "--accept cosine=0.9")["finished"]
    assert warnings(whereon.json(RUN, "--precision tuned")) == []


def test_a_search_that_did_not_finish_replaces_no_profile(whereon, tmp_path, small):
    hurried = "tune model.onnx -i cases --budget 1ms --export it.toml"
    first = whereon.json(hurried)  # there is nothing to lose yet
    assert (first["finished"], warnings(first)) == (False, ["budget_spent"])
    assert whereon.json(PLAIN, "--export it.toml")["finished"]
    before = contents(tmp_path)
    assert "the earlier result stays" in whereon.error(6, hurried)
    assert "it.toml stays as it is" in whereon.error(6, hurried, "--cache off")
    assert "did not finish" in whereon(hurried).stdout
    assert contents(tmp_path) == before


def test_a_form_of_another_model_is_not_used(whereon, tmp_path):
    (folder,) = shutil.copytree(STORED / "tuned-1", tmp_path / "forms").iterdir()
    (model,) = STORED.glob("recording-1/*/model/*.onnx")
    retrained = onnx.load(model)
    weights = retrained.graph.initializer[0]
    weights.raw_data = np.negative(onnx.numpy_helper.to_array(weights)).tobytes()
    onnx.save(retrained, tmp_path / "model.onnx")
    digest = whereon.json("run model.onnx --random")["model"]["digest"]
    shutil.copytree(folder, folder.with_name(digest.split(":")[1]))
    tuned = "--random --precision tuned --tuned-dir forms --fallback lenient"
    report = whereon.json("run model.onnx", tuned)
    assert report["tuned"] is None
    assert "tuned.json was made from another model" in report["diagnostics"][0]["message"]

    (folder / "tuned.json").write_text((folder / "tuned.json").read_text()[:200])
    assert str(folder / "tuned.json") in whereon("run", model, tuned).stderr

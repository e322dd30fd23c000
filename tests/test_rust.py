"""The crate, from inside and from a program outside the checkout."""

import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tomllib
from harness import BUILD, MINILM, ROOT, Command, finding, reasons, run, runtime

CRATE = ROOT / "rust"
TARGET = {"CARGO_TARGET_DIR": str(BUILD / "rust")}
# Compiling the C++ once more is left to `make test-install`.
PREBUILT = TARGET | {"LIBWHEREON_ARCHIVE": str(BUILD / "src/libwhereon_static.a")}
MANIFEST = tomllib.loads((CRATE / "Cargo.toml").read_text())
ORT = MANIFEST["dev-dependencies"]["ort"]["version"]


def cargo(folder, *arguments, env):
    if not shutil.which("cargo"):
        pytest.skip("Rust is not installed")
    return run("cargo", *arguments, cwd=folder, env=os.environ | env)


def example_outside(folder, source, ort_features, env, vendored=False):
    """The example as a program of its own, with nothing beside it but the runtime."""
    project, shipped = folder / "embed", folder / "shipped"
    cargo(folder, "new", "--vcs=none", "embed", env=env)
    shutil.copy(CRATE / "examples/embed.rs", project / "src/main.rs")
    shutil.copy(CRATE / "Cargo.lock", project)
    cargo(project, "add", "whereon", *source, env=env)
    cargo(project, "add", "serde_json", env=env)
    cargo(project, "add", f"ort@{ORT}", "--no-default-features", "-F", ort_features, env=env)
    shipped.mkdir()
    for name in ("libonnxruntime.so", "libonnxruntime.so.1"):
        (shipped / name).symlink_to(runtime())
    linking = {"ORT_LIB_PATH": str(shipped), "ORT_PREFER_DYNAMIC_LINK": "1"}
    flags = ["--config", "profile.dev.debug=false", "--", "-Clink-arg=-Wl,-rpath,$ORIGIN"]
    if vendored:
        (project / ".cargo").mkdir()
        (project / ".cargo/config.toml").write_text(cargo(project, "vendor", env=env))
        (folder / "nothing").mkdir()
        env = env | {"CARGO_HOME": str(folder / "nothing")}
        flags.insert(0, "--frozen")
    cargo(project, "rustc", *flags, env=env | linking)
    program = shutil.copy(Path(env["CARGO_TARGET_DIR"], "debug/embed"), shipped)
    libraries = run("readelf", "-d", program)
    assert "libwhereon" not in libraries
    assert ("libonnxruntime" in libraries) != ("load-dynamic" in ort_features)
    return Command(Path(program), folder)


def check_example(embed, for_the_doctor=None):
    (embed.folder / "own.toml").write_text("intra_threads = 3\nshared_threads = true\n")
    result = embed(MINILM, env={"WHEREON_CONFIG": "own.toml"})
    assert result.returncode == 0, result.stderr
    shape, start, report = map(json.loads(result.stdout).get, ("shape", "start", "report"))
    plain = onnxruntime.InferenceSession(MINILM / "onnx/model.onnx")
    ids = np.array([[101, 7592, 2088, 102]])
    feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    np.testing.assert_allclose(start, plain.run(None, feeds)[0][0, 0, :4], atol=1e-5)
    assert (shape, reasons(report)) == ([1, 4, 384], {"cuda": "not_in_runtime"})
    assert report["placement"]["cpu"]["ops"]["MatMul"] > 20
    assert (report["settings"]["shared_threads"], report["settings"]["intra_threads"]) == (True, 3)
    assert report["ort"]["library"] == str(runtime().resolve())
    by_command = Command(BUILD / "bin/whereon", embed.folder).run(MINILM)
    assert report["fingerprint"] == by_command["fingerprint"]

    findings = json.loads(embed("--doctor", env=for_the_doctor).stdout)
    assert finding(findings, "cpu")["works"]
    assert "pip" not in finding(findings, "cuda")["hint"]
    (embed.folder / "own.toml").write_text("\ndevice = cuda\n")
    assert "line 2" in embed(MINILM, env={"WHEREON_CONFIG": "own.toml"}).stderr


@pytest.mark.slow
@pytest.mark.suite("default")
def test_the_crate_and_an_example_outside(tmp_path_factory):
    """One test, because cargo would make the others wait."""
    data = {"BUILD": str(BUILD), "ORT_DYLIB_PATH": str(runtime())}
    features = ["--no-default-features", "--features=ort"]
    assert "README.md" in cargo(CRATE, "test", "--locked", *features, env=PREBUILT | data)
    for ort in ("std,api-24", "std,api-24,load-dynamic"):
        folder = tmp_path_factory.mktemp("rust")
        embed = example_outside(folder, ["--path", CRATE, *features], ort, PREBUILT)
        check_example(embed, data if "load-dynamic" in ort else None)
    for library, words in [
        ("missing.so", '"dlopen failed", "missing.so: cannot open'),
        (runtime("onnxruntime-1.22"), "ort needs ONNX Runtime 1.24, and this is 1.22"),
    ]:
        result = embed(MINILM, env={"ORT_DYLIB_PATH": library})
        assert (result.returncode, words in result.stderr) == (1, True), result.stderr


@pytest.mark.suite("default")
def test_the_crate_has_each_setting_and_the_librarys_version(whereon):
    keys = set(re.findall(r"^  +--([\w-]+)", whereon("plan --help").stdout, re.M))
    keys = {key.replace("-", "_") for key in keys} - {"json", "help", "host", "verbose"}
    fields = set(re.findall(r"^ {8}(\w+): ", (CRATE / "src/settings.rs").read_text(), re.M))
    assert len(keys) > 25
    assert {key for key in keys if not {key, key + "s"} & fields} == set()
    assert whereon.json("info")["whereon_version"] == MANIFEST["package"]["version"]


def only_rust_and_a_compiler(folder):
    (folder / "bin").mkdir()
    for name in ("cargo", "rustc", "cc", "c++", "ar", "as", "ld"):
        (folder / "bin" / name).symlink_to(shutil.which(name))
    return TARGET | {"PATH": str(folder / "bin")}


@pytest.mark.suite("install")
def test_the_package_builds_offline_with_only_rust_and_a_compiler(tmp_path):
    made = run(sys.executable, ROOT / "scripts/crate.py", "package", BUILD / "crate")
    with tarfile.open(made.splitlines()[-1]) as package:
        package.extractall(tmp_path / "package", filter="data")
    source = ["--path", next((tmp_path / "package").iterdir())]
    env = only_rust_and_a_compiler(tmp_path)
    check_example(example_outside(tmp_path, source, "std,api-24,load-dynamic", env, vendored=True))


@pytest.mark.suite("install")
def test_a_git_checkout_fetches_the_headers(tmp_path):
    env = only_rust_and_a_compiler(tmp_path) | {"PYTHON": sys.executable}
    check_example(example_outside(tmp_path, ["--git", ROOT.as_uri()], "std,api-24", env))

"""Installing, and the build's own rules."""

import json
import re
import shutil

import pytest
from harness import BUILD, MINILM, MODELS, ROOT, Command, cmake, run
from launched import reaches_a_c_program

pytestmark = pytest.mark.suite("default")


def test_an_installation_serves_a_project_outside_the_tree(tmp_path):
    cmake("--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    cmake("-S", ROOT / "examples/embed", "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    cmake("--build", tmp_path / "b")
    embedded = json.loads(run(tmp_path / "b/embed", MINILM, env={"ORT_DISABLE_TELEMETRY": "1"}))
    assert embedded["outputs"][0]["shape"] == [1, 4, 384]
    for report in (
        embedded,
        Command(prefix / "bin/whereon", tmp_path).run("relu.onnx", "-o y.npz"),
    ):
        assert report["ort"]["provisioning"] == "bundled"
        assert report["ort"]["library"].startswith(str(prefix))
    assert str(BUILD) not in run("ldd", prefix / "bin/whereon")
    assert reaches_a_c_program(Command(prefix / "bin/whereon", tmp_path))


@pytest.mark.parametrize(("version", "fails"), [("0.1", False), ("0.0", True), ("0.2", True)])
def test_the_package_accepts_the_versions_that_share_its_soname(tmp_path, version, fails):
    cmake("--install", BUILD, "--prefix", tmp_path)
    assert list(tmp_path.glob("lib*/libwhereon.so.0.1"))
    project = ["cmake_minimum_required(VERSION 3.24)", "project(a CXX)"]
    project += [f"find_package(whereon {version} REQUIRED PATHS {tmp_path} NO_DEFAULT_PATH)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(project))
    cmake("-S", tmp_path, "-B", tmp_path / "b", fails=fails)


def test_the_c_example_builds_with_pkg_config(tmp_path):
    if not shutil.which("pkg-config"):
        pytest.skip("pkg-config is not installed")
    cmake("--install", BUILD, "--prefix", tmp_path)
    folder = next(tmp_path.rglob("pkgconfig"))
    flags = run("pkg-config", "--cflags", "--libs", folder / "whereon.pc").split()
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run("cc", *strict, ROOT / "examples/c/run.c", *flags, "-o", tmp_path / "run")
    assert "libwhereon.so.0.1" in run("readelf", "-d", tmp_path / "run")
    result = Command(tmp_path / "run", tmp_path)(
        MODELS / "relu.onnx", env={"LD_LIBRARY_PATH": folder.parent}
    )
    values, report = result.stdout.split("\n", 1)
    assert (values, list(json.loads(report)["placement"])) == ("0 2 3 ", ["cpu"])


def test_the_library_exports_its_interface_only():
    symbols = run("nm", "-DC", "--defined-only", next(BUILD.glob("lib*/libwhereon.so")))
    assert "whereon::Session::open" in symbols
    pinned = (ROOT / "tests/c_symbols.txt").read_text().split()
    assert sorted(re.findall(r" T (whereon_\w+)", symbols)) == sorted(pinned)
    assert not re.findall(
        r" \w (?:std::|fmt::|nlohmann::|whereon::(?:os|backends|session)::).*", symbols
    )


def test_a_wrong_way_include_does_not_compile():
    assert "os/system.hpp" in cmake("--build", BUILD, "-t", "wrong_way_include", fails=True)

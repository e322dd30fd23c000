"""whereon in other projects' builds: static, without the command, without Python or a network."""

import json
import re

import pytest
from harness import BUILD, MINILM, MODELS, ROOT, Command, cmake, run, runtime

LIBRARY_NEEDS = ["fmt", "nlohmann_json", "tomlplusplus", "xxhash", "utfcpp", "vulkan-headers"]
NO_FETCHING = ["-DWHEREON_FETCH=none", "-DCMAKE_DISABLE_FIND_PACKAGE_Python3=ON"]


def on_the_system():
    """The build's own dependencies stand for the system's, where it fetched them."""
    folders = [BUILD / "deps" / name for name in (*LIBRARY_NEEDS, "onnxruntime-headers")]
    return "-DCMAKE_PREFIX_PATH=" + ";".join(map(str, folders))


def embeds(program):
    env = {"ORT_DISABLE_TELEMETRY": "1", "ORT_DYLIB_PATH": str(runtime())}
    assert "libwhereon" not in run("readelf", "-d", program)
    return json.loads(run(program, MINILM, env=env))["outputs"][0]["shape"] == [1, 4, 384]


@pytest.mark.suite("install")
def test_add_subdirectory_fetchcontent_and_find_package(tmp_path):
    """One test, because the three share one compilation."""
    folder, prefix = tmp_path / "build", tmp_path / "prefix"
    options = ["-DBUILD_SHARED_LIBS=OFF", "-DWHEREON_COMMAND=OFF", *NO_FETCHING, on_the_system()]
    for way in ("add_subdirectory", "FetchContent"):
        cmake("-S", ROOT / "tests/consumer", "-B", folder, f"-DWAY={way}", *options)
        cmake("--build", folder)
        assert embeds(folder / way)
    assert not (folder / "whereon/deps").exists()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (folder / "CMakeCache.txt").read_text()

    cmake("--install", folder, "--prefix", prefix)
    assert [file.name for file in prefix.glob("lib*/libwhereon*")] == ["libwhereon.a"]
    assert not (prefix / "bin").exists()
    cmake("-S", ROOT / "examples/embed", "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    cmake("--build", tmp_path / "b")
    assert embeds(tmp_path / "b/embed")

    flags = run("pkg-config", "--cflags", "--libs", next(prefix.rglob("whereon.pc"))).split()
    run("cc", ROOT / "examples/c/run.c", *flags, "-o", tmp_path / "run")
    in_c = Command(tmp_path / "run", tmp_path)
    assert in_c(MODELS / "relu.onnx", env={"ORT_DYLIB_PATH": runtime()}).stdout.startswith("0 2 3")


@pytest.mark.suite("default")
def test_without_fetching_one_error_lists_all_to_install(tmp_path):
    nothing = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}"]
    nothing += [f"-DCMAKE_FIND_ROOT_PATH_MODE_{k}=ONLY" for k in ("PACKAGE", "INCLUDE", "LIBRARY")]
    said = cmake("-S", ROOT, "-B", tmp_path, *NO_FETCHING, *nothing, fails=True)
    manifest = json.loads((ROOT / "vcpkg.json").read_text())
    wanted = manifest["dependencies"] + manifest["features"]["command"]["dependencies"]
    assert sorted(re.findall(r"vcpkg(?:, conda-forge)?: ([\w-]+)", said)) == sorted(wanted)
    assert "ONNX Runtime headers 1.24 or newer" in said


@pytest.mark.suite("default")
def test_the_users_optimisation_flags_are_the_only_ones(tmp_path):
    options = ["-DCMAKE_CXX_FLAGS_RELEASE=-Os", "-DWHEREON_COMMAND=OFF", on_the_system()]
    cmake("-S", ROOT, "-B", tmp_path, *NO_FETCHING, *options)
    units = json.loads((tmp_path / "compile_commands.json").read_text())
    assert {tuple(re.findall(r" -O\w*", unit["command"])) for unit in units} == {(" -Os",)}

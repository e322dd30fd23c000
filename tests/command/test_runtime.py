"""Finding the runtime, its versions, and libraries that are wrong."""

import pytest
from harness import MODELS, runtime


def install(prefix, library, name="libonnxruntime.so.1"):
    capi = prefix / "lib/python3.12/site-packages/onnxruntime/capi"
    capi.mkdir(parents=True)
    (capi / name).symlink_to(library)
    return prefix


@pytest.mark.suite("default")
def test_the_search_order(whereon, tmp_path):
    def found(*flags):
        ort = whereon.json("info", *flags, env=env)["ort"]
        return ort["version_string"][:4], ort["provisioning"], ort["dylib_path"]

    env = {"LD_LIBRARY_PATH": runtime("onnxruntime-1.20").parent}
    assert found()[1:] == ("bundled", None)
    env["CONDA_PREFIX"] = install(tmp_path / "conda", runtime("onnxruntime-1.20"))
    assert found() == ("1.20", "dynamic", None)
    env["VIRTUAL_ENV"] = install(tmp_path / "venv", runtime("onnxruntime-1.22"))
    assert found() == ("1.22", "dynamic", None)
    named = env["ORT_DYLIB_PATH"] = str(runtime("onnxruntime-node"))
    assert found() == ("1.31", "dynamic", named)
    assert found("--ort-library", runtime("onnxruntime-1.20").parent) == ("1.20", "dynamic", named)


@pytest.mark.suite("default")
def test_an_old_copy_is_passed_over_with_its_reason(whereon, tmp_path):
    report = whereon.json(
        "info", env={"VIRTUAL_ENV": install(tmp_path, runtime("onnxruntime-1.19"))}
    )
    assert report["ort"]["provisioning"] == "bundled"
    assert "1.19.2, which is too old" in report["rejected_libraries"][0]["reason"]


@pytest.mark.suite("default")
def test_without_a_bundled_copy(whereon, tmp_path):
    (tmp_path / "bin").mkdir()
    alone = tmp_path / "bin/whereon"
    alone.write_bytes(whereon.program.read_bytes())
    alone.chmod(0o755)
    whereon.program = alone
    (tmp_path / "libonnxruntime.so").symlink_to(runtime())
    elsewhere = runtime("onnxruntime-1.22").parent
    ort = whereon.json("info", env={"LD_LIBRARY_PATH": f":.:{elsewhere}"})["ort"]
    assert ort["version_string"] == "1.22.0"  # never the working directory's
    assert whereon.json("inspect", MODELS / "relu.onnx")["opset"] == 17
    ort = whereon.json("info", env={"LD_LIBRARY_PATH": tmp_path})["ort"]
    assert (ort["provisioning"], ort["library"]) == ("dynamic", str(tmp_path / "libonnxruntime.so"))


@pytest.mark.suite("sanitized")
def test_a_linked_runtime(whereon):
    ort = whereon.run("relu.onnx")["ort"]
    assert (ort["provisioning"], ort["library"]) == ("system", str(runtime().resolve()))


@pytest.mark.parametrize(("section", "api"), [("1.20", 20), ("1.22", 22), ("node", 24)])
def test_real_versions(whereon, section, api):
    env = {"ORT_DYLIB_PATH": runtime(f"onnxruntime-{section}")}
    if api == 20:
        env["LSAN_OPTIONS"] = "detect_leaks=0"  # it leaks 32 bytes as it is loaded
    report = whereon.run("linear.onnx", "--dim batch=2 --device cpu --policy low_memory", env=env)
    assert (report["ort"]["api_version"], report["ort"]["version"]) == (api, None)
    assert report["outputs"] == [{"name": "y", "dtype": "float32", "shape": [2, 3]}]
    assert whereon("run", MODELS / "strings.onnx", "--random --device cpu", env=env).stderr == ""
    if api < 23:
        assert "1.23 or newer" in whereon.refusal(3, "relu.onnx", "--opt-level layout", env=env)


@pytest.mark.parametrize(("version", "api"), [("1.21.3", 21), ("1.99.0", 24), ("2.0.0", 24)])
def test_no_newer_api_is_asked_for_than_both_have(fake, version, api):
    assert fake.set(version=version).json("info")["ort"]["version_string"] == version
    assert fake.calls("GetApi") == [f"GetApi {api}"]


@pytest.mark.parametrize(
    ("build_info", "version"),
    [
        ("git-branch=rel-1.22.0, x", "1.22.0"),
        ("rel-1.22", None),
        ("rel-1.22.0.1", None),
        ("HEAD", None),
    ],
)
def test_version_comes_from_the_build_info_alone(fake, build_info, version):
    assert fake.set(build_info=build_info).json("info")["ort"]["version"] == version


def refused(whereon, library, said, **env):
    env["ORT_DYLIB_PATH"] = library
    report = whereon.json("info", env=env)
    assert (report["ort"], report["accelerator_registered"], report["active"]) == (None, None, [])
    assert said in report["rejected_libraries"][0]["reason"]
    assert said in whereon.refusal(3, "relu.onnx", env=env)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda real: b"", "empty"),
        (lambda real: b"not a library", "not a shared library"),
        (lambda real: b"MZ" + real[:100], "Windows"),
        (lambda real: real[:40], "truncated"),
        (lambda real: real[:1_000_000], "truncated"),
        (lambda real: real[:18] + b"\xf3\x00" + real[20:4096], "another processor"),
    ],
)
def test_damaged_files(whereon, tmp_path, damage, said):
    (tmp_path / "lib.so").write_bytes(damage(runtime().read_bytes()))
    refused(whereon, "lib.so", said)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("crashes", "crashes when loaded"),
        ("exits", "exits the process"),
        ("no_base", "not ONNX Runtime"),
        ("no_version", "invalid version"),
        ("no_api", "lacks API version"),
    ],
)
def test_broken_libraries(whereon, build, fault, said):
    refused(whereon, build / "fakes/libbroken_runtime.so", said, FAKE_BROKEN=fault)


def test_a_named_library_never_falls_through(whereon):
    refused(whereon, "nowhere.so", "does not exist")
    refused(whereon, runtime("onnxruntime-1.19"), "too old")
    refused(whereon, runtime().with_name("libonnxruntime_providers_shared.so"), "no OrtGetApiBase")

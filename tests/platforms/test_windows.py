"""Under Wine, whose System32 a test may change."""

import os
import shutil

import pytest
from harness import finding

pytestmark = pytest.mark.suite("windows")


def installation(target, folder, *left_out):
    folder.mkdir()
    for file in (target.build / "bin").iterdir():
        if file.name.lower() not in left_out and (
            file.suffix == ".dll" or file.name == "whereon.exe"
        ):
            shutil.copy(file, folder)
    return folder / "whereon.exe"


@pytest.fixture
def in_system32(target):
    file = target.variables["WINEPREFIX"] / "drive_c/windows/system32/onnxruntime.dll"
    shutil.copy(target.build / "bin/onnxruntime.dll", file)
    yield
    file.unlink()


@pytest.mark.usefixtures("in_system32")
def test_neither_system32_nor_the_working_directory_wins(whereon, program, target, tmp_path):
    shutil.copy(target.build / "bin/onnxruntime.dll", tmp_path)
    assert whereon.json("info")["ort"]["library"].endswith("build\\windows\\bin\\onnxruntime.dll")
    alone = program(installation(target, tmp_path / "alone", "onnxruntime.dll"))
    report = alone.json("info")
    assert report["ort"] is None
    assert "Windows's internal copy" in report["rejected_libraries"][0]["reason"]
    on_path = alone.json("info", env={"WINEPATH": f"Z:{target.build}/bin"})["ort"]
    assert (on_path["provisioning"], "system32" in on_path["library"].lower()) == ("dynamic", False)


def test_every_missing_dll_is_named(whereon, target, tmp_path):
    runtime = (target.build / "bin/onnxruntime.dll").read_bytes()
    for present, absent in (
        (b"MSVCP140_1.dll", b"MSVCP199_1.dll"),
        (b"dbghelp.dll", b"nowhere.dll"),
    ):
        runtime = runtime.replace(present, absent)
    (tmp_path / "needy.dll").write_bytes(runtime)
    said = whereon.refusal(3, "relu.onnx", "--ort-library needy.dll")
    assert "needs MSVCP199_1.dll, nowhere.dll, which cannot be found" in said
    assert "Redistributable" in said

    (tmp_path / "path").mkdir()
    for present, absent in (("msvcp140_1.dll", "MSVCP199_1.dll"), ("zlib.dll", "nowhere.dll")):
        shutil.copy(target.build / "bin" / present, tmp_path / "path" / absent)
    assert whereon.run(
        "relu.onnx", "--ort-library needy.dll --device cpu", env={"WINEPATH": f"Z:{tmp_path}/path"}
    )


def test_libraries_that_are_wrong(whereon, target, tmp_path):
    runtime = (target.build / "bin/onnxruntime.dll").read_bytes()
    for content, said in ((runtime[:100_000], "truncated"), (b"\x7fELF", "a Linux library")):
        (tmp_path / "wrong.dll").write_bytes(content)
        assert said in whereon.refusal(3, "relu.onnx", "--ort-library wrong.dll")


def test_directml_runs_or_has_its_reason(whereon, program, target, tmp_path):
    directml = finding(whereon.doctor(), "directml")
    if directml["works"]:
        assert "directml" in whereon.run("conv.onnx", "--device directml")["placement"]
    else:
        assert directml["reason"] == "no_device"
        assert "no hardware graphics adapter" in whereon.refusal(
            3, "conv.onnx", "--device directml"
        )
    without = program(installation(target, tmp_path / "without", "directml.dll"))
    assert "DirectML.dll is neither in" in without.refusal(3, "conv.onnx", "--device directml")
    assert without.run("conv.onnx")["active"] == ["cpu"]


def test_threads_fit_the_affinity_mask(program, target):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one CPU cannot be limited further")
    report = program("in_a_job").json(target.program("whereon"), "info --device cpu")
    assert (report["settings"]["intra_threads"], report["settings"]["threads_decided_by"]) == (
        1,
        "affinity",
    )


def test_variables_ignore_case(whereon):
    assert (
        whereon.run("relu.onnx", env={"Whereon_Opt_Level": "basic"})["settings"]["opt_level"]
        == "basic"
    )

"""Each way that an installation breaks: its cause and its cure, from the doctor and a run."""

import ctypes
import shutil

import pytest
from harness import MODELS, finding, reasons, warnings
from machine import CUDA_13, library


def diagnosed(machine, name, reason, causes, hints, **options):
    found = finding(machine.doctor("--device", name, status=3, **options), name)
    error = machine.refusal(3, "conv.onnx", "--device", name, **options)
    assert found["reason"] == reason
    for said, field in [(cause, "detail") for cause in causes] + [(hint, "hint") for hint in hints]:
        assert said in found[field]
        assert said in error


def test_cuda_from_pip_just_works(machine):
    machine.add_working_cuda()
    report = machine.run("hub", "--device cuda:1")
    device = report["providers"][0]["device"]
    assert (device["name"], device["kind"], device["tf32"]) == ("Fake GPU 1", "gpu", True)
    assert device["driver"] == "580.65.06, CUDA 13.0"
    assert sorted(device["libraries"]) == sorted(map(str, machine.site.glob("nvidia/*/lib/*")))
    assert (list(report["placement"]), warnings(report)) == (["cuda"], [])
    assert machine.run("hub")["accelerator_registered"] == "cuda"
    assert f"loaded {device['libraries'][0]}" in machine("doctor").stdout


def test_cuda_from_conda_just_works(machine):
    machine.add_working_cuda()
    (machine.root / "conda/lib").mkdir(parents=True)
    for file in machine.site.glob("nvidia/*/lib/*"):
        file.rename(machine.root / "conda/lib" / file.name)
    report = machine.run("hub", "--device cuda", env={"CONDA_PREFIX": machine.root / "conda"})
    assert (
        str(machine.root / "conda/lib/libcudnn.so.9")
        in report["providers"][0]["device"]["libraries"]
    )


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        ("--option cuda.use_tf32=false", {}),
        ("", {"FAKE_CUDA_MAJOR": 7}),
        ("", {"NVIDIA_TF32_OVERRIDE": 0}),
    ],
)
def test_tf32_is_reported_and_fingerprinted(machine, flags, env):
    machine.add_working_cuda()
    report = machine.run("linear.onnx", flags, env=env)
    assert report["providers"][0]["device"]["tf32"] is False
    assert "Fake GPU 0 with TF32" in machine.refusal(
        1, "linear.onnx", "--expect-fingerprint", report["fingerprint"]
    )


def test_all_missing_libraries_at_once(machine):
    machine.add_cuda_runtime()
    machine.add_gpu("nvidia")
    install = (
        'pip install "nvidia-cublas==13.*" "nvidia-cuda-runtime==13.*" "nvidia-cudnn-cu13==9.*"'
    )
    missing = "libcublas.so.13, libcublasLt.so.13, libcudart.so.13 were not found"
    diagnosed(machine, "cuda", "missing_library", [missing], [install])
    assert warnings(machine.run("linear.onnx")) == [
        "provider_skipped"
    ]  # auto: present and unusable


def test_cuda_12_against_13(machine):
    machine.add_runtime("onnxruntime_gpu", "CUDA")
    library(machine.capi / "libonnxruntime_providers_cuda.so", "libcublasLt.so.12", "libcudnn.so.9")
    machine.add_nvidia_wheels(CUDA_13)
    causes = ["libcublasLt.so.12 is needed, but only", "nvidia/cublas/lib/libcublasLt.so.13"]
    hints = ['built for CUDA 12: pip install "nvidia-cublas-cu12==12.*" "nvidia-cudnn-cu12==9.*"']
    diagnosed(machine, "cuda", "missing_library", causes, hints)


def test_a_library_that_a_library_needs(machine):
    machine.add_working_cuda()
    library(machine.site / "nvidia/cublas/lib/libcublasLt.so.13", "libodd.so.1")
    diagnosed(
        machine,
        "cuda",
        "missing_library",
        ["libodd.so.1 was not found"],
        ["a package with libodd.so.1"],
    )


def test_cudnn_that_is_missed_only_at_the_first_convolution(machine):
    machine.add_working_cuda()
    shutil.rmtree(machine.site / "nvidia/cudnn")
    assert warnings(machine.run("linear.onnx")) == ["cudnn_missing"]
    found = finding(machine.doctor(env={"FAKE_FAIL": "run:CUDA"}), "cuda")
    assert found["reason"] == "run_failed"
    assert 'pip install "nvidia-cudnn-cu13==9.*"' in found["hint"]


def test_the_wrong_architecture(machine):
    machine.add_working_cuda()
    file = machine.site / "nvidia/cuda_runtime/lib/libcudart.so.13"
    elf = bytearray(file.read_bytes())
    elf[18] = 183 if elf[18] == 62 else 62  # aarch64 for x86_64, or the other way round
    file.write_bytes(elf)
    diagnosed(
        machine,
        "cuda",
        "missing_library",
        [f"{file}: it is built for"],
        ["nvidia-cuda-runtime==13.*"],
    )


def test_a_driver_that_is_too_old(machine):
    machine.add_working_cuda()
    causes = ["CUDA 12.4) is too old", "built for CUDA 13"]
    diagnosed(
        machine, "cuda", "no_device", causes, ["580 or newer"], env={"FAKE_CUDA_VERSION": 12040}
    )


def test_a_driver_upgraded_without_a_restart(machine):
    machine.add_working_cuda()
    diagnosed(
        machine,
        "cuda",
        "no_device",
        ["different versions"],
        ["restart"],
        env={"FAKE_CUDA_INIT": 803},
    )


def test_no_driver(machine):
    machine.add_working_cuda().unlink()
    (machine.root / "lib/libcuda.so.1").unlink()
    causes = ["libcuda.so.1 was not found", "driver is not installed or not loaded"]
    diagnosed(machine, "cuda", "missing_library", causes, ["install NVIDIA's driver"])


def test_a_container_started_without_the_gpu(machine):
    machine.add_working_cuda().unlink()
    machine.write(".dockerenv")
    causes = ["container was started without the NVIDIA GPU"]
    diagnosed(
        machine, "cuda", "no_device", causes, ["docker run --gpus all"], env={"FAKE_CUDA_INIT": 100}
    )


def test_hidden_gpus_and_a_wrong_index(machine):
    machine.add_working_cuda()
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    diagnosed(
        machine,
        "cuda",
        "no_device",
        ["CUDA_VISIBLE_DEVICES is empty"],
        ["unset CUDA_VISIBLE"],
        env=hidden,
    )
    assert "no GPU 2: the driver lists 2 GPUs" in machine.refusal(3, "relu.onnx", "--device cuda:2")


def without_roots_override():
    drop_from_bounding_set, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


def test_no_permission_on_the_device(machine):
    machine.add_working_cuda().chmod(0)
    options = {"env": {"FAKE_CUDA_INIT": 100}, "preexec_fn": without_roots_override}
    diagnosed(
        machine,
        "cuda",
        "no_device",
        ["no permission to open /dev/nvidiactl"],
        ["usermod -aG"],
        **options,
    )


def test_no_permission_on_an_amd_device(machine):
    machine.add_runtime("onnxruntime_migraphx", "MIGraphX")
    machine.add_gpu("amd").chmod(0)
    options = {"env": {"FAKE_FAIL": "register:MIGraphX"}, "preexec_fn": without_roots_override}
    diagnosed(
        machine,
        "migraphx",
        "no_device",
        ["no permission to open /dev/kfd"],
        ["usermod -aG"],
        **options,
    )


def test_a_gpu_with_a_cpu_only_runtime(machine):
    machine.add_runtime("onnxruntime")
    machine.add_gpu("nvidia")
    hints = ["pip uninstall -y onnxruntime", "onnxruntime-gpu[cuda,cudnn]"]
    diagnosed(
        machine,
        "cuda",
        "not_in_runtime",
        ["has NVIDIA hardware, but the runtime is a CPU-only"],
        hints,
    )
    assert finding(machine.doctor(), "cuda")["matters"]


def test_wheels_over_each_other(machine):
    machine.add_working_cuda()
    machine.add_wheel("onnxruntime")
    findings = machine.doctor()
    assert warnings(findings) == ["conflicting_wheels"]
    assert finding(findings, "cuda")["works"]  # trying decides
    command = "pip uninstall -y onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu"
    cpu_won = {"FAKE_PROVIDERS": ""}
    diagnosed(
        machine, "cuda", "not_in_runtime", ["overwrite each other's files"], [command], env=cpu_won
    )


def test_a_wheel_that_is_half_removed(machine):
    machine.add_wheel("onnxruntime_gpu")
    (warning,) = machine.doctor()["diagnostics"]
    assert "onnxruntime-gpu is partly removed" in warning["message"]
    assert "pip install onnxruntime-gpu" in warning["message"]


def test_rocm_of_a_runtime_that_dropped_it(machine):
    machine.add_gpu("amd")
    diagnosed(
        machine,
        "rocm",
        "not_in_runtime",
        ["ROCMExecutionProvider"],
        ["dropped ROCm in 1.23", "migraphx"],
    )


def test_the_doctors_exit_status_follows_the_settings(machine):
    for flags in ("", "--device gpu", "--providers cuda,cpu", "--device cuda --fallback lenient"):
        assert finding(machine.doctor(flags), "cpu")["works"]
    assert (
        finding(machine.doctor("--device directml", status=3), "directml")["reason"]
        == "unsupported_platform"
    )
    assert "did you mean" in machine.error(2, "doctor --device cudda")
    assert "not an ONNX model" in machine.error(4, "doctor", MODELS / "external.data")


def test_the_doctor_without_a_runtime(machine):
    findings = machine.doctor("--ort-library nowhere.so", status=3)
    assert (findings["ort"], findings["rejected_libraries"][0]["reason"]) == (
        None,
        "it does not exist",
    )
    assert "ort_library" in finding(findings, "cpu")["hint"]


def test_the_doctor_shows_which_cpu_limit_decided(machine):
    machine.write("proc/self/cgroup", "0::/\n")
    machine.write("proc/self/mountinfo", "1 1 0:1 / /cg rw - cgroup2 cgroup2 rw\n")
    machine.write("cg/cpu.max", "50000 100000")
    screen = machine("doctor").stdout
    assert "quota 0.5" in screen
    assert "threads    1  (container quota" in screen
    assert reasons(machine.run("relu.onnx")) == {"cuda": "not_in_runtime"}

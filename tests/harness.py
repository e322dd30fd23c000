"""Runs the command as a user would, in a clean environment and an empty folder."""

import json
import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
MODELS = BUILD / "test-models"
MINILM = BUILD / "minilm"
HOSTS = ROOT / "tests/hosts"
# The suites of tests/platforms: two emulated, and whichever system this is.
PLATFORMS = ("windows", "arm64", "native")
# OpenVINO then fails to load a model in bf16, even on a CPU that has the instructions.
WITHOUT_BF16 = {"ONEDNN_MAX_CPU_ISA": "AVX2"}
CODES = ["", "mismatch", "config", "unavailable", "model", "input", "inference", "output"]


def run(*command, fails=False, **options):
    """What a program prints: its standard output, or if it is to fail, its errors too."""
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert (result.returncode != 0) == fails, result.stdout + result.stderr
    return result.stdout + (result.stderr if fails else "")


def cmake(*arguments, **options):
    program = re.search(r"CMAKE_COMMAND:INTERNAL=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    return run(program, *arguments, **options)


def runtime(section="onnxruntime"):
    """The library that a section of dependencies.ini fetched."""
    found = sorted((BUILD / "deps" / section).rglob("libonnxruntime.so*"))
    arch = {"x86_64": "x64", "aarch64": "arm64"}[os.uname().machine]
    return next(path for path in found if path.parent.name in ("capi", arch))


def vulkan():
    """The variables that put a software Vulkan driver under a process."""
    prefix = BUILD / "deps/lavapipe"
    driver = next((prefix / "share/vulkan/icd.d").glob("lvp_icd*.json"))
    return {"VK_DRIVER_FILES": driver, "LD_LIBRARY_PATH": prefix / "lib"}


def webgpu():
    """The variables that offer WebGPU on that driver."""
    plugin = next((BUILD / "deps/plugins").rglob("libonnxruntime_providers_webgpu.so"))
    return vulkan() | {"WHEREON_PLUGINS": plugin, "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": 1}


def environment_with(folder, *packages):
    """The variables of a virtual environment that has these packages."""
    site = folder / "venv/lib/python3.12/site-packages"
    site.mkdir(parents=True)
    for package in packages:
        (site / package.name).symlink_to(package)
    return {"VIRTUAL_ENV": folder / "venv"}


def wait_for(event, process):
    """However long that takes on a busy machine, unless the process ends first."""
    while not event():
        assert process.poll() is None, "the process ended before the event"
        time.sleep(0.005)


def finding(findings, name):
    return next(entry for entry in findings["accelerators"] if entry["name"] == name)


def words(*parts):
    """Text is split as a shell would; a path is one word."""
    return [w for p in parts for w in (shlex.split(p) if isinstance(p, str) else [str(p)])]


def reasons(report):
    return {p["name"]: p["reason"] for p in report["providers"] if p["status"] != "active"}


def warnings(report):
    return [d["code"] for d in report["diagnostics"] if d["level"] == "warning"]


@dataclass
class Command:
    program: Path
    folder: Path
    patience = 1800  # only so that a hang ends

    def environment(self):
        # A sanitizer's finding must not pass for one of the command's own exit statuses.
        sanitizers = {
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":exitcode=99",
            "UBSAN_OPTIONS": "exitcode=99",
        }
        return {"ORT_DISABLE_TELEMETRY": "1", "HOME": str(self.folder), **sanitizers}

    def __call__(self, *arguments, env=None, **options):
        variables = self.environment() | (env or {})
        return subprocess.run(
            [self.program, *words(*arguments)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
            cwd=self.folder,
            encoding="utf-8",
            timeout=self.patience,
        )

    def json(self, *arguments, **options):
        result = self(*arguments, "--json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def run(self, model, *arguments, **options):
        """The report of a run on made-up inputs."""
        return self.json("run", MODELS / model, "--random", *arguments, **options)

    def error(self, status, *arguments, **options):
        """All that an error with this exit status says."""
        result = self(*arguments, "--json", **options)
        assert result.returncode == status, result.stdout + result.stderr
        error = json.loads(result.stdout)["error"]
        assert error["code"] == CODES[status]
        return "\n".join([error["message"], *error["causes"], *error["hints"]])

    def doctor(self, *arguments, status=0, **options):
        result = self("doctor", *arguments, "--json", **options)
        assert result.returncode == status, result.stdout + result.stderr
        return json.loads(result.stdout)

    def matching_the_cpu(self, model, *flags, tolerance=1e-4, **options):
        """The report of a run whose outputs are those of the CPU."""
        inputs = ("-i", MINILM / "sentence.json") if model == MINILM else ("--random",)
        self.json("run", MODELS / model, *inputs, "--device cpu -o cpu.npz")
        report = self.json("run", MODELS / model, *inputs, "-o out.npz", *flags, **options)
        for name, expected in np.load(self.folder / "cpu.npz").items():
            actual = np.load(self.folder / "out.npz")[name]
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
        return report

    def refusal(self, status, model, *arguments, **options):
        """The error of a run on made-up inputs."""
        return self.error(status, "run", MODELS / model, "--random", *arguments, **options)


class Fake(Command):
    """The command on the recording runtime; fakes/recording_runtime.cpp lists its variables."""

    def __init__(self, build, folder):
        super().__init__(build / "bin/whereon", folder)
        self.library = build / "fakes/librecording_runtime.so"
        self.log = folder / "calls.log"
        everything = "Tensorrt,CUDA,ROCM,MIGraphX,OpenVINO,QNN,WebGpu,Xnnpack"
        self.variables = {"REAL": runtime(), "LOG": self.log, "PROVIDERS": everything}

    def set(self, **variables):
        self.variables |= {name.upper(): value for name, value in variables.items()}
        return self

    def environment(self):
        self.log.unlink(missing_ok=True)
        fakes = {f"FAKE_{name}": value for name, value in self.variables.items()}
        return super().environment() | fakes | {"WHEREON_ORT_LIBRARY": self.library}

    def calls(self, *prefixes):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [line for line in lines if line.startswith(prefixes or "")]

    def last_load(self):
        """The calls that made the last session, from its fresh options on."""
        calls = self.calls()
        end = max(i for i, call in enumerate(calls) if call.startswith("CreateSession "))
        start = max(i for i, call in enumerate(calls[:end]) if call == "CreateSessionOptions")
        return calls[start + 1 : end]

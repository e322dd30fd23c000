"""The programs of another platform's build, under its emulator; or of this one's."""

import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, Command


@dataclass
class Target:
    os: str
    arch: str
    build: Path
    emulator: tuple = ()
    variables: dict | None = None

    def program(self, name):
        return self.build / "bin" / (name + ".exe" if self.os == "windows" else name)

    def library(self, name):
        return {"windows": f"{name}.dll", "macos": f"lib{name}.dylib"}.get(self.os, f"lib{name}.so")


class Program(Command):
    patience = 600

    def __init__(self, target, path, folder):
        self.words = [*target.emulator, path]
        super().__init__(self.words.pop(0), folder)
        self.variables = target.variables

    def environment(self):
        return self.variables | {
            "ORT_DISABLE_TELEMETRY": "1",
            "WHEREON_CACHE_DIR": self.folder / "cache",
        }

    def __call__(self, *arguments, **options):
        return super().__call__(*map(Path, self.words), *arguments, **options)


def under_wine():
    prefix = BUILD / "windows/wine"
    variables = {
        "WINEPREFIX": prefix,
        "WINEDEBUG": "-all",
        "LC_ALL": "C.UTF-8",
        "HOME": prefix,
        # Neither .NET nor a browser is to be downloaded, and no menu entry made.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        "PATH": os.environ["PATH"],
    }
    prefix.mkdir(exist_ok=True)
    # Wine's own processes would otherwise start with each command, and hold its output open.
    quiet = {"env": variables, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent"], **quiet)
    subprocess.run(["wine", "wineboot"], check=True, **quiet)
    yield Target("windows", "x86_64", BUILD / "windows", ("wine",), variables)
    subprocess.run(["wineserver", "--kill"], **quiet)


def under_qemu():
    """On an Arm core that cloud servers have."""
    emulator = (Path(__file__).with_name("under_qemu.sh"),)
    variables = {
        "QEMU_LD_PREFIX": "/usr/aarch64-linux-gnu",
        "QEMU_CPU": "neoverse-n1",
        "PATH": os.environ["PATH"],
    }
    yield Target("linux", "aarch64", BUILD / "arm64", emulator, variables)


def natively():
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    arch = "x86_64" if platform.machine().lower() in ("x86_64", "amd64") else "aarch64"
    yield Target(system, arch, BUILD, (), dict(os.environ))


@pytest.fixture(scope="session")
def target(request):
    yield from {"windows": under_wine, "arm64": under_qemu}.get(
        request.config.option.suite, natively
    )()


@pytest.fixture
def program(target, tmp_path):
    return lambda path: Program(
        target, path if isinstance(path, Path) else target.program(path), tmp_path
    )


@pytest.fixture
def whereon(program):
    return program("whereon")

"""The pins of dependencies.ini, and the hashes of their files in dependencies.lock."""

import configparser
import hashlib
import json
import platform
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCK_FILE = ROOT / "dependencies.lock"
SECTIONS = configparser.ConfigParser()
SECTIONS.read(ROOT / "dependencies.ini")

# The kinds of pin that have hashes. The others are left to the installer.
HASHED = ("conda", "wheel", "npm", "model")
# Of an unpacked wheel only native files are used, which are the same for every Python.
WHEEL_PYTHON = "3.12"
# As conda-forge and npm call them.
PLATFORMS = {
    "linux-x86_64": ("linux-64", "linux/x64"),
    "linux-aarch64": ("linux-aarch64", "linux/arm64"),
    "macos-x86_64": ("osx-64", "darwin/x64"),
    "macos-aarch64": ("osx-arm64", "darwin/arm64"),
    "windows-x86_64": ("win-64", "win32/x64"),
    "windows-aarch64": ("win-arm64", "win32/arm64"),
}


def pins(section: str, kind: str) -> list[str]:
    return SECTIONS[section].get(kind, "").split()


def this_platform() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    return f"{system}-{ {'amd64': 'x86_64', 'arm64': 'aarch64'}.get(machine, machine) }"


def read_lock() -> dict[str, dict[str, str]]:
    """For each "KIND PIN", the SHA-256 of each of its files."""
    return dict(json.loads(LOCK_FILE.read_text()))


def hashes(kind: str, pin: str) -> dict[str, str]:
    return read_lock().get(f"{kind} {pin}", {})


def sha256(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def verify(kind: str, pin: str, file: Path, name: str = "") -> Path:
    """Returns `file` if it has the hash that the lock gives for `name` (by default its own)."""
    name = name or file.name
    expected = hashes(kind, pin).get(name)
    if not expected:
        sys.exit(f"error: dependencies.lock has no hash for {name}\n  hint: run `make lock`")
    if (actual := sha256(file)) != expected:
        sys.exit(
            f"error: {name} is not the file that dependencies.lock pins\n"
            f"  expected sha256 {expected}\n  received sha256 {actual}"
        )
    return file

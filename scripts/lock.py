"""Brings dependencies.lock up to date with dependencies.ini.

A pin that has hashes keeps them. To renew a pin's hashes, first delete its entry from the lock.
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib
from fetch import conda_forge, download_model_file, download_npm, load_rattler
from pins import HASHED, LOCK_FILE, PLATFORMS, ROOT, SECTIONS, pins, read_lock, sha256

DEPS = ROOT / "build/deps"
SUPPORTED_WHEEL = re.compile(
    r"-(cp3\d\d-cp\d+|cp\d+-abi3|[\w.]*py3-none)-"
    r"(any|(manylinux|macosx|win).*(x86_64|amd64|aarch64|arm64|universal2)[\w.]*)\.whl$"
)


def wheel_hashes(spec: str) -> dict[str, str]:
    options = ["--universal", "--no-deps", "--format=pylock.toml", "--python", sys.executable]
    options.append("--python-version=3.11")  # the oldest, so that the wheels of all are listed
    command = [sys.executable, "-m", "uv", "--quiet", "pip", "compile", "-", *options]
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "pylock.toml")
        subprocess.run([*command, "-o", listing], input=spec, text=True, check=True)
        wheels = tomllib.loads(listing.read_text())["packages"][0]["wheels"]
    found = {w.get("name") or Path(w["url"]).name: w["hashes"]["sha256"] for w in wheels}
    return {name: digest for name, digest in found.items() if SUPPORTED_WHEEL.search(name)}


async def conda_hashes(spec: str) -> dict[str, str]:
    """Of the newest build for each platform that a section wants it for."""
    rattler = load_rattler(DEPS)
    gateway = rattler.Gateway(cache_dir=DEPS / "cache")
    name, version, *build = spec.split("=")
    wanted = " ".join([name, f"=={version}", *build])
    platforms = {
        platform
        for section in SECTIONS.sections()
        if spec in pins(section, "conda")
        for platform in pins(section, "platform") or pins(section, "platforms") or PLATFORMS
    }
    found = {}
    for subdir in (PLATFORMS[platform][0] for platform in sorted(platforms)):
        lists = await gateway.query(
            [conda_forge(rattler)], [subdir, "noarch"], [wanted], recursive=False
        )
        if builds := [record for listed in lists for record in listed]:
            newest = max(builds, key=lambda record: record.build_number)
            found[f"{newest.subdir}/{newest.file_name}"] = newest.sha256.hex()
        else:
            print(f"warning: conda-forge has no {spec} for {subdir}")
    return found


def look_up(kind: str, spec: str) -> dict[str, str]:
    if kind == "conda":
        return asyncio.run(conda_hashes(spec))
    if kind == "wheel":
        return wheel_hashes(spec)
    with tempfile.TemporaryDirectory() as scratch:
        npm = kind == "npm"
        file = download_npm(spec, DEPS, Path(scratch)) if npm else download_model_file(spec)
        return {file.name: sha256(file)}


def save(lock: dict[str, dict[str, str]]) -> None:
    LOCK_FILE.write_text(json.dumps(lock, indent=1, sort_keys=True) + "\n")


def main() -> None:
    wanted = [f"{k} {pin}" for s in SECTIONS.sections() for k in HASHED for pin in pins(s, k)]
    lock = read_lock()
    for entry in wanted:
        if not lock.get(entry):
            print(f"locking {entry}", flush=True)
            lock[entry] = look_up(*entry.split())
            save(lock)  # the next look-up may need this tool
    save({entry: lock[entry] for entry in wanted})


if __name__ == "__main__":
    main()

"""Gives the Rust crate what lies outside its folder. Needs only Python with pip.

    crate.py headers FOLDER   gather the library's third-party headers in FOLDER/headers
    crate.py package FOLDER   make FOLDER/package/whereon-VERSION.crate, which needs nothing else

The headers are those that CMake would fetch, at the pins of dependencies.ini.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fetch import unpacked
from pins import ROOT

# Below a package's include folder, as in cmake/Finding.cmake.
SUBFOLDERS = ("", "utf8cpp", "onnxruntime", "onnxruntime/core/session")
NATIVE = (".cpp", ".h", ".hpp", ".in")


def cmake_finds(file: str, pattern: str) -> list[str]:
    return re.findall(pattern, (ROOT / file).read_text(encoding="utf-8"), re.MULTILINE)


def library_files() -> list[Path]:
    """The library's own sources, for every system."""
    (parts,) = cmake_finds("src/CMakeLists.txt", r"^set\(WHEREON_LIBRARY_PARTS ([^)]*)")
    folders = [ROOT / "include", *(ROOT / "src" / part for part in parts.split())]
    files = [file for folder in folders for file in folder.rglob("*") if file.suffix in NATIVE]
    return [ROOT / "src/CMakeLists.txt", *files]


def includes(file: Path) -> set[str]:
    text = file.read_text(encoding="utf-8", errors="replace")
    return set(re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', text, re.MULTILINE))


def copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)


def copy_included(names: set[str], source: Path, target: Path) -> None:
    """Only what these names lead to: all of Vulkan's headers would be twenty times as much."""
    waiting = [source / name for name in names]
    while waiting:
        file = waiting.pop().resolve()
        if not file.is_file() or not file.is_relative_to(source):
            continue
        if not (copied := target / file.relative_to(source)).exists():
            copy(file, copied)
            waiting += [start / name for name in includes(file) for start in (file.parent, source)]


def gather_headers(deps: Path, target: Path) -> None:
    names = {name for file in library_files() for name in includes(file)}
    shutil.rmtree(target, ignore_errors=True)
    # What only an option needs is indented.
    for section in cmake_finds("cmake/Dependencies.cmake", r"^whereon_find_\w+\(([\w-]+)"):
        package = unpacked(deps, section)
        for subfolder in SUBFOLDERS:
            copy_included(names, package / "include" / subfolder, target)
        if (package / "licenses").exists():  # or else the headers have the text
            shutil.copytree(package / "licenses", target / "licenses" / section)


def package(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        crate = Path(scratch, "whereon")
        shutil.copytree(ROOT / "rust", crate, ignore=shutil.ignore_patterns("target"))
        for file in library_files():
            copy(file, crate / "native" / file.relative_to(ROOT))
        gather_headers(folder / "deps", crate / "native/headers")
        command = ["cargo", "package", "--no-verify", "--target-dir", str(folder)]
        subprocess.run(command, check=True, cwd=crate)
    print(max(folder.glob("package/whereon-*.crate"), key=lambda file: file.stat().st_mtime))


def main() -> None:
    match sys.argv[1:]:
        case ["headers", folder]:
            gather_headers(Path(folder, "deps"), Path(folder, "headers"))
        case ["package", folder]:
            package(Path(folder).resolve())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: this failed: {' '.join(map(str, error.cmd))}")

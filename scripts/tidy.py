"""tidy.py BUILD DEPS JOBS: clang-tidy on all that BUILD compiles, and on the other systems' files.

Those are read against the headers that come with Zig, in DEPS/zig.
"""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = [
    str(Path(sys.executable).with_name("clang-tidy")),
    "--quiet",
    f"--config-file={ROOT}/.clang-tidy",
]
SYSTEMS = {
    "windows": ("x86_64-windows-gnu", ["any-windows-any"], ["tests/fakes/in_a_job.cpp"]),
    "macos": ("aarch64-macos14", ["any-macos-any"], []),
}
# What Zig's driver would tell its own libc++.
LIBCXX = [
    "HAS_THREADS=1",
    "HAS_MONOTONIC_CLOCK=1",
    "HAS_LOCALIZATION=1",
    "HAS_WIDE_CHARACTERS=1",
    "HAS_UNICODE=1",
    "HAS_FILESYSTEM=1",
    "HAS_RANDOM_DEVICE=1",
    "ABI_VERSION=1",
    "ABI_NAMESPACE=__1",
    "PSTL_BACKEND_SERIAL",
    "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
]


def other_system(name: str, build: Path, deps: Path) -> list[str]:
    target, libc, more = SYSTEMS[name]
    files = [
        *sorted(ROOT.glob(f"src/os/{name}/*.cpp")),
        ROOT / f"src/host/{name}.cpp",
        *(ROOT / file for file in more),
    ]
    unit = build / f"{name}.cpp"
    unit.write_text("".join(f'#include "{file}"\n' for file in files))
    zig = deps / "zig/ziglang/lib"
    own_headers = next(
        Path(sys.prefix).glob("lib/*/site-packages/clang_tidy/data/lib/clang/*/include")
    )
    system = [
        zig / "libcxx/include",
        own_headers,
        *(zig / "libc/include" / each for each in libc),
        deps / "fmt/include",
    ]
    flags = [
        "-std=c++20",
        f"--target={target}",
        "-nostdinc",
        "-DNOMINMAX",
        "-DWIN32_LEAN_AND_MEAN",
        "-DUNICODE",
        f"-I{ROOT}/src",
        f"-I{ROOT}/include",
    ]
    return [
        str(unit),
        "--",
        *flags,
        *(f"-D_LIBCPP_{each}" for each in LIBCXX),
        *(f"-isystem{each}" for each in system),
    ]


def as_one(units: list[dict[str, str]], file: Path) -> list[str]:
    """Most of clang-tidy's time goes to the headers that all units share."""
    file.write_text("".join(f'#include "{unit["file"]}"\n' for unit in units))
    commands = " ".join(unit["command"] for unit in units).replace("-isystem ", "-isystem")
    kinds = ("-I", "-isystem", "-D", "-std", "-W")
    flags = dict.fromkeys(word for word in shlex.split(commands) if word.startswith(kinds))
    # This check follows every path of calls. Through the whole library, that does not end.
    return [str(file), "--checks=-bugprone-exception-escape", "--", *flags]


def main() -> None:
    build, deps = (Path(folder).resolve() for folder in sys.argv[1:3])
    listed = json.loads((build / "compile_commands.json").read_text())
    left_out = (str(deps), "wrong_way", "standard.cpp")
    ours = [unit for unit in listed if not any(word in unit["file"] for word in left_out)]
    parts = [unit for unit in ours if unit["file"].startswith(f"{build}/src/")]
    jobs = [as_one(parts, build / "parts.cpp")]
    jobs += [["-p", str(build), unit["file"]] for unit in ours if unit not in parts]
    jobs += [other_system(name, build, deps) for name in SYSTEMS]
    with ThreadPoolExecutor(int(sys.argv[3])) as pool:
        sys.exit(any(list(pool.map(lambda job: subprocess.call(TIDY + job), jobs))))


if __name__ == "__main__":
    main()

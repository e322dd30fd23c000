"""separate.py BUILD JOBS: checks that each source compiles alone, as WHEREON_UNITY=OFF needs.

BUILD is a finished build. A unity build's commands are repeated for each file, without making code.
"""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"


def commands(build: Path) -> dict[str, list[str]]:
    found = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        if "/Unity/" in unit["file"]:
            words = shlex.split(unit["command"])
            flags = [*words[: words.index("-o")], "-fsyntax-only"]
            for file in re.findall(r'#include "(.*)"', Path(unit["file"]).read_text()):
                if Path(file).is_relative_to(SOURCES):
                    found[file] = [*flags, file]
    return found


def main() -> None:
    build = Path(sys.argv[1])
    if "WHEREON_UNITY:BOOL=OFF" in (build / "CMakeCache.txt").read_text():
        return  # the build has shown it
    checks = commands(build)
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        failed = sum(map(bool, pool.map(subprocess.call, checks.values())))
    print(f"{len(checks) - failed} of {len(checks)} sources compile alone")
    sys.exit(failed > 0 or not checks)


if __name__ == "__main__":
    main()

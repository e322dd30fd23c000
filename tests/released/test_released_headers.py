"""Programs written against the C and C++ interfaces of commit ae52113 still compile and link."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT

pytestmark = pytest.mark.suite("default")
HERE = Path(__file__).parent
CPP = ["c++", "-std=c++20", f"-I{ROOT}/include", f"-isystem{BUILD}/deps/dlpack/include"]
C = ["cc", "-std=c11", f"-I{ROOT}/include"]


@pytest.mark.parametrize(
    ("compiler", "source"), [(C, "c_names.c"), (CPP, "cpp_names.cpp")], ids=["c", "cpp"]
)
def test_names(tmp_path, compiler, source):
    library = next(BUILD.glob("lib*/libwhereon.so"))
    # Without -pedantic-errors, Clang accepts designated initialisers in any order.
    command = [*compiler, "-pedantic-errors", HERE / source, library, "-o", tmp_path / "program"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_whereon_hpp_includes_the_other_headers():
    header = re.compile(r"whereon/\w+\.hpp")
    included = subprocess.check_output([*CPP, "-MM", ROOT / "include/whereon/whereon.hpp"])
    released = set(header.findall((HERE / "cpp_names.cpp").read_text()))
    assert released - set(header.findall(included.decode())) <= {"whereon/dlpack.hpp"}

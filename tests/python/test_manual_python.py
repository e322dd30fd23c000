"""The manual's Python and its launcher commands run as they are written."""

import pytest
from test_manual import (
    WITH_PYTHON,
    blocks,
    commands,
    for_each_page_with,
    record_if_the_examples_need_it,
    run_in_a_shell,
    write_the_files_that_examples_name,
)

pytestmark = pytest.mark.suite("default")

FIRST_PRINTED = {
    "README": "model  ",
    "library": "model  ",
    "unchanged": "model  ",
    "faster": "True\n",
}


@for_each_page_with(blocks, "python")
def test_code(python, page):
    """A page's blocks are one program. test_ray.py runs Ray's on its cluster."""
    write_the_files_that_examples_name(python.folder)
    record_if_the_examples_need_it(page, python.folder)
    code = [block for block in blocks(page, "python") if "import ray" not in block]
    result = python.script("".join(code))
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(FIRST_PRINTED.get(page.stem, ""))


@for_each_page_with(commands, WITH_PYTHON)
def test_the_launcher(tmp_path, page):
    write_the_files_that_examples_name(tmp_path)
    run_in_a_shell(commands(page, WITH_PYTHON), tmp_path)

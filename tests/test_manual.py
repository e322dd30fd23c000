"""The manual's examples run as they are written; tests/python runs those that need the package."""

import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import BUILD, ROOT, Command
from models import parse
from onnx import numpy_helper

pytestmark = pytest.mark.suite("default")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# test_shipping.py runs the export of a recording, and test_accept_command.py such commands.
WITHOUT_PYTHON = r"whereon(?! exec| .*python| cache export calls)"
WITH_PYTHON = "(?:python -m whereon|whereon exec)"

CLASSIFIER = """g (T[batch,3,224,224] image, T[batch,tokens] mask) => (T[batch,1000] scores)
    <int64[1] from = {0}, int64[1] to = {16}, int64[1] axis = {1}>
    {flat = Flatten(image) some = Slice(flat, from, to, axis) most = ReduceMax(mask)
     product = MatMul(some, weights) scores = Mul(product, most)}"""
DECODER = """g (int64[1] token, float[1,64] past) => (float[1,64] present)
    {number = Cast <to = 1> (token) present = Add(past, number)}"""

APPLICATION = """
import numpy as np, onnxruntime
try:
    session = onnxruntime.InferenceSession("model.onnx")
except RuntimeError as error:  # the launcher exits with whatever the application does
    raise SystemExit(error.exit_status)
assert session.report.active == ["cpu"]
for image in np.random.default_rng(0).random((6, 1, 3, 224, 224), "f4"):
    session.run(None, {"image": image})
"""


def blocks(page, language):
    found = re.findall(f"^( *)```{language}\n(.*?)^\\1```", page.read_text(), re.DOTALL | re.M)
    return [textwrap.dedent(block) for _, block in found]


def commands(page, program):
    text = "".join(blocks(page, "sh"))
    return re.findall(rf"^{program}(?: (?:.*\\\n)*.*)?$", text, re.M)


def for_each_page_with(find, what):
    pages = [page for page in PAGES if find(page, what)]
    assert pages, what
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def write_the_files_that_examples_name(folder):
    for name, dtype, element in (
        ("model", np.float32, "float"),
        ("model_fp16", np.float16, "float16"),
    ):
        model = parse(CLASSIFIER.replace("T[", element + "["))
        # The mask's default makes that input optional.
        model.graph.initializer.append(numpy_helper.from_array(np.ones((1, 1), dtype), "mask"))
        weights = np.random.default_rng(0).random((16, 1000)).astype(dtype)
        model.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
        onnx.save(model, folder / f"{name}.onnx")
    onnx.save(parse(DECODER), folder / "decoder.onnx")
    image = np.ones((1, 3, 224, 224), np.float32)
    np.save(folder / "cat.npy", image)
    np.savez(folder / "inputs.npz", image=image)
    (folder / "whereon.toml").write_text(blocks(ROOT / "docs/reference.md", "toml")[0])
    (folder / "app.py").write_text(APPLICATION)


def record_if_the_examples_need_it(page, folder):
    for seed in range(6 * ("--record calls" in page.read_text())):
        whereon = Command(BUILD / "bin/whereon", folder)
        whereon.json(f"run model.onnx --random --seed {seed} --record calls")


def needs_an_accelerator(line):
    requires_one = re.search(r"--device (?!(auto|cpu|gpu|npu)\b)", line)
    return requires_one and not re.match(r"whereon (plan|info) |.*--fallback lenient", line)


def run_in_a_shell(lines, folder):
    """The tests' runtime has no accelerator, so a line that requires one must exit with 3."""
    path = os.pathsep.join([str(BUILD / "bin"), os.path.dirname(sys.executable), os.defpath])
    for line in lines:
        line = re.sub(r"-- (node|java) .*", "-- python app.py", line)  # tests/programs has those
        result = Command(Path("/bin/sh"), folder)("-c", shlex.quote(line), env={"PATH": path})
        expected = 3 if needs_an_accelerator(line) else 0
        assert result.returncode == expected, f"{line}\n{result.stderr}"


@for_each_page_with(commands, WITHOUT_PYTHON)
def test_commands(tmp_path, page):
    write_the_files_that_examples_name(tmp_path)
    record_if_the_examples_need_it(page, tmp_path)
    run_in_a_shell(commands(page, WITHOUT_PYTHON), tmp_path)


@pytest.mark.parametrize("language", ["toml", "json"])
def test_config_and_host_files(whereon, tmp_path, language):
    texts = [text for page in PAGES for text in blocks(page, language)]
    assert texts
    for text in texts:
        (tmp_path / f"file.{language}").write_text(text)
        flag = "--host" if language == "json" and "os" in json.loads(text) else "--config"
        assert whereon.json("plan", flag, f"file.{language}")["chain"]


def test_cpp(tmp_path):
    """A page's blocks are the body of one function. The pages share a program, to compile once."""
    includes, bodies = [], []
    for page in PAGES:
        lines = "".join(blocks(page, "cpp")).splitlines(keepends=True)
        includes += [line for line in lines if line.startswith("#include")]
        bodies += ["{\n", *(line for line in lines if line not in includes), "}\n"]
    (tmp_path / "a.cpp").write_text("".join([*includes, "int main() {\n", *bodies, "}\n"]))
    write_the_files_that_examples_name(tmp_path)
    folder = next(BUILD.glob("lib*/libwhereon.so")).parent
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lwhereon"]
    (tmp_path / "libonnxruntime.so.1").symlink_to(next(folder.glob("whereon/libonnxruntime.so*")))
    headers = next((BUILD / "deps/onnxruntime-headers").rglob("onnxruntime_c_api.h")).parent
    flags += [f"-I{headers}", "libonnxruntime.so.1", f"-Wl,-rpath,{tmp_path}"]
    subprocess.run(["c++", "a.cpp", *flags], cwd=tmp_path, check=True)
    result = Command(tmp_path / "a.out", tmp_path)()
    assert result.returncode == 0, result.stderr
    assert '"fingerprint"' in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_source_names_only_pages_that_exist():
    files = [file for part in ("cmake", "include", "src") for file in (ROOT / part).rglob("*")]
    for file in (file for file in files if file.suffix in (".cmake", ".h", ".hpp", ".cpp")):
        for page in re.findall(r"\bdocs/[\w-]+\.md", file.read_text()):
            assert (ROOT / page).exists(), file

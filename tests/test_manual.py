"""The manual's commands, settings and C++ work as printed; tests/python runs its Python."""

import re
import subprocess

import numpy as np
import onnx
import pytest
from harness import BUILD, ROOT, Command, examples
from models import parse

pytestmark = pytest.mark.suite("default")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_AN_ACCELERATOR = re.compile(r"--device (cuda|tensorrt|my)")


@pytest.fixture
def manuals_files(tmp_path):
    model = parse("""
        g (float[batch,3,224,224] image, float[batch,tokens] mask) => (float[batch,1000] scores)
        <float[1,1] mask = {1}, int64[1] from = {0}, int64[1] to = {1000}, int64[1] axis = {1}>
        {flat = Flatten(image) some = Slice(flat, from, to, axis) most = ReduceMax(mask)
         scores = Mul(some, most)}""")
    image = np.ones((1, 3, 224, 224), np.float32)
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "cat.npy", image)
    for name in ("in.npz", "inputs.npz"):
        np.savez(tmp_path / name, image=image)
    (tmp_path / "whereon.toml").write_text(examples("settings.md", "toml").split("[policy]")[0])


@pytest.mark.usefixtures("manuals_files")
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search("^whereon .*", examples(p, "sh"), re.M)],
    ids=lambda p: p.stem,
)
def test_commands(whereon, page):
    for line in re.findall(r"^whereon ([^#\n]*)", examples(page, "sh"), re.MULTILINE):
        briefly = {"tune": "--budget 1s", "bench": "--seconds 0.05"}.get(line.split()[0], "")
        result = whereon(re.sub(r"--budget \w+|\[MODEL]|--precision fp16", "", line), briefly)
        assert result.returncode == (3 if NEEDS_AN_ACCELERATOR.search(line) else 0), (
            line + result.stderr
        )


def test_files(whereon, tmp_path):
    (tmp_path / "host.json").write_text(examples("choosing.md", "json"))
    for block in re.findall(
        "```toml\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.DOTALL
    ):
        (tmp_path / "c.toml").write_text(block)
        assert whereon.json("plan --config c.toml --host host.json")["chain"]


@pytest.mark.usefixtures("manuals_files")
def test_cpp(tmp_path):
    include, body = re.findall(
        "```cpp\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL
    )[0].split("\n", 1)
    (tmp_path / "a.cpp").write_text(
        f"{include}\nint main() {{{body} return scores.size() != 1000; }}"
    )
    folder = next(BUILD.glob("lib*/libwhereon.so")).parent
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lwhereon"]
    subprocess.run(["c++", "a.cpp", *flags], cwd=tmp_path, check=True)
    assert Command(tmp_path / "a.out", tmp_path)().returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

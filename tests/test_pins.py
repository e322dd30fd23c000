"""Every file that the build fetches has a hash, and one that differs is refused."""

import json
import shutil
import sys

import pytest
from harness import ROOT, run

sys.path.append(str(ROOT / "scripts"))
import pins

pytestmark = pytest.mark.suite("default")


def test_the_lock_has_the_pins_and_no_others():
    wanted = {
        f"{kind} {pin}"
        for section in pins.SECTIONS.sections()
        for kind in pins.HASHED
        for pin in pins.pins(section, kind)
    }
    assert {entry for entry, files in pins.read_lock().items() if files} == wanted


@pytest.mark.parametrize("section", ["nanobind", "dlpack"], ids=["wheel", "conda"])
def test_a_download_with_another_hash_is_not_unpacked(tmp_path, section):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "dependencies.ini", tmp_path)
    shutil.copytree(ROOT / "build/deps/fetcher", tmp_path / "deps/fetcher")
    lock = pins.read_lock()
    entry = next(entry for entry in lock if f" {section}=" in entry)
    lock[entry] = dict.fromkeys(lock[entry], "0" * 64)
    (tmp_path / "dependencies.lock").write_text(json.dumps(lock))
    fetch = (sys.executable, "scripts/fetch.py", "unpack", "deps", section)
    assert "is not the file that dependencies.lock pins" in run(*fetch, cwd=tmp_path, fails=True)
    assert not list((tmp_path / "deps" / section).iterdir())

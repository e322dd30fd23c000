import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from harness import BUILD, PLATFORMS, Command, Fake
from machine import Machine

os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")  # the user's own stays out of the tests
os.environ["XDG_DATA_HOME"] = str(BUILD / "data")
os.environ["WEB_CONCURRENCY"] = "1"  # pytest's own workers would be warned of each other


def pytest_addoption(parser):
    parser.addoption(
        "--suite",
        choices=[
            "default",
            "sanitized",
            "gpu",
            "clients",
            "programs",
            "parity",
            "mutation",
            "differential",
            "install",
            "soak",
            *PLATFORMS,
        ],
        default="default",
    )
    parser.addoption("--seeds", metavar="FIRST:END", help="of the generated graphs")


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("seeds"):
        option = metafunc.config.option
        count = mark.args[option.suite == "differential"]
        seeds = range(*map(int, option.seeds.split(":"))) if option.seeds else range(count)
        metafunc.parametrize("seed", seeds)


def belongs(item, suite):
    """A test runs on both builds, unless it is marked for particular suites."""
    marked = {name for mark in item.iter_markers("suite") for name in mark.args}
    if item.get_closest_marker("seeds"):
        marked |= {"default", "differential"}
    return suite in marked if marked else suite in ("default", "sanitized")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[i for i in items if not belongs(i, config.option.suite)])
    items[:] = [item for item in items if belongs(item, config.option.suite)]
    # Each worker starts on an equal stretch of the list. A slow test at its head cannot end last.
    slow = [item for item in items if item.get_closest_marker("slow")]
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    stretch = -(-len(items) // workers)
    items[:] = [item for item in items if item not in slow]
    for index, item in enumerate(slow):
        items.insert(index % workers * stretch, item)


def lacks_the_cpu_for(item):
    if not item.get_closest_marker("bf16"):
        return False
    return not {"avx512_bf16", "amx_bf16"} & set(Path("/proc/cpuinfo").read_text().split())


def pytest_runtest_setup(item):
    if lacks_the_cpu_for(item):
        pytest.skip("this CPU has neither avx512_bf16 nor amx_bf16")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not lacks_the_cpu_for(item):
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def build(request):
    return BUILD / "sanitize" if request.config.option.suite == "sanitized" else BUILD


@pytest.fixture
def whereon(build, tmp_path):
    return Command(build / "bin/whereon", tmp_path)


@pytest.fixture
def fake(build, tmp_path):
    return Fake(build, tmp_path)


@pytest.fixture
def machine(build, tmp_path):
    return Machine(build, tmp_path)

import os

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from harness import BUILD, Command, Fake


def pytest_addoption(parser):
    parser.addoption("--sanitized", action="store_true", help="test the build in build/sanitize")


def pytest_collection_modifyitems(config, items):
    other = "default_build" if config.option.sanitized else "sanitized_build"
    config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def build(request):
    return BUILD / "sanitize" if request.config.option.sanitized else BUILD


@pytest.fixture
def whereon(build, tmp_path):
    return Command(build / "bin/whereon", tmp_path)


@pytest.fixture
def fake(build, tmp_path):
    return Fake(build, tmp_path)

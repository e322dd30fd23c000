from pair import RUNTIMES


def pytest_generate_tests(metafunc):
    if "runtime" in metafunc.fixturenames:
        is_thorough = metafunc.config.option.suite == "parity"
        metafunc.parametrize("runtime", list(RUNTIMES) if is_thorough else ["newest"])

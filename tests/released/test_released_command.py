"""Scripts and config files written for the command of commit ae52113 still work."""

import json

import pytest
from command_names import (
    COMMANDS,
    EVERY_COMMAND,
    ONE_VALUE_EACH,
    OTHER_USES,
    POLICY_TABLE,
    SETTINGS,
    TENSORRT_SHORT_KEYS,
)

pytestmark = pytest.mark.suite("default")


@pytest.fixture(autouse=True)
def empty_config_file(tmp_path):
    (tmp_path / "empty.toml").touch()


@pytest.mark.parametrize("command", COMMANDS)
def test_flags(whereon, command):
    # The error is about the first word that is not understood, so all before the last one were.
    error = whereon.error(2, command, EVERY_COMMAND, COMMANDS[command], "--the-last-word")
    assert "--the-last-word" in error.splitlines()[0]
    for flag in ("-h", "--help"):
        assert f"whereon {command}" in whereon(command, flag).stdout


def test_other_uses(whereon):
    assert [use for use in ["-h", "--help", *OTHER_USES] if whereon(use).returncode != 0] == []


def test_values_of_settings(whereon):
    for key, values in SETTINGS.items():
        for value in values.split():
            flag = "--" + key.replace("_", "-")
            assert whereon.json("plan --fallback lenient", flag, value)["chain"]
    assert whereon.json("plan --fallback lenient --backend candle --device metal")["chain"]


def test_environment_variables(whereon):
    variables = {f"WHEREON_{key.upper()}": value for key, value in ONE_VALUE_EACH.items()}
    notes = whereon.json("plan", env=variables | {"WHEREON_NO_SUCH_THING": "1"})["diagnostics"]
    (ignored,) = [note["message"] for note in notes if note["code"] == "variable_ignored"]
    assert "WHEREON_NO_SUCH_THING" in ignored


def test_keys_of_a_config_file(whereon, tmp_path):
    tables = {"policy": POLICY_TABLE, "session_options": {"key": "1"}, "config": None}
    for (
        key
    ) in TENSORRT_SHORT_KEYS.split():  # alone, because some of them are two names for one option
        config = ONE_VALUE_EACH | tables | {"schema": 1, "options": {"tensorrt": {key: 1}}}
        (tmp_path / "c.json").write_text(json.dumps(config))
        (sent,) = whereon.json("plan --config c.json")["chain"][0]["options"]
        assert sent.startswith(f"trt_{key}")

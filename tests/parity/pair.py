"""One observer under plain onnxruntime, and one under the launcher."""

import json
import subprocess
import sys
from pathlib import Path

from harness import BUILD, MODELS

OBSERVER = Path(__file__).with_name("observer.py")
RUNTIMES = {"newest": {}, "oldest": {"PYTHONPATH": str(BUILD / "oldest/site-packages")}}


class Crash(Exception):
    """Of an observer, and with its exit status."""


class Observer:
    def __init__(self, folder, env, *launcher):
        folder.mkdir(exist_ok=True)
        self.process = subprocess.Popen(
            [sys.executable, *launcher, OBSERVER, MODELS],
            env={"ORT_DISABLE_TELEMETRY": "1", "HOME": str(folder), **env},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def read(self):
        line = self.process.stdout.readline()
        if not line:
            raise Crash(self, self.process.wait())
        return json.loads(line)


class Pair:
    def __init__(self, folder, env, *flags):
        self.arguments = folder, env, *flags
        self.plain = Observer(folder / "plain", env)
        self.launched = Observer(folder / "launched", env, "-m", "whereon", *flags)
        (self.version, plain), (version, launched) = self.plain.read(), self.launched.read()
        assert version == self.version
        assert (plain.split(".")[0], launched.split(".")[0]) == ("onnxruntime", "whereon")

    def restart(self):
        self.__exit__()
        self.__init__(*self.arguments)

    def observe(self, program):
        for side in (self.plain, self.launched):
            print(json.dumps(program), file=side.process.stdin, flush=True)
        return self.plain.read(), self.launched.read()

    def agreed_on(self, program):
        """What each statement did, which must be the same on both sides."""
        plain, launched = self.observe(program)
        for statement, expected, actual in zip(program, plain, launched, strict=True):
            # test_differences.py has these two.
            for seen in (expected, actual):
                seen["warns"] = [text for text in seen["warns"] if not text.startswith("Specified")]
            assert actual == expected, "\n".join([*program, f"{statement}: {actual} != {expected}"])
            if "set_providers" in statement and "raises" in expected:
                break
        return plain

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for side in (self.plain, self.launched):
            side.process.communicate()

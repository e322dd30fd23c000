import sys
import textwrap
from pathlib import Path

import pytest
from harness import Command


class Python(Command):
    def script(self, source, *before, **options):
        """Runs a script, perhaps under the launcher."""
        (self.folder / "app.py").write_text(textwrap.dedent(source))
        return self(*before, "app.py", **options)

    def output(self, source, *before, **options):
        result = self.script(source, *before, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()


@pytest.fixture
def python(tmp_path):
    return Python(Path(sys.executable), tmp_path)

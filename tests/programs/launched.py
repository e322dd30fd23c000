"""Runs a program with and without exec."""

import io
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import BUILD, MODELS, Command, run, runtime, words


@dataclass
class Outcome:
    stdout: str
    stderr: str
    reports: list
    metrics: str

    @property
    def numbers(self):
        return np.loadtxt(io.StringIO(self.stdout))

    @property
    def runs(self):
        return sum(map(int, re.findall(r"^whereon_runs_total\S* (\d+)$", self.metrics, re.M)))

    def placements(self):
        return [list(report["placement"] or ()) for report in self.reports]


def compile_in_c(folder, library, *flags, is_linked=False):
    """program.c, linked to a runtime or else opening it."""
    headers = next((BUILD / "deps/onnxruntime-headers").rglob("onnxruntime_c_api.h")).parent
    (folder / "libonnxruntime.so.1").symlink_to(library)
    how = [library, f"-Wl,-rpath,{folder}", "-fno-plt"] if is_linked else [f'-DOPEN="{library}"']
    source = Path(__file__).with_name("program.c")
    run("cc", *flags, "-I", headers, source, *how, "-ldl", "-o", folder / "program")
    return folder / "program"


def reaches_a_c_program(whereon):
    program = compile_in_c(whereon.folder, runtime(), is_linked=True)
    return launch(whereon, program, MODELS / "linear.onnx", flags="").placements() == [["cpu"]]


def launch(whereon, *program, flags=None, status=0, env=None, **options):
    """Under exec, unless `flags` is None."""
    env = {"PATH": os.environ["PATH"]} | (env or {})
    if flags is None:
        name, *rest = words(*program)
        result = Command(name, whereon.folder)(
            *map(Path, rest), env=whereon.environment() | env, **options
        )
        assert result.returncode == status, result.stderr
        return Outcome(result.stdout, result.stderr, [], "")
    files = "--report report.json --metrics m.prom"
    result = whereon("exec", files, *words(flags), "--", *program, env=env, **options)
    assert result.returncode == status, result.stderr
    reports = json.loads((whereon.folder / "report.json").read_text())
    return Outcome(result.stdout, result.stderr, reports, (whereon.folder / "m.prom").read_text())


def same_with_and_without(whereon, *program, flags="--fallback strict", **options):
    plain = launch(whereon, *program, **options)
    under = launch(whereon, *program, flags=flags, **options)
    assert under.stdout == plain.stdout != ""
    assert under.runs > 0
    return under

"""What exec does to a process, whatever it runs."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, MODELS, run, wait_for
from launched import launch

pytestmark = pytest.mark.suite("default")
PYTHON = Path(sys.executable)
APP = f"""
import onnxruntime
print(onnxruntime.InferenceSession({str(MODELS / "relu.onnx")!r}).run(None, {{"x": [2.0]}})[0])
"""
COUNTER = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMAX])
open("ready", "w").write(str(os.getpid()))
count = 0
while signal.sigwait([signal.SIGRTMIN, signal.SIGRTMAX]) == signal.SIGRTMIN:
    count += 1
print(count)
"""


def shell(whereon, script, *flags, **options):
    return whereon("exec", *flags, "-- /bin/sh -c", shlex.quote(script), **options)


def started(whereon, source):
    process = subprocess.Popen(
        [whereon.program, "exec", "--", PYTHON, "-c", source],
        cwd=whereon.folder,
        start_new_session=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    ready = whereon.folder / "ready"
    wait_for(lambda: ready.exists() and ready.read_text(), process)
    return process, int(ready.read_text())


def test_streams_arguments_and_status_are_the_programs(whereon):
    arguments = ["[a,b]", "", "--json", "--", "run", "--help", "a b"]
    script = 'cat; printf "<%s>" "$@"; echo trouble >&2; exit 9'
    for separator in (["--"], []):
        command = [whereon.program, "exec", *separator, "sh", "-c", script, "sh", *arguments]
        result = subprocess.run(command, input="typed", capture_output=True, text=True)
        assert result.stdout == "typed" + "".join(f"<{each}>" for each in arguments)
        assert (result.returncode, result.stderr.splitlines()[0]) == (9, "trouble")


def test_no_session_is_said_and_fails_under_strict(whereon):
    assert "opened no session" in shell(whereon, "true", "--report r.json").stderr
    strict = shell(whereon, "true", "--fallback strict")
    assert (strict.returncode, "whereon_ort_api_base" in strict.stderr) == (3, True)


def test_what_cannot_start(whereon):
    missing = whereon("exec -- no-such-program")
    assert (missing.returncode, "cannot run 'no-such-program'" in missing.stderr) == (127, True)
    for flags in ("--device nothing", "--report nowhere/r.json", "--report a --metrics a"):
        assert shell(whereon, "echo ran", flags).returncode == 2
    (whereon.folder / "index.js").write_text("mine")
    assert "would replace" in whereon("exec --report index.js -- true").stderr


def test_a_signal_ends_both_alike(whereon):
    assert shell(whereon, "kill -USR1 $$").returncode == -signal.SIGUSR1
    dispositions = "grep -E 'Sig(Blk|Ign)' /proc/self/status"
    assert shell(whereon, dispositions).stdout == run("/bin/sh", "-c", dispositions)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(whereon, send):
    process, _ = started(whereon, COUNTER)
    send(process.pid, signal.SIGRTMIN)
    os.kill(process.pid, signal.SIGRTMAX)
    assert process.communicate()[0] == b"1\n"


def test_the_program_dies_with_exec(whereon):
    process, _ = started(whereon, COUNTER)
    process.kill()
    assert process.communicate()[0] == b""


def test_a_stream_ends_when_the_program_closes_it(whereon):
    process, _ = started(whereon, "import os; os.close(1)" + COUNTER)
    assert process.stdout.read() == b""
    process.kill()
    process.communicate()


def test_other_libraries_still_find_the_next_definition(whereon):
    (whereon.folder / "next.c").write_text("""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        typedef int (*Puts)(const char*);
        int puts(const char* text) { return ((Puts)dlsym(RTLD_NEXT, "puts"))(text); }
    """)
    (whereon.folder / "main.c").write_text("""
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) { puts(dlsym(0, "OrtGetApiBase") ? "found" : dlerror() ? "no" : ""); }
    """)
    run("cc", "-shared", "-fPIC", "next.c", "-o", "libnext.so", cwd=whereon.folder)
    run("cc", "main.c", "./libnext.so", "-ldl", "-o", "plain", cwd=whereon.folder)
    run("cc", "-fsanitize=address", "main.c", "-ldl", "-o", "checked", cwd=whereon.folder)
    assert shell(whereon, "./plain && ./checked").stdout == "no\nno\n"


def test_a_python_among_the_children(whereon):
    (whereon.folder / "app.py").write_text(APP)
    script = shlex.quote(
        f"{PYTHON} app.py && {PYTHON} -c 'import sys; print(\"whereon\" in sys.modules)'"
    )
    under = launch(whereon, "/bin/sh -c", script, flags="--intra-threads 3")
    assert (under.stdout, under.runs) == ("[2.]\nFalse\n", 1)
    assert under.reports[0]["settings"]["intra_threads"] == 3


def test_a_python_without_whereon(whereon):
    (whereon.folder / "app.py").write_text(APP)
    other = Path(sys.base_prefix, "bin/python3")
    env = {"PYTHONPATH": Path(pytest.__file__).parents[1]}  # whose .pth files do not count
    lenient = launch(whereon, other, "app.py", flags="", env=env)
    assert (lenient.stdout, "runs without whereon" in lenient.stderr) == ("[2.]\n", True)
    assert (
        launch(whereon, other, "app.py", flags="--fallback strict", env=env, status=3).stdout == ""
    )
    script = "import os; from whereon._command import main; os.environ['PYTHONPATH'] = %r; main()"
    result = subprocess.run(
        [PYTHON, "-c", script % str(Path(pytest.__file__).parents[1]), "exec", other, "app.py"],
        cwd=whereon.folder,
        capture_output=True,
        text=True,
    )
    assert "'relu.onnx': nodes on cpu" in result.stderr


def test_whereons_own_sessions_are_counted_once(whereon):
    under = launch(whereon, whereon.program, "run --random", MODELS / "relu.onnx", flags="")
    assert (len(under.reports), under.runs) == (1, 1)


def test_from_a_folder_with_a_space(whereon):
    home = whereon.folder / "my tools"
    shutil.copytree(BUILD / "lib/whereon/preload", home / "lib/whereon/preload")
    (home / "bin").mkdir()
    shutil.copy(whereon.program, home / "bin")
    result = subprocess.run(
        [home / "bin/whereon", "exec", "--report", home / "r.json", "cat", "/proc/self/maps"],
        capture_output=True,
        text=True,
    )
    assert "my tools/lib/whereon/preload/libwhereon_preload.so" in result.stdout
    assert json.loads((home / "r.json").read_text()) == []

import os
import shutil
import subprocess

import pytest


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        ("tu", ["tune"]),
        ("cache ''", ["warm", "list", "clear", "export"]),
        ("run m.onnx --intra", ["--intra-threads"]),
        ("inspect --dev", []),
        ("run --device cu", ["cuda"]),
        ("run --device = cu", ["cuda"]),
        ("run --device=cu", ["--device=cuda"]),
        ("run --providers cuda,c", ["cuda,cuda", "cuda,coreml", "cuda,cpu"]),
        ("cache warm --spin ''", ["true", "false"]),
        ("tune --for m", ["memory"]),
        ("run --random ''", []),
        ("run -i ''", []),
    ],
)
def test_offers(whereon, words, offers):
    lines = whereon("complete", words).stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == offers


# Each shell is given the line, and prints what it would offer.
SHELLS = {
    "bash": 'eval "$(whereon completion bash)"; COMP_WORDS=($LINE); COMP_CWORD=3;'
    '_whereon; echo "${COMPREPLY[@]}"',
    "fish": 'whereon completion fish | source; complete --do-complete "$LINE"',
    "zsh": """zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'autoload compinit; compinit -D; eval "$(whereon completion zsh)"'
        zpty -w -n shell "$LINE"$'\\t'; zpty -w -n shell $'\\x01echo \\nexit\\n'; zpty -r shell""",
}


@pytest.mark.suite("default")
@pytest.mark.parametrize("shell", SHELLS)
def test_in_the_shell(whereon, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")

    def completed(line):
        path = f"{whereon.program.parent}:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": tmp_path, "LINE": line, "TERM": "dumb"}
        return subprocess.check_output(
            [shell, "-c", SHELLS[shell]], env=env, cwd=tmp_path, text=True, timeout=60
        )

    assert "low_memory" in completed("whereon run --policy low")
    if shell != "bash":  # which does that by itself, outside the function
        (tmp_path / "inputs.npz").touch()
        assert "inputs.npz" in completed("whereon run -i inp")

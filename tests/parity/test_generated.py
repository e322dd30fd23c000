"""Generated programs do the same under plain onnxruntime and under the launcher."""

import re

import onnxruntime
import pytest
import statements
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pair import RUNTIMES, Crash, Pair

pytestmark = pytest.mark.suite("default", "parity")


@st.composite
def programs(draw):
    program = []
    for _ in range(draw(st.integers(1, 2))):
        program += draw(st.lists(st.sampled_from(statements.OPTIONS), max_size=3, unique=True))
        source = draw(st.sampled_from(statements.SOURCES)).format(
            draw(st.sampled_from(statements.MODELS))
        )
        if draw(st.integers(0, 19)) == 19:
            source = draw(st.sampled_from(statements.BAD_SOURCES))
        arguments = draw(st.sampled_from(statements.ARGUMENTS))
        program.append(f"session = ort.InferenceSession({source}, {arguments})")
        program += draw(st.lists(st.sampled_from(statements.CALLS), min_size=3, max_size=20))
    return program


@pytest.mark.parametrize("cache", ["off", "write"])
def test_generated_programs(request, tmp_path, runtime, cache):
    is_thorough = request.config.option.suite == "parity"

    @seed(1)
    @settings(max_examples=1500 if is_thorough else 80, deadline=None, database=None)
    @given(programs())
    def agree(program):
        if runtime == "oldest":  # which ignores it, unlike whereon
            program = [re.sub(r"(, \['Nope'\])?, enable_fallback=0", "", each) for each in program]
        try:
            pair.agreed_on(program)
        except Crash as crash:
            if crash.args[0] is not pair.plain:
                raise
            fatal.append(program)  # to onnxruntime itself, so there is nothing to agree with
            pair.restart()

    fatal = []
    with Pair(tmp_path, RUNTIMES[runtime], "--cache", cache) as pair:
        agree()
    assert len(fatal) < 10, fatal


def test_the_statements_use_the_whole_interface():
    parts = [*statements.OPTIONS, *statements.CALLS, "run_async ortvalue_from_numpy"]
    used = set(re.findall(r"\w+", " ".join(parts)))
    used.add("get_provider_graph_assignment_info")  # test_differences.py has it
    for kind in ("InferenceSession", "SessionOptions", "RunOptions", "IOBinding", "OrtValue"):
        public = {name for name in dir(getattr(onnxruntime, kind)) if not name.startswith("_")}
        assert public - used == set(), kind

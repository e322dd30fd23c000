import numpy as np
import pytest
import whereon
from harness import BUILD, MINILM, MODELS

pytestmark = pytest.mark.suite("default")


def test_lists_dicts_and_none():
    def run(model, **inputs):
        return whereon.Session(MODELS / model).run(inputs)

    assert run("classifier.onnx", x=[[0.25, 0.75]]) == {"scores": [{"cat": 0.25, "dog": 0.75}]}
    assert run("vectorizer.onnx", counts={7: 2.5})["y"].tolist() == [[0, 2.5]]
    assert [a.tolist() for a in run("append.onnx", list=[[1, 2]], x=[3])["longer"]] == [[1, 2], [3]]
    assert run("optional.onnx", maybe=None)["same"] is None
    with pytest.raises(whereon.InputError, match=r"must be sequence<float32>.*1 like int64\[1\]"):
        run("append.onnx", list=[np.array([1])], x=[3])
    with pytest.raises(whereon.InputError, match="but is none"):
        run("relu.onnx", x=None)


@pytest.mark.parametrize("backend", ["tract", "candle"])
def test_a_backend_works_in_a_forked_child(python, backend):
    if backend == "candle" and not (BUILD / "lib/whereon/libwhereon_candle.so").exists():
        pytest.skip("candle needs cargo")
    printed = python.output(f"""
        import os, numpy, whereon
        session = whereon.Session("{MODELS}/relu.onnx", backend="{backend}")
        x = numpy.ones(2_000_000, "f")
        session.run({{"x": x}})
        if os.fork() == 0:
            print(session.run({{"x": x}})["y"].sum(), session.report.summary(), flush=True)
            os._exit(0)
        os.wait()
        """)
    assert float(printed.split()[0]) == 2_000_000
    assert f"; {backend} 0." in printed


def test_openvino_goes_on_after_a_run_is_stopped():
    session = whereon.Session(MINILM, backend="openvino")

    def run(*shape, **limits):
        ones = np.ones(shape, np.int64)
        return session.run({each.name: ones for each in session.model.inputs}, **limits)

    with pytest.raises(whereon.CancelledError):
        run(16, 256, time_limit=0.01)
    assert run(1, 2)["last_hidden_state"].shape == (1, 2, 384)

"""Past a limit there is a quick refusal, and below it the cost is in proportion."""

import io
import resource
import struct
import zipfile

import numpy as np
import onnx
import pytest
from harness import MODELS
from models import parse, passing

pytestmark = pytest.mark.suite("default")  # a sanitizer needs more addresses than the cap allows


def capped(megabytes=100):
    """Processor time, unlike the clock, does not depend on what else the machine is doing."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    return {"preexec_fn": cap}


def npy(shape, data=b"", descr="<f4", padding=0):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}" + " " * padding
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode() + data


def archive(files, claimed=None, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
            zipped.getinfo(name).file_size = claimed or len(content)
    return buffer.getvalue()


def nested_graphs(depth):
    content = b""
    for number in [6, 5, 1] * depth + [7]:
        size = len(content)
        content = bytes([number << 3 | 2, size & 127 | 128, size >> 7]) + content
    return b"\x08\x08" + content


CONFIGS = {
    "1.0 MB": lambda: "#" * 1_000_001,
    "64 levels": lambda: '{"policy":' + "[" * 900_000,
    "nested value depth": lambda: "a = " + "[" * 900_000,
    "dots": lambda: "a" + ".a" * 400_000 + " = 1",
    "deeper than": lambda: "[session_options" + ".a" * 900 + "]",
    "10000 keys": lambda: "[session_options]\n" + "".join(f"k{i}=1\n" for i in range(90_000)),
}
INPUTS = {
    "65535 bytes": lambda: npy((1,), bytes(4), padding=70_000),
    "too few": lambda: npy((10**12,)),
    "too few for the shape [1]": lambda: npy((1,), descr="<U1000000000"),
    "not a valid shape": lambda: npy((2**62, 4)),
    "limit of 64": lambda: npy((1,) * 1000, bytes(4)),
    "4 bytes more": lambda: npy((1,), bytes(8)),
    "several arrays": lambda: npy((1,), bytes(4)) * 2,
    "impossible unpacked size": lambda: archive({"x.npy": npy((1,), bytes(4))}, claimed=10**10),
    "16 GB": lambda: archive({"x.npy": bytes(17_000_000)}, 17 * 10**9, zipfile.ZIP_STORED),
    "checksum": lambda: archive({"x.npy": bytes(200_000_000)}, claimed=100),
    "10000 files": lambda: archive({str(i): "" for i in range(10_001)}),
    "only deflate": lambda: archive({"x.npy": "x"}, method=zipfile.ZIP_BZIP2),
    "64 levels": lambda: b"[" * 1_000_000,
}


@pytest.mark.parametrize("said", CONFIGS)
def test_configuration_files(whereon, tmp_path, said):
    (tmp_path / "config").write_text(CONFIGS[said]())
    assert said in whereon.error(2, "plan --config config", **capped())


@pytest.mark.parametrize("said", INPUTS)
def test_input_files(whereon, tmp_path, said):
    (tmp_path / "x").write_bytes(INPUTS[said]())
    assert said in whereon.error(5, "run", MODELS / "relu.onnx", "-i x", **capped())


def test_what_is_endless_or_huge(whereon, tmp_path):
    for name in ("x.npy", "x.json"):
        with (tmp_path / name).open("wb") as sparse:
            sparse.truncate(17 * 10**9 if name == "x.npy" else 10**9)
        assert "limit" in whereon.error(5, "run", MODELS / "relu.onnx", "-i", name, **capped())
    assert "limit" in whereon.error(2, "plan --config /dev/zero", **capped())
    assert "limit" in whereon.error(2, "plan --host /dev/zero", **capped())
    assert "4.0 GB" in whereon.refusal(5, "relu.onnx", "--dim n=1000000001", **capped())
    assert "memory" in whereon.refusal(5, "relu.onnx", "--dim n=100000000", **capped())
    (tmp_path / "deep.onnx").write_bytes(nested_graphs(500))
    assert "100 levels" in whereon.error(4, "inspect deep.onnx", **capped())
    onnx.save(passing(onnx.TensorProto.FLOAT), tmp_path / "pass.onnx")
    assert "empty lists" in whereon.error(
        7, "run pass.onnx --random --shape x=99999999999x0 -o y.json"
    )


def test_what_is_just_within_the_limits_is_quick(whereon, tmp_path):
    (tmp_path / "c.toml").write_text(
        "[session_options]\n" + "".join(f"k{i}=1\n" for i in range(9_999))
    )
    plan = whereon.json("plan --config c.toml", **capped())
    assert len(plan["settings"]["session_options"]) == 9_999
    (tmp_path / "x.json").write_text("{" + ",".join(f'"{i}": 1' for i in range(200_000)) + "}")
    (tmp_path / "x.json").write_text('{"counts": ' + (tmp_path / "x.json").read_text() + "}")
    whereon.json("run", MODELS / "vectorizer.onnx", "-i x.json --intra-threads 1", **capped(2000))


def test_a_model_of_gigabytes(whereon, tmp_path):
    """Its weights are two sparse tables of 1.5 GB, of which a run touches one row each."""
    rows, size = 3 << 17, 3 << 29
    model = parse(
        "g (int64[1] row) => (float[1,1024] y){p = Gather(a, row) q = Gather(b, row) y = Add(p, q)}"
    )
    with (tmp_path / "weights").open("wb") as weights:
        for index, name in enumerate("ab"):
            entries = {"location": "weights", "offset": index * size, "length": size}
            model.graph.initializer.add(
                name=name,
                dims=[rows, 1024],
                data_type=1,
                data_location=1,
                external_data=[{"key": key, "value": str(value)} for key, value in entries.items()],
            )
            weights.seek((index + 1) * size - 4096)
            weights.write(np.full(1024, index + 1, np.float32).tobytes())
    onnx.save(model, tmp_path / "m.onnx")
    assert whereon.json("inspect m.onnx", **capped(30))["weights"] == {"float32": 2 * size}
    report = whereon.json("run m.onnx -i /dev/stdin -o y.npy", input=f"[{rows - 1}]")
    assert report["model"]["size_bytes"] > 2**31
    assert (np.load(tmp_path / "y.npy") == 3).all()

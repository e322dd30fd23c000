import json
import resource
import zipfile

import numpy as np
import onnx
import pytest
from harness import MODELS
from models import passing
from onnx import TensorProto, helper, numpy_helper

# ONNX Runtime has no 6-bit floats.
TYPES = [name for name, number in TensorProto.DataType.items() if 0 < number <= TensorProto.INT2]
NOT_IN_THE_RUNTIME = ("COMPLEX64", "COMPLEX128")


def sample(dtype):
    if dtype == TensorProto.STRING:
        return np.array([["", "é日本", 'a "b"\n']], object)
    kind = helper.tensor_dtype_to_np_dtype(dtype)
    if kind.itemsize == 1 and "float" in kind.name:  # every value that the type has
        return (
            np.arange(16 if "float4" in kind.name else 256, dtype=np.uint8)
            .view(kind)
            .reshape(2, -1)
        )
    if "int" in kind.name:
        bits = int(kind.name.split("int")[1])
        ends = (
            [0, 2**bits - 1] if kind.name[0] == "u" else [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1]
        )
        return np.array([[*ends, 1]], kind)
    return np.array([[0.1, -2.5, 1e-7], [np.nan, np.inf, 0]]).astype(kind)


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    wide = np.float64 if "float" in expected.dtype.name else object
    np.testing.assert_array_equal(actual.astype(wide), expected.astype(wide))


@pytest.mark.parametrize("name", [name for name in TYPES if name not in NOT_IN_THE_RUNTIME])
def test_every_type_through_pb_and_json(whereon, tmp_path, name):
    dtype = TensorProto.DataType.Value(name)
    x = sample(dtype)
    onnx.save(passing(dtype), tmp_path / "m.onnx")
    onnx.save_tensor(numpy_helper.from_array(x), tmp_path / "x.pb")
    whereon.json("run m.onnx -i x.pb -o y.json")
    (values,) = json.loads((tmp_path / "y.json").read_text()).values()
    if "float" in x.dtype.name:
        values = [[float(value) for value in row] for row in values]
    assert_same(np.array(values, x.dtype), x)
    (tmp_path / "x.json").write_text(json.dumps({"x": values}))
    whereon.json("run m.onnx -i x.json -o y.pb")
    assert_same(numpy_helper.to_array(onnx.load_tensor(tmp_path / "y.pb")), x)
    assert whereon.json("run m.onnx --random --dim d0=3")["outputs"][0]["shape"] == [3, 1]


@pytest.mark.parametrize(
    "kind", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u8", "?", "U5", "S5"]
)
def test_numpy_in_every_layout(whereon, tmp_path, kind):
    x = np.arange(24).reshape(2, 3, 4).astype(kind)
    text = kind[0] in "US"
    onnx.save(
        passing(TensorProto.STRING if text else helper.np_dtype_to_tensor_dtype(x.dtype), 3),
        tmp_path / "m.onnx",
    )
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(x.astype(x.dtype.newbyteorder())), (3, 0))
    np.savez_compressed(tmp_path / "x.npz", x=x)
    whereon.json("run m.onnx -i x.npy -o y.npz")
    whereon.json("run m.onnx -i x.npz -o y.npy")
    for y in (np.load(tmp_path / "y.npz")["y"], np.load(tmp_path / "y.npy")):
        assert_same(y, x.astype("U2") if text else x)


@pytest.mark.parametrize(
    "dtype", [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT8, TensorProto.FLOAT16]
)
def test_pb_with_typed_fields(whereon, tmp_path, dtype):
    onnx.save(passing(dtype, 1), tmp_path / "m.onnx")
    onnx.save_tensor(helper.make_tensor("x", dtype, [2], [-3, 4]), tmp_path / "in.pb")
    whereon.json("run m.onnx -i in.pb -o y.json")
    assert json.loads((tmp_path / "y.json").read_text()) == {"y": [-3, 4]}


@pytest.mark.parametrize(
    ("model", "given", "written"),
    [
        ("scalar", '{"x": 2}', -2),
        ("linear", '{"x": []}', []),
        ("relu", "[-1, Infinity]", [0, "Infinity"]),
    ],
)
def test_json_edges(whereon, tmp_path, model, given, written):
    whereon.json("run", MODELS / f"{model}.onnx", "-i /dev/stdin -o y.json", input=given)
    assert json.loads((tmp_path / "y.json").read_text()) == {"y": written}


def test_inputs_by_name_by_file_name_and_made_up(whereon, tmp_path):
    np.save(tmp_path / "a.npy", np.array([5, 6], np.float32))
    np.save(tmp_path / "k=v.npy", np.array([1, 2], np.float32))
    pair = ("run", MODELS / "pair.onnx")
    whereon.json(*pair, "-i a.npy -i b=k=v.npy --only gap -o y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [4, 4]
    assert whereon.json(*pair, "-i a.npy --random")["outputs"][0]["shape"] == [2]
    assert "-i NAME=" in whereon.error(5, *pair, "-i k=v.npy")
    assert "twice" in whereon.error(5, *pair, "-i a.npy -i a=a.npy")
    assert "its inputs: a, b" in whereon.error(5, *pair, "-i c=a.npy")
    assert "missing input: 'b'" in whereon.error(5, *pair, "-i a.npy")


def test_random_inputs_are_seeded(whereon, tmp_path):
    def made(flags):
        whereon.run("relu.onnx", "-o y.npy", flags)
        return np.load(tmp_path / "y.npy").tolist()

    assert len(made("")) == 1
    assert made("--dim n=5") == made("--shape x=5") != made("--dim n=5 --seed 1")
    assert "did you mean 'batch'" in whereon.refusal(2, "linear.onnx", "--dim bach=2")
    assert "limit" in whereon.refusal(5, "linear.onnx", "--dim batch=99999999999")
    assert "but is float32[1,5]" in whereon.refusal(5, "linear.onnx", "--shape x=1x5")


@pytest.mark.parametrize(
    ("model", "text", "said"),
    [
        ("lookup", '{"index": [1.5]}', "1.5 is not a valid int64"),
        ("lookup", '{"index": [9223372036854775808]}', "not a valid int64"),
        ("relu", '{"x": [1e39]}', "not a valid float32"),
        ("relu", '{"x": ["a"]}', "not a valid float32"),
        ("linear", '{"x": [[1], [1, 2]]}', "ragged"),
        ("relu", '{"X": [1]}', "did you mean 'x'"),
        ("relu", "", "empty"),
    ],
)
def test_bad_json(whereon, tmp_path, model, text, said):
    (tmp_path / "x.json").write_text(text)
    assert said in whereon.error(5, "run", MODELS / f"{model}.onnx", "-i x.json")


def test_bad_arrays(whereon, tmp_path):
    def error(name):
        return whereon.error(5, "run", MODELS / "relu.onnx", "-i", name)

    np.save(tmp_path / "double.npy", np.zeros(100))
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    np.savez(tmp_path / "x.npz", x=np.zeros(100, np.float32))
    for name in ("double.npy", "x.npz"):
        (tmp_path / f"cut-{name}").write_bytes((tmp_path / name).read_bytes()[:300])
        assert "truncated" in error(f"cut-{name}")
    assert "input 'x' must be float32[n], but is float64[100]" in error("double.npy")
    assert "pickled" in error("pickled.npy")
    assert "No such file" in error("nowhere.npy")


def test_outputs_that_cannot_be_written(whereon, tmp_path):
    assert "--only" in whereon.refusal(2, "pair.onnx", "-o y.npy")
    assert ".npz" in whereon.refusal(2, "pair.onnx", "-o y.txt")
    assert "create the folder" in whereon.refusal(7, "pair.onnx", "-o no/y.npz")
    assert "cannot hold" in whereon.refusal(7, "sequence.onnx", "-o out.npz")
    assert whereon.run("sequence.onnx", "--only y")["outputs"][0]["name"] == "y"
    with open("/dev/full", "w") as full:
        assert whereon("plan", stdout=full).returncode == 7


@pytest.mark.parametrize("name", ["y.npz", "y.json"])
def test_a_full_disk_leaves_the_earlier_output(whereon, tmp_path, name):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (tmp_path / name).write_text("earlier")
    whereon.refusal(7, "relu.onnx", "--dim n=100000 -o", name, preexec_fn=fill_up)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "earlier")]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_of_numpys_format(whereon, tmp_path, version):
    x = np.arange(24, dtype=np.float32).reshape(3, 8)[::-1, ::2]
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.comment = b"a comment"
        archive.writestr(".DS_Store", "litter")
        with archive.open("x.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array(file, x, version)
    onnx.save(passing(TensorProto.FLOAT), tmp_path / "m.onnx")
    whereon.json("run m.onnx -i x.npz -o y.npz")
    assert_same(np.load(tmp_path / "y.npz")["y"], x)
    assert zipfile.ZipFile(tmp_path / "y.npz").testzip() is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_json_from_a_windows_editor(whereon, tmp_path, encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    (tmp_path / "x.txt").write_bytes((mark + '{\r\n\t"x": ["é😀"]\r\n}\r\n').encode(encoding))
    whereon.json("run", MODELS / "strings.onnx", "-i x.txt -o y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == ["é😀"]


def test_no_loss_is_silent(whereon, tmp_path):
    def warned(text):
        return whereon("run", MODELS / "relu.onnx", "-i /dev/stdin", input=text).stderr

    assert "16777217 in 'x' becomes 16777216" in warned("[16777217]")
    assert "becomes 0" in warned("[1e-60]")
    assert warned("[0.1, 16777216, 0, NaN]") == ""
    strings = ("run", MODELS / "strings.onnx", "-i x.pb -o")
    for content, name, said in [
        (b"\xff", "y.json", "UTF-8"),
        (b"\xff", "y.npy", "UTF-8"),
        (b"a\0", "y.npz", "NUL"),
    ]:
        onnx.save_tensor(
            TensorProto(dims=[1], data_type=TensorProto.STRING, string_data=[content]),
            tmp_path / "x.pb",
        )
        assert said in whereon.error(7, *strings, name)
    np.save(tmp_path / "x.npy", np.array(["\ud800"]))
    assert "invalid character" in whereon.error(5, "run", MODELS / "strings.onnx", "-i x.npy")


def test_a_value_past_half_precision(fake):
    run = "run", MODELS / "hub", "--device cuda -i /dev/stdin"
    asked = fake(*run, "--precision fp16", input="[[1, 1, 1, 1e5]]")
    assert (asked.returncode, "65504" in asked.stderr) == (0, True)
    assert fake.json(*run, input="[[1, 1, 1, 1e5]]")["precision"] == "fp32"

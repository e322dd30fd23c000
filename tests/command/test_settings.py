import json
import shlex
import sys

import pytest
from harness import HOSTS, MODELS

TOML = """
policy = "text_embed"
cpu_arena = false
intra_threads = 3
providers = [{ name = "tensorrt", options = { fp16 = true } }, "cuda", "cpu"]

[options.cuda]
device_id = 2

[session_options]
session.disable_prepacking = true
"""
JSON = json.dumps(
    {
        "policy": "text_embed",
        "cpu_arena": False,
        "intra_threads": 3,
        "providers": [{"name": "tensorrt", "options": {"fp16": True}}, "cuda", "cpu"],
        "options": {"cuda": {"device_id": 2}},
        "session_options": {"session.disable_prepacking": "1"},
    },
    indent=1,
)
FLAGS = """--policy ' Text_Embed ' --cpu-arena false --intra-threads=3 --providers tensorrt,cuda,cpu
    --option tensorrt.fp16=true --option cuda.device_id=2
    --session-option session.disable_prepacking=true"""
VARIABLES = {
    "WHEREON_POLICY": "TEXT_EMBED",
    "WHEREON_CPU_ARENA": "False",
    "WHEREON_INTRA_THREADS": " 3 ",
    "WHEREON_PROVIDERS": "tensorrt, cuda, cpu",
    "WHEREON_OPTIONS": "tensorrt.fp16=true;cuda.device_id=2",
    "WHEREON_SESSION_OPTIONS": "session.disable_prepacking=1",
    "WHEREON_DEVICE": "",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("w.toml", TOML), ("w.json", JSON), ("rc", JSON)])
def test_every_source_speaks_one_vocabulary(whereon, tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    planned = whereon.json("plan --config", name)
    assert [step["options"] for step in planned["chain"]] == [
        {"trt_fp16_enable": "true"},
        {"device_id": "2"},
        {},
    ]
    assert planned == whereon.json("plan", FLAGS) == whereon.json("plan", env=VARIABLES)


def test_later_layers_win(whereon, tmp_path):
    (tmp_path / "w.toml").write_text(TOML)
    env = {"WHEREON_CONFIG": "~/w.toml", "WHEREON_INTRA_THREADS": 4, "WHEREON_SPIN": "true"}
    assert whereon.json("plan", env=env)["settings"]["intra_threads"] == 4
    planned = whereon.json("plan --intra-threads 5 --option trt.trt_fp16_enable=false", env=env)
    assert [planned["settings"][key] for key in ("intra_threads", "spin", "cpu_arena")] == [
        5,
        True,
        False,
    ]
    assert planned["chain"][0]["options"] == {"trt_fp16_enable": "false"}


@pytest.mark.suite("default")
def test_the_flags_file_replaces_the_variables(whereon, tmp_path):
    (tmp_path / "flag.toml").write_text("intra_threads = 1")
    (tmp_path / "variable.toml").write_text("opt_level = 'none'")
    env = {"WHEREON_CONFIG": "variable.toml", "WHEREON_CPU_ARENA": "false"}
    model = MODELS / "relu.onnx"
    program = f"import onnxruntime; onnxruntime.InferenceSession({str(model)!r})"
    launch = (
        "exec --config flag.toml --report said.json --",
        shlex.join([sys.executable, "-c", program]),
    )
    assert whereon(*launch, env=env).returncode == 0
    for report in (
        whereon.json("run", model, "--random --config flag.toml", env=env),
        whereon.json("verify", model, "--config flag.toml", env=env)["report"],
        *json.loads((tmp_path / "said.json").read_text()),
    ):
        settings = report["settings"]
        assert (settings["intra_threads"], settings["cpu_arena"]) == (1, False)
        assert settings["opt_level"] != "none"
    pinned = "--policy latency --opt-level all --device cpu --batching off --for memory --budget 1h"
    whereon.json("tune", model, "--config flag.toml --export new.toml", pinned, env=env)
    assert "ignore_environment" not in (tmp_path / "new.toml").read_text()


def test_device_and_providers_are_one_setting(whereon, tmp_path):
    (tmp_path / "w.toml").write_text(TOML)
    planned = whereon.json("plan --config w.toml", env={"WHEREON_DEVICE": "cuda:1"})
    assert planned["chain"] == [{"name": "cuda", "options": {"device_id": "1"}}]
    assert planned["diagnostics"] == []


def test_paths_in_a_file_are_relative_to_it(whereon, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/w.toml").write_text("ort_library = 'lib.so'")
    assert (
        whereon.json("info --config etc/w.toml")["rejected_libraries"][0]["library"] == "etc/lib.so"
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("intra_thread = 2", "did you mean 'intra_threads'"),
        ("policy = 'latancy'", "did you mean 'latency'"),
        ("opt_level = 'max'", "allowed: none, basic, extended, layout, all"),
        ("precision = 'int8'", "whereon derive"),
        ("intra_threads = 0", "between 1 and"),
        ("intra_threads = 1.5", "whole number, not 1.5"),
        ("spin = 'maybe'", "true or false"),
        ("device = cuda", "line 1, column"),
        ("device = 2020-01-01", "date"),
        ("schema = 2", "upgrade whereon"),
        ("policy = {cpu_shar = 1}", "did you mean 'cpu_share'"),
        ("policy = {cpu_share = 2}", "at most 1"),
        ("providers = [{name = 'cuda', option = {}}]", "did you mean 'options'"),
        ("providers = [{name = 'coreml', options = {a = [1]}}]", "not a list"),
        ('{"providers": [{"name": "cuda", "options": {"a": null}}]}', "not null"),
        ('{"providers": [{"name": "cuda", "options": {"a": {}}}]}', "not a table"),
        ('{"device": "cpu", "device": "cuda"}', "twice"),
        ('{"device": ', "not valid JSON"),
        pytest.param('{"a":' + "[" * 100_000, "limit", id="deep JSON"),
        pytest.param("a = " + "[" * 100_000, "nested", id="deep TOML"),
        pytest.param("a." * 100_000 + "a = 1", "limit", id="long key"),
        pytest.param("#" * 2_000_000, "limit", id="large"),
    ],
)
def test_bad_files(whereon, tmp_path, text, said):
    (tmp_path / "settings").write_text(text)
    error = whereon.error(2, "plan --config settings")
    assert said in error
    assert "settings" in error


def test_bad_variables_are_named(whereon):
    assert "WHEREON_FALLBACK" in whereon.error(2, "plan", env={"WHEREON_FALLBACK": "soft"})
    assert "'intra_threads'?" in whereon.error(2, "plan", env={"WHEREON_THREADS": "2"})
    notes = whereon.json("plan", env={"WHEREON_SERVICE_HOST": "a"})["diagnostics"]
    assert [note["code"] for note in notes] == ["variable_ignored"]


def test_a_missing_file(whereon):
    assert "No such file" in whereon.error(2, "plan --config nowhere.toml")


def test_a_run_keeps_the_settings_of_a_pipe(whereon):
    report = whereon.run("relu.onnx", "--config /dev/stdin", input="intra_threads = 3")
    assert report["settings"]["intra_threads"] == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [("c.toml", 'cache_dir = "C:\\temp\\new"'), ("c.json", '{"cache_dir": "C:\\Users"}')],
)
def test_a_windows_path_whose_backslashes_are_escapes(whereon, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert "forward slashes" in whereon.error(2, "plan --config", name)


def test_settings_for_one_model(whereon, tmp_path):
    (tmp_path / "c.toml").write_text("""
        intra_threads = 5
        [models.test-models]
        intra_threads = 4
        opt_level = "basic"
        [models."test-models/relu.onnx"]
        intra_threads = 3
        [models."lu.onnx"]
        opt_level = "none"
    """)

    def chosen(model, *flags, **options):
        settings = whereon.run(model, "--config c.toml", *flags, **options)["settings"]
        return settings["intra_threads"], settings["opt_level"]

    assert [chosen("relu.onnx"), chosen("pair.onnx")] == [(3, "basic"), (4, "basic")]
    assert chosen("relu.onnx", "--opt-level all", env={"WHEREON_INTRA_THREADS": 1}) == (1, "all")
    assert chosen("relu.onnx", env={"WHEREON_MODELS": "y"}) == (3, "basic")
    (tmp_path / "copy.onnx").write_bytes((MODELS / "relu.onnx").read_bytes())
    other = whereon.run(tmp_path / "copy.onnx", "--config c.toml")
    assert [note["code"] for note in other["diagnostics"]] == ["model_not_listed"]
    for text, words in [
        ('[models.relu.onnx]\ndevice = "cpu"', "quote it"),
        ("[models.a]\ndevise = 1", "models.a: unknown setting"),
        ("[models.a.models.b]\nworkers = 1", "cannot have"),
    ]:
        (tmp_path / "c.toml").write_text(text)
        assert words in whereon.error(2, "plan --config c.toml")


def test_web_concurrency_stands_in_for_workers(whereon):
    def threads(*flags, value):
        host = "--host", HOSTS / "nvidia-server.json"
        plan = whereon.json("plan", *host, *flags, env={"WEB_CONCURRENCY": value})
        return plan["settings"]["intra_threads"]

    assert threads(value=4) == threads("--workers 4", value=None) < threads(value=None)
    assert threads("--workers 1", value=4) == threads(value="auto") == threads(value=None)

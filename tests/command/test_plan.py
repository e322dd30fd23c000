"""Every platform's choice, from host files."""

import json

import pytest
from harness import HOSTS, warnings


def plan(whereon, host, *flags):
    return whereon.json("plan --host", HOSTS / f"{host}.json", *flags)


def chain(planned):
    return " ".join(step["name"] for step in planned["chain"])


@pytest.mark.parametrize(
    ("host", "auto", "gpu", "npu"),
    [
        ("nvidia-server", "tensorrt cuda", "tensorrt cuda", "qnn"),
        ("jetson", "tensorrt cuda", "tensorrt cuda", "qnn"),
        ("container", "cuda", "tensorrt cuda", "qnn"),
        ("cloud-vm", "cuda", "tensorrt cuda", "qnn"),
        (
            "amd-workstation",
            "migraphx rocm webgpu cuda",
            "tensorrt cuda migraphx rocm webgpu",
            "qnn",
        ),
        (
            "windows-laptop",
            "cuda directml openvino",
            "tensorrt cuda directml openvino",
            "qnn openvino",
        ),
        ("snapdragon-laptop", "directml cuda", "cuda directml", "qnn"),
        ("apple-laptop", "coreml", "coreml", "qnn coreml"),
        ("iphone", "coreml", "coreml", "qnn"),
        ("android-phone", "", "", "qnn"),
    ],
)
def test_chains(whereon, host, auto, gpu, npu):
    for device, expected in {"auto": auto, "gpu": gpu, "npu": npu, "cpu": ""}.items():
        assert chain(plan(whereon, host, "--device", device)) == f"{expected} cpu".strip()


@pytest.mark.parametrize(
    ("flags", "expected", "cpu_allowed", "codes"),
    [
        ("--device cuda", "cuda", True, []),
        ("--device cuda --fallback lenient", "cuda cpu", True, []),
        ("--device ''", "cpu", True, []),
        (
            "--providers 'Direct-ML, TRT ,CUDAExecutionProvider'",
            "directml tensorrt cuda",
            False,
            [],
        ),
        ("--providers DmlExecutionProvider,cpu", "directml cpu", True, []),
        ("--providers cuda --fallback lenient", "cuda cpu", True, []),
        ("--providers cpu,cuda --fallback lenient", "cuda cpu", True, ["cpu_not_last"]),
        (
            "--providers dml,directml --fallback lenient",
            "directml cpu",
            True,
            ["duplicate_provider"],
        ),
        ("--providers cudda --fallback lenient", "cpu", True, ["unknown_provider"]),
        (
            "--providers cpu --option cpu.a=1 --fallback lenient",
            "cpu",
            True,
            ["cpu_options_ignored"],
        ),
        ("--providers cuda,cpu --device dml", "cuda cpu", True, ["device_ignored"]),
        ("--providers cpu --option cuda.a=1", "cpu", True, ["options_unused"]),
        ("--backend tract", "cpu", True, []),
        ("--backend candle", "cuda cpu", True, []),
    ],
)
def test_requests(whereon, flags, expected, cpu_allowed, codes):
    planned = plan(whereon, "windows-laptop", flags)
    assert (chain(planned), planned["cpu_allowed"], warnings(planned)) == (
        expected,
        cpu_allowed,
        codes,
    )


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--providers cudda,cpu", "did you mean 'cuda'"),
        ("--providers trt,TensorRT", "declared more than once"),
        ("--providers cpu,cuda", "the final fallback"),
        ("--providers auto", "set device instead"),
        ("--option cpu.arena=1", "cpu takes no options"),
        ("--option cudda.a=1", "did you mean 'cuda'"),
        ("--device cudda --fallback lenient", "did you mean 'cuda'"),
        ("--device cuda,cpu", "to give a list, use providers"),
        ("--device cuda:x", "index"),
        ("--device cpu:1", "takes no index"),
        ("--device cuda:1 --option cuda.device_id=0", "contradicts"),
        ("--device metal", "coreml"),
        ("--device metal", "candle"),
        ("--backend tract --device cuda", "tract backend cannot run on cuda"),
        ("--backend candle --providers coreml", "cannot run on coreml"),
        ("--option tensorrt.fp61=true", "did you mean 'fp16'"),
        ("--option tensorrt.sparsity_enable=true", "unknown tensorrt option"),
        ("--option trt.fp16=true --option tensorrt.trt_fp16_enable=true", "two spellings"),
        ("--option directml.fast=true --fallback lenient", "allowed: device_filter, device_id"),
        ("--option directml.device_id=2147483648", "32-bit integer"),
        ("--option directml.device_id=true", "32-bit integer"),
        ("--option directml.device_id=1.5", "32-bit integer"),
    ],
)
def test_refusals(whereon, flags, said):
    assert said in whereon.error(2, "plan --host", HOSTS / "container.json", flags)


@pytest.mark.parametrize(
    ("flags", "sent"),
    [
        ("--device cuda:1", {"device_id": "1"}),
        ("--device cuda --option cuda.use_tf32=false", {"use_tf32": "0"}),
        ("--device dml:1", {"device_id": "1"}),
        ("--providers coreml,cpu --option coreml.Static=True", {"Static": "1"}),
        ("--device qnn --option qnn.on=true --option qnn.x=0.5", {"on": "1", "x": "0.5"}),
        ("--device openvino --option openvino.on=true", {"on": "true"}),
        ("--device openvino:1", {"device_type": "GPU.1"}),
        ("--device trt --option trt.fp16=true", {"trt_fp16_enable": "true"}),
        ("--device trt --option trt.cuda_graph_enable=false", {"trt_cuda_graph_enable": "false"}),
        ("--device trt --option trt.sparsity=true", {"trt_sparsity_enable": "true"}),
        ("--device trt --option trt.engine_cache_prefix=007", {"trt_engine_cache_prefix": "007"}),
        ("--device trt --option trt.trt_new=a:1x2,b:3", {"trt_new": "a:1x2,b:3"}),
    ],
)
def test_options_as_sent(whereon, flags, sent):
    assert plan(whereon, "windows-laptop", flags)["chain"][0]["options"] == sent


@pytest.mark.parametrize(("device", "kind"), [("auto", "GPU"), ("gpu", "GPU"), ("npu", "NPU")])
def test_openvino_is_aimed_at_the_kind_of_device(whereon, device, kind):
    steps = plan(whereon, "windows-laptop", "--device", device)["chain"]
    assert steps[-2] == {"name": "openvino", "options": {"device_type": kind}}


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("container", "directml"),
        ("jetson", "coreml"),
        ("apple-laptop", "cuda"),
        ("snapdragon-laptop", "tensorrt"),
    ],
)
def test_platform_limits(whereon, host, name):
    assert (
        plan(whereon, host, f"--providers {name},cpu")["chain"][0]["reason"]
        == "unsupported_platform"
    )
    assert "unsupported_platform" in whereon.error(
        3, "plan --host", HOSTS / f"{host}.json", "--device", name
    )


@pytest.mark.parametrize(
    ("host", "flags", "threads", "decided_by"),
    [
        ("container", "", 2, "quota"),
        ("nvidia-server", "", 64, "physical_cores"),
        ("amd-workstation", "", 8, "affinity"),
        ("snapdragon-laptop", "", 12, "logical_cpus"),
        ("container", "--policy text_embed", 1, "policy"),
        ("nvidia-server", "--policy text_embed", 64, "policy"),
        ("container", "--policy text_embed --intra-threads 5", 5, "setting"),
        ("nvidia-server", """--policy '{"cpu_share": 0.25}'""", 32, "policy"),
    ],
)
def test_threads(whereon, host, flags, threads, decided_by):
    settings = plan(whereon, host, flags)["settings"]
    assert (settings["intra_threads"], settings["threads_decided_by"]) == (threads, decided_by)


def test_policies_set_what_they_say(whereon):
    def applied(policy):
        settings = plan(whereon, "container", "--policy", policy)["settings"]
        return {
            k: v
            for k, v in settings.items()
            if v is not None and k not in ("policy", "threads_decided_by")
        }

    assert applied("ort_defaults") == {}
    assert applied("text_embed") == {"opt_level": "all", "intra_threads": 1, "inter_threads": 1}
    assert applied("auto") == {"intra_threads": 2, "idle_between_runs": True}
    assert applied("low_memory")["shrink_arena"] is True


def test_a_saved_host_plans_like_this_machine(whereon):
    whereon.json("info --save-host host.json")
    assert whereon.json("plan --host host.json") == whereon.json("plan")


def test_plan_loads_nothing(fake):
    assert chain(fake.json("plan --device cuda")) == "cuda"
    assert fake.calls() == []


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"schema": 2}, "upgrade whereon"),
        ({"os": "linx"}, "did you mean 'linux'"),
        ({"cpus": {"logical": 0}}, "cpus.logical"),
        ({"cpus": 4}, "cpus.logical is missing"),
        ({"detected": "cuda"}, "list of names"),
        ({"detected": ["cudda"]}, "did you mean 'cuda'"),
    ],
)
def test_bad_host_files(whereon, tmp_path, change, said):
    host = json.loads((HOSTS / "container.json").read_text()) | change
    (tmp_path / "host.json").write_text(json.dumps(host))
    assert said in whereon.error(2, "plan --host host.json")

"""The JSON of commit ae52113 still has its fields. A list's items count as one object."""

import json

import pytest
from harness import MODELS, runtime

pytestmark = pytest.mark.suite("default")
MODEL = MODELS / "linear.onnx"


def fields(names="", /, **objects):
    """Dotted paths: the plain fields by name, and each object with the paths inside it."""
    inner = {f"{name}.{path}" for name, paths in objects.items() for path in paths}
    return {*names.split(), *objects, *inner}


def paths_in(value):
    if isinstance(value, list):
        return {path for item in value for path in paths_in(item)}
    if isinstance(value, dict):
        return fields(**{name: paths_in(item) for name, item in value.items()})
    return set()


def expect(released, actual):
    assert sorted(released - paths_in(actual)) == []


ERROR = fields("code message causes hints")
DIAGNOSTICS = fields(diagnostics=fields("level code message"))
REJECTED = fields(rejected_libraries=fields("library source reason"))
DEVICE = fields("name kind software driver tf32 libraries")
RUNTIME = fields(
    "provisioning dylib_path library build_info version version_string api_version offers"
)
SETTINGS = fields(
    """policy opt_level intra_threads inter_threads cpu_arena spin idle_between_runs shrink_arena
    threads_decided_by session_options"""
)
INFO = fields(
    """schema whereon_version os arch backend accelerator_requested accelerator_registered active
    rejected_libraries diagnostics model precision placement fingerprint outputs cache profile""",
    providers=fields("name status options", device=DEVICE),
    ort=RUNTIME,
    settings=SETTINGS,
)
FAILED_PROVIDER = fields(providers=fields("reason detail hint causes hints"))
REPORT = INFO | fields(
    model=fields("path digest size_bytes"),
    placement=fields(cpu=fields("nodes ops")),
    outputs=fields("name dtype shape"),
    cache=fields("status kind entry"),
)
PROFILE = fields(profile=fields("aim file settings"))
PLAN = DIAGNOSTICS | fields(
    "schema backend accelerator_requested cpu_allowed",
    chain=fields("name options reason detail"),
    settings=SETTINGS,
)
VALUE = fields("name dtype shape optional")
INSPECT = fields(
    """schema path size_bytes format ir_version opset opsets producer producer_version graph_name
    domain description version metadata ops precision weights external_data""",
    inputs=VALUE,
    outputs=VALUE,
)
HOST = fields(
    "schema os arch detected container",
    cpus=fields("logical physical performance affinity quota allowed name instruction_set"),
    devices=fields("vendor kind pci_id driver node access name adapter"),
    nvidia=fields("driver_version cuda tensorrt"),
)
FINDING = fields("name works matters reason detail hint nodes difference", device=DEVICE)
DOCTOR = fields(
    "schema whereon_version backend accelerator_requested model request_works",
    host=HOST,
    ort=RUNTIME,
    planned_settings=SETTINGS,
    accelerators=FINDING,
    other_backends=FINDING | fields(runtime=RUNTIME),
)
CASES = fields(cases=fields("label shapes made_up"))
RATIO = fields("median low high noise verdict")
BENCH = CASES | fields(
    "schema model",
    rows=fields(
        """name case control load first_run runs p50 p90 p99 throughput cpu peak_bytes
        retained_bytes""",
        error=ERROR,
        ratios=fields(
            p50=RATIO, throughput=RATIO, load=RATIO, peak_bytes=RATIO, retained_bytes=RATIO
        ),
        report=REPORT,
    ),
)
VERIFY = CASES | fields(
    "schema passed runs diagnostics",
    tolerance=fields("relative absolute"),
    outputs=fields(
        """name case passed problem first_failed_run absolute_error relative_error
        elementwise_error cosine nans infinities"""
    ),
    report=REPORT,
    reference=REPORT,
)
# Whether a cost is measured depends on timing. Its fields are those of RATIO, which bench checks.
TUNE = CASES | fields(
    "schema aim settings profile cost seconds diagnostics",
    trials=fields("name outcome detail cost", report=REPORT),
    report=REPORT,
)
CACHE = fields(
    "schema folder size_bytes limit_bytes",
    entries=fields("path kind model digest made_for size_bytes last_used damaged"),
)


@pytest.fixture
def broken_runtime(tmp_path):
    """The environment variables under which whereon finds a library that it has to reject."""
    folder = tmp_path / "venv/lib/python3.12/site-packages/onnxruntime/capi"
    folder.mkdir(parents=True)
    (folder / "libonnxruntime.so.1.32.0").write_text("not a library")
    return {"VIRTUAL_ENV": tmp_path / "venv"}


def test_run_and_info(whereon, broken_runtime):
    problems = FAILED_PROVIDER | REJECTED | DIAGNOSTICS
    expect(REPORT | problems, whereon.run(MODEL, "--providers cuda,cpu", env=broken_runtime))
    expect(INFO | problems, whereon.json("info --providers cuda,cpu", env=broken_runtime))
    expect(fields("ort", tract=RUNTIME), whereon.run(MODEL, "--backend tract"))


def test_compiled_pieces(whereon):
    library = runtime("onnxruntime-openvino")
    placement = whereon.run("relu.onnx", "--device openvino --ort-library", library)["placement"]
    expect(fields(openvino=fields("nodes ops pieces")), placement)


def test_plan_inspect_and_errors(whereon):
    expect(PLAN, whereon.json("plan --providers cpu,directml --fallback lenient"))
    expect(INSPECT, whereon.json("inspect", MODEL))
    expect(fields(error=ERROR), json.loads(whereon("inspect missing.onnx --json").stdout))


def test_doctor_and_host_files(machine, broken_runtime):
    machine.add_gpu("nvidia")
    machine.write("sys/module/nvidia/version", "580.65.06")
    findings = machine.doctor("--providers cpu,cpu --fallback lenient", env=broken_runtime)
    expect(DOCTOR | REJECTED | DIAGNOSTICS, findings)
    machine.json("info --save-host host.json")
    expect(HOST, json.loads((machine.folder / "host.json").read_text()))


def test_bench(whereon):
    compare = "--compare spin=false --compare device=cuda"
    expect(BENCH, whereon.json("bench", MODEL, "--dim batch=1 --seconds 1ms", compare))


def test_verify(whereon, tmp_path):
    expect(VERIFY, whereon.json("verify", MODEL, "--dim batch=1"))
    (tmp_path / "y.json").write_text('{"y": [[-1, -1, -1]]}')
    failed = whereon("verify", MODEL, "--dim batch=1 --expect y.json --json")
    expect(fields(error=ERROR), json.loads(failed.stdout))


def test_tune_and_the_cache(whereon):
    nothing_to_vary = "--intra-threads 1 --policy latency --opt-level all --spin on --cpu-arena on"
    for aim in ("latency", "throughput", "memory"):
        expect(TUNE, whereon.json("tune", MODEL, "--dim batch=1 --for", aim, nothing_to_vary))
    expect(REPORT | PROFILE, whereon.json("cache warm", MODEL))
    expect(fields("schema"), whereon.json("cache export", MODEL))
    expect(CACHE, whereon.json("cache list"))
    expect(CACHE, whereon.json("cache clear"))

"""The settings, commands and flags of commit ae52113."""

# Each key with values that it allows.
SETTINGS = {
    "device": "auto cpu gpu npu cuda cuda:1 tensorrt trt directml dml coreml rocm migraphx "
    "openvino qnn webgpu xnnpack nvtensorrtrtx CUDAExecutionProvider",
    "providers": "tensorrt,cuda,cpu",
    "options": "cuda.use_tf32=false",
    "fallback": "lenient strict",
    "backend": "ort tract candle",
    "policy": "auto ort_defaults text_embed latency throughput low_memory",
    "opt_level": "none basic extended layout all",
    "intra_threads": "1 1024",
    "inter_threads": "1 1024",
    "workers": "2",
    "cpu_arena": "true false 1 0 yes no on off",
    "spin": "true false",
    "precision": "auto fp32 fp16",
    "fp16_model": "half.onnx",
    "expect_fingerprint": "w1-0000000000000000-00000000-00000000-00000000-0000-00000000",
    "cache": "read write off",
    "cache_dir": "folder",
    "cache_limit_mb": "500",
    "ort_library": "ort.so",
    "tract_library": "tract.so",
    "candle_library": "candle.so",
    "plugins": "plugin.so",
    "session_options": "session.disable_prepacking=1",
    "config": "empty.toml",
}
POLICY_TABLE = {
    "name": "own",
    "opt_level": "all",
    "intra_threads": 1,
    "cpu_share": 0.5,
    "physical_cores": True,
    "inter_threads": 1,
    "cpu_arena": True,
    "spin": True,
    "idle_between_runs": True,
    "shrink_arena": True,
}
TENSORRT_SHORT_KEYS = """fp16 int8 dla engine_cache timing_cache cuda_graph fp16_enable int8_enable
    dla_enable engine_cache_enable timing_cache_enable cuda_graph_enable context_memory_sharing
    build_heuristics sparsity max_workspace_size min_subgraph_size max_partition_iterations dla_core
    engine_cache_path engine_cache_prefix timing_cache_path force_timing_cache
    force_sequential_engine_build detailed_build_log builder_optimization_level auxiliary_streams
    tactic_sources extra_plugin_lib_paths profile_min_shapes profile_opt_shapes
    profile_max_shapes"""

ONE_VALUE_EACH = {key: values.split()[0] for key, values in SETTINGS.items()}
SETTING_FLAGS = (
    " ".join(f"--{key.replace('_', '-')} {value}" for key, value in ONE_VALUE_EACH.items())
    + " --option cuda.device_id=0 --plugin other.so --session-option key=1"
)
INPUTS = "MODEL -i a.npy --input b.npy --random --seed 1 --dim n=1 --shape x=1 --time-limit 1s"
TOLERANCE = "--tolerance 0.1 --atol 0.1"

EVERY_COMMAND = "--json -v --verbose"
COMMANDS = {
    "run": f"{INPUTS} -o y.npy --output y.npy --only y {SETTING_FLAGS}",
    "inspect": "MODEL",
    "info": f"--save-host host.json {SETTING_FLAGS}",
    "plan": f"--host host.json {SETTING_FLAGS}",
    "doctor": f"MODEL --time-limit 1s {SETTING_FLAGS}",
    "bench": f"{INPUTS} --compare spin=true --seconds 1s --html b.html {SETTING_FLAGS}",
    "verify": f"{INPUTS} --expect y.npy --runs 1 {TOLERANCE} {SETTING_FLAGS}",
    "tune": f"{INPUTS} --for latency --budget 1s --export t.toml {TOLERANCE} {SETTING_FLAGS}",
    "cache warm": f"{INPUTS} {SETTING_FLAGS}",
    "cache list": SETTING_FLAGS,
    "cache clear": f"MODEL {SETTING_FLAGS}",
    "cache export": f"MODEL -o t.toml --output t.toml {SETTING_FLAGS}",
    "completion": "bash",
}
OTHER_USES = ["--version", "--json plan", "completion bash", "completion zsh", "completion fish"]

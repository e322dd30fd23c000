#include "providers/provider.hpp"

#include <array>

#include <whereon/error.hpp>

namespace whereon::providers {
namespace {

// Sent as trt_KEY_enable. The first six may also be written with their "_enable".
constexpr auto kSwitches = std::to_array<std::string_view>(
    {"fp16", "int8", "dla", "engine_cache", "timing_cache", "cuda_graph", "context_memory_sharing",
     "build_heuristics", "sparsity"});
constexpr std::size_t kSwitchesWithSuffix = 6;

// Sent as trt_KEY.
constexpr auto kValues = std::to_array<std::string_view>(
    {"max_workspace_size", "min_subgraph_size", "max_partition_iterations", "dla_core",
     "engine_cache_path", "engine_cache_prefix", "timing_cache_path", "force_timing_cache",
     "force_sequential_engine_build", "detailed_build_log", "builder_optimization_level",
     "auxiliary_streams", "tactic_sources", "extra_plugin_lib_paths", "profile_min_shapes",
     "profile_opt_shapes", "profile_max_shapes"});

constexpr auto kPlainKeys = std::to_array<std::string_view>(
    {"device_id", "user_compute_stream", "has_user_compute_stream"});

bool is_tensorrt_switch(std::string_view key) {
  return key.ends_with("_enable") ||
         contains(Names{"trt_int8_use_native_calibration_table", "trt_dump_subgraphs",
                        "trt_force_sequential_engine_build", "trt_layer_norm_fp32_fallback",
                        "trt_force_timing_cache", "trt_detailed_build_log",
                        "trt_dump_ep_context_model", "trt_engine_hw_compatible",
                        "trt_load_user_initializer", "has_user_compute_stream"},
                  key);
}

// TF32 is a matter of its own, as on CUDA.
std::string_view tensorrt_lowers_to(const Entries& options) {
  for (const std::string_view type : {"int8", "bf16", "fp16"}) {
    if (parse_switch(option_in(options, strf("trt_{}_enable", type))) == true) return type;
  }
  return {};
}

std::string check_option(const std::string& key, const OptionValue& /*value*/) {
  if (contains(kPlainKeys, key) || key.starts_with("trt_")) return key;
  if (contains(kValues, key)) return "trt_" + key;
  for (std::size_t i = 0; i < kSwitches.size(); ++i) {
    const std::string suffixed = strf("{}_enable", kSwitches[i]);
    if (key == kSwitches[i] || (i < kSwitchesWithSuffix && key == suffixed)) {
      return "trt_" + suffixed;
    }
  }
  Names allowed(kSwitches.begin(), kSwitches.end());
  allowed.insert(allowed.end(), kValues.begin(), kValues.end());
  allowed.insert(allowed.end(), kPlainKeys.begin(), kPlainKeys.end());
  allowed.emplace_back("any trt_* key");
  throw Error(ErrorCode::config, strf("unknown tensorrt option {}", quote(key)), {},
              name_hints(key, allowed));
}

}  // namespace

Provider tensorrt() {
  return {
      .name = "tensorrt",
      .aliases = {"trt"},
      .platforms = {{"linux", "x86_64"}, {"linux", "aarch64"}, {"windows", "x86_64"}},
      .vendor = "nvidia",
      .detection = {.is_present =
                        [](const Machine& host) {
                          return host.nvidia && !host.nvidia->tensorrt.empty();
                        },
                    .rank = 10,
                    .companion = "cuda"},
      .ort_name = "TensorrtExecutionProvider",
      .library = "onnxruntime_providers_tensorrt",
      .install_hint = "to get this provider: pip install \"onnxruntime-gpu[cuda,cudnn]\"",
      .booleans_as_words = true,  // in Python; C takes either
      .is_switch = is_tensorrt_switch,
      .index_option = "device_id",
      .check_option = check_option,
      .neutral_options = {"device_id", "trt_engine_cache_enable", "trt_engine_cache_path",
                          "trt_engine_cache_prefix", "trt_timing_cache_enable",
                          "trt_timing_cache_path", "trt_detailed_build_log", "trt_dump_subgraphs",
                          "trt_force_sequential_engine_build", "trt_extra_plugin_lib_paths",
                          "trt_context_memory_sharing_enable", "trt_ep_context_file_path",
                          "trt_onnx_model_folder_path", "user_compute_stream",
                          "has_user_compute_stream"},
      .model_options = {"trt_profile_min_shapes", "trt_profile_opt_shapes",
                        "trt_profile_max_shapes", "trt_int8_enable",
                        "trt_int8_calibration_table_name", "trt_dump_ep_context_model",
                        "trt_engine_cache_enable", "trt_timing_cache_enable"},
      .replay_option = "trt_cuda_graph_enable",
      .lowers_to = tensorrt_lowers_to,
      .cache_folder_options = {"trt_engine_cache_path", "trt_timing_cache_path"},
      .cache_switch_options = {"trt_engine_cache_enable", "trt_timing_cache_enable"},
      .compiles = true,
      .prefers_fp16 = true,
  };
}

}  // namespace whereon::providers

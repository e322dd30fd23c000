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

std::string check_option(const std::string& key, const OptionValue& /*value*/) {
  if (key == "device_id" || key.starts_with("trt_")) return key;
  if (contains(kValues, key)) return "trt_" + key;
  for (std::size_t i = 0; i < kSwitches.size(); ++i) {
    const std::string suffixed = strf("{}_enable", kSwitches[i]);
    if (key == kSwitches[i] || (i < kSwitchesWithSuffix && key == suffixed)) {
      return "trt_" + suffixed;
    }
  }
  Names allowed(kSwitches.begin(), kSwitches.end());
  allowed.insert(allowed.end(), kValues.begin(), kValues.end());
  allowed.insert(allowed.end(), {"device_id", "any trt_* key"});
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
      .index_option = "device_id",
      .check_option = check_option,
      .neutral_options = {"device_id", "trt_engine_cache_enable", "trt_engine_cache_path",
                          "trt_engine_cache_prefix", "trt_timing_cache_enable",
                          "trt_timing_cache_path", "trt_detailed_build_log", "trt_dump_subgraphs",
                          "trt_force_sequential_engine_build", "trt_extra_plugin_lib_paths",
                          "trt_context_memory_sharing_enable", "trt_ep_context_file_path",
                          "trt_onnx_model_folder_path"},
      .cache_folder_options = {"trt_engine_cache_path", "trt_timing_cache_path"},
      .cache_switch_options = {"trt_engine_cache_enable", "trt_timing_cache_enable"},
      .compiles = true,
      .prefers_fp16 = true,
  };
}

}  // namespace whereon::providers

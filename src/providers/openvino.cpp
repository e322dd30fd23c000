#include "providers/provider.hpp"

namespace whereon::providers {
namespace {

// Left alone, OpenVINO computes on the CPU.
void aim(Entries& options, std::optional<DeviceKind> kind, std::optional<int> index) {
  if (index) options.emplace("device_type", strf("GPU.{}", *index));
  if (kind) options.emplace("device_type", upper(to_string(*kind)));
}

std::optional<DeviceKind> kind_from(const Entries& options) {
  const std::string type = options.contains("device_type") ? options.at("device_type") : "CPU";
  for (const auto kind : {DeviceKind::cpu, DeviceKind::gpu, DeviceKind::npu}) {
    if (lower(type).starts_with(to_string(kind))) return kind;
  }
  return std::nullopt;  // AUTO, MULTI and HETERO choose for themselves
}

}  // namespace

Provider openvino() {
  return {
      .name = "openvino",
      .kinds = {DeviceKind::gpu, DeviceKind::npu, DeviceKind::cpu},
      .vendor = "intel",
      .detection = {.is_present = [](const Machine& host) { return host.has_vendor("intel"); },
                    .rank = 70},
      .ort_name = "OpenVINOExecutionProvider",
      .library = "onnxruntime_providers_openvino",
      .install_hint =
          "pip install onnxruntime-ep-openvino (a plugin, for Intel hardware), or the whole "
          "runtime onnxruntime-openvino",
      .plugin_package = "onnxruntime_ep_openvino",
      .plugin_library = "onnxruntime_providers_openvino_plugin",
      .booleans_as_words = true,
      .aim = aim,
      .kind_from = kind_from,
      .neutral_options = {"cache_dir", "model_priority"},
      .cache_folder_options = {"cache_dir"},
      .compiles = true,
  };
}

}  // namespace whereon::providers

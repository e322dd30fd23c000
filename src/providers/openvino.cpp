#include "providers/catalogue.hpp"

namespace whereon::providers {
namespace {

// Left alone, OpenVINO computes on the CPU.
void aim(Entries& options, std::optional<DeviceKind> kind, std::optional<int> index) {
  if (index) options.emplace("device_type", strf("GPU.{}", *index));
  if (kind) options.emplace("device_type", upper(to_string(*kind)));
}

}  // namespace

Provider openvino() {
  return {
      .name = "openvino",
      .kinds = {DeviceKind::gpu, DeviceKind::npu, DeviceKind::cpu},
      .vendor = "intel",
      .ort_name = "OpenVINOExecutionProvider",
      .library = "onnxruntime_providers_openvino",
      .install_hint = "the package onnxruntime-openvino has it: pip install onnxruntime-openvino",
      .booleans_as_words = true,
      .aim = aim,
      .neutral_options = {"cache_dir", "model_priority"},
  };
}

}  // namespace whereon::providers

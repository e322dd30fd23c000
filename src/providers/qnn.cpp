#include "providers/provider.hpp"

namespace whereon::providers {
namespace {

std::optional<DeviceKind> qnn_kind(const Entries& options) {
  for (const char* key : {"backend_type", "backend_path"}) {
    const std::string backend = lower(option_in(options, key));
    const auto is = [&](std::string_view name) {
      return backend == name || mentions(backend, strf("qnn{}", name));
    };
    if (is("htp")) return DeviceKind::npu;
    if (is("gpu")) return DeviceKind::gpu;
    if (is("cpu")) return DeviceKind::cpu;
  }
  if (options.contains("backend_type") || options.contains("backend_path")) return std::nullopt;
  return DeviceKind::npu;
}

// The NPU has no fp32.
std::string_view qnn_lowers_to(const Entries& options) {
  return qnn_kind(options) == DeviceKind::npu ? "fp16" : "";
}

}  // namespace

Provider qnn() {
  return {
      .name = "qnn",
      .kinds = {DeviceKind::npu, DeviceKind::gpu, DeviceKind::cpu},
      .vendor = "qualcomm",
      .detection = {.is_present = [](const Machine& host) { return host.has_vendor("qualcomm"); },
                    .rank = 80,
                    .is_automatic = false},
      .ort_name = "QNNExecutionProvider",
      .generic_name = "QNN",
      .install_hint = "to get this provider: pip install onnxruntime-qnn",
      .plugin_package = "onnxruntime_qnn",
      .plugin_library = "onnxruntime_providers_qnn",
      .index_option = "device_id",
      .kind_from = qnn_kind,
      .neutral_options = {"device_id", "profiling_level", "profiling_file_path",
                          "htp_performance_mode", "rpc_control_latency", "qnn_context_priority"},
      .lowers_to = qnn_lowers_to,
      .compiles = true,
  };
}

}  // namespace whereon::providers

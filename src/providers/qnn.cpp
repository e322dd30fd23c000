#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider qnn() {
  return {
      .name = "qnn",
      .kinds = {DeviceKind::npu, DeviceKind::gpu, DeviceKind::cpu},
      .vendor = "qualcomm",
      .ort_name = "QNNExecutionProvider",
      .install_hint = "the package onnxruntime-qnn has it: pip install onnxruntime-qnn",
      .index_option = "device_id",
      .neutral_options = {"device_id", "profiling_level", "profiling_file_path",
                          "htp_performance_mode", "rpc_control_latency", "qnn_context_priority"},
  };
}

}  // namespace whereon::providers

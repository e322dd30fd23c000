#include "providers/provider.hpp"

namespace whereon::providers {

Provider xnnpack() {
  return {
      .name = "xnnpack",
      .kinds = {DeviceKind::cpu},
      .ort_name = "XnnpackExecutionProvider",
      .generic_name = "XNNPACK",
      .install_hint =
          "this provider is in onnxruntime-android and onnxruntime-c (iOS); elsewhere, build ONNX "
          "Runtime with --use_xnnpack",
      .neutral_options = {"intra_op_num_threads"},
      .keeps_types = true,
  };
}

}  // namespace whereon::providers

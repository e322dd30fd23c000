#include "providers/catalogue.hpp"

namespace whereon::providers {

Provider xnnpack() {
  return {
      .name = "xnnpack",
      .kinds = {DeviceKind::cpu},
      .ort_name = "XnnpackExecutionProvider",
      .install_hint =
          "the packages onnxruntime-android and onnxruntime-c (iOS) have it; elsewhere, "
          "build ONNX Runtime with --use_xnnpack",
      .neutral_options = {"intra_op_num_threads"},
  };
}

}  // namespace whereon::providers

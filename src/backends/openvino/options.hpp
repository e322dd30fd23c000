#pragma once

#include "backends/backend.hpp"

namespace whereon::backends::openvino {

inline constexpr const char* kPrecisionKey = "INFERENCE_PRECISION_HINT";
/// The CPU gets its options among the session options.
inline constexpr std::string_view kOptionPrefix = "openvino.";

/// The options of `openvino`, which mean here what they mean to ONNX Runtime's provider. Any other
/// is one of OpenVINO's properties.
struct Options {
  /// Throws a `Refusal`.
  explicit Options(const Entries& given);

  std::string device = "CPU";
  Entries properties;
  /// Those that only the provider has.
  std::vector<std::string> ignored;
};

/// Those of the session options that have the prefix.
Entries options_among(Entries session_options);

}  // namespace whereon::backends::openvino

#pragma once

#include <optional>
#include <string_view>

namespace whereon::model {

struct Identity {
  /// As in "a Git LFS pointer".
  std::string_view what;
  std::string_view hint;
};

/// What a file that is no ONNX model is instead, judged by its first bytes.
std::optional<Identity> identify(std::string_view start);

}  // namespace whereon::model

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <whereon/tensor.hpp>

namespace whereon {

/// A `ValueInfo::type`, such as "sequence<map<int64,float32>>", taken apart by one level.
struct TypeName {
  explicit TypeName(std::string_view text);

  /// `none` for what whereon cannot pass.
  Tensor::Kind kind = Tensor::Kind::none;
  bool optional = false;
  /// Of a tensor's elements, or a map's keys.
  DType dtype = DType::undefined;
  /// The type of a sequence's items, or of a map's values.
  std::string_view inner;
};

/// "fp32", "bf16" and so on; empty for `undefined`.
std::optional<std::string> precision_name(DType floating);

}  // namespace whereon

#pragma once

#include "backends/ort/runtime.hpp"

// Sequences, maps and optional values to and from the runtime's, which copies their tensors.
namespace whereon::backends::ort {

/// `type` is the declared one, which alone can tell what an empty sequence is of.
Owned<OrtValue> to_composite_value(const Runtime& runtime, const Tensor& value,
                                   std::string_view type);

/// For a value of any kind.
Tensor from_any_value(const Runtime& runtime, Owned<OrtValue> value);

}  // namespace whereon::backends::ort

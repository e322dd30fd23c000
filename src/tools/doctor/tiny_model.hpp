#pragma once

#include <string>

#include <whereon/tensor.hpp>

namespace whereon::tools::doctor {

/// A convolution, a Relu and a matrix product: enough to need cuDNN and cuBLAS, or their likes.
struct TinyModel {
  std::string bytes;
  Tensors inputs;
  /// Computed here without any runtime, so that the CPU provider is checked too.
  Tensors expected;
};

TinyModel tiny_model();

}  // namespace whereon::tools::doctor

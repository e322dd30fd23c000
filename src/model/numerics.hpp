#pragma once

#include <whereon/host.hpp>

#include "model/model_file.hpp"

namespace whereon::model {

/// The least precise floating type among the model's weights, inputs, outputs and conversions.
/// Types of 8 bits or less only store numbers, and do not count. `undefined` if there is none.
DType lowest_floating_type(const ModelInfo& model);

/// Whether ONNX Runtime's fast kernels for this host would clip the model's sums. Without VNNI, x86
/// adds two products of an unsigned and a signed byte in 16 bits. May read the weights.
bool can_saturate(const ModelFile& model, const Host& host);

}  // namespace whereon::model

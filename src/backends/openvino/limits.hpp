#pragma once

#include "backends/backend.hpp"

// What OpenVINO would take and then compute wrongly, or crash on. Each function throws a `Refusal`.
namespace whereon::backends::openvino {

void expect_suitable(const model::ModelFile& file, const Tuning& tuning);

/// It computes with integers of 32 bits, and would cut a larger one off.
void expect_32_bits(const std::string& name, const Tensor& input);

}  // namespace whereon::backends::openvino

#pragma once

#include "backends/mending.hpp"

// OpenVINO holds integers in 32 bits, and much of its arithmetic passes them through float32.
namespace whereon::backends::openvino {

/// Refuses arithmetic that ordinary inputs would get wrong, and guards the rest.
Flaws integer_flaws();

/// Throws a `Refusal` for an input that it would cut off.
void expect_32_bits(const std::string& name, const Tensor& input);

}  // namespace whereon::backends::openvino

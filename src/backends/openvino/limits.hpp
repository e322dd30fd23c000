#pragma once

#include "backends/mending.hpp"

// What OpenVINO would take and then compute wrongly, or crash on.
namespace whereon::backends::openvino {

/// `is_lowered` if it computes in less than float32. Throws a `Refusal`.
Mended mend_model(const model::ModelFile& file, const Tuning& tuning, bool is_lowered);

}  // namespace whereon::backends::openvino

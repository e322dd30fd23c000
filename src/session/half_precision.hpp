#pragma once

#include "backends/backend.hpp"

// Running an fp16 file in place of the model that the caller named.
namespace whereon::session {

/// Whether any of the values has another type in the other list.
bool types_differ(const std::vector<ValueInfo>& ours, const std::vector<ValueInfo>& theirs);

/// As `LoadedModel::run`, in the types of `declared` where `file` takes or returns float16.
void run_converting(const backends::LoadedModel& model, const ModelInfo& declared,
                    const ModelInfo& file, const Tensors& inputs, Tensors& outputs,
                    const backends::RunControl& control);

class Overflow : public backends::Refusal {
 public:
  using Refusal::Refusal;
};

/// Throws `Overflow` if finite inputs are too large for fp16, or gave outputs that are not finite.
/// What is null or on a device cannot be checked.
void expect_no_overflow(const Tensors* inputs, const Tensors* outputs);

}  // namespace whereon::session

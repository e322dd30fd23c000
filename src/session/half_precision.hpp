#pragma once

#include "session/call.hpp"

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

// These two cannot check what a call does not show, or has on a device.

/// Before a run. A finite input that is too large for fp16 is an `Overflow` if the session
/// `may_leave` that file, and else a warning.
void check_range(Call& call, bool may_leave);
/// After it. Throws `Overflow` if finite inputs gave outputs that are not finite.
void expect_finite_outputs(Call& call);

}  // namespace whereon::session

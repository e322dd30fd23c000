#pragma once

#include <functional>
#include <memory>

#include "session/loaded.hpp"
#include "session/weights.hpp"

namespace whereon::session {

/// A run that a candidate must survive; throws `backends::Refusal` if it does not.
using Trial = std::function<void(const Loaded&)>;

/// Walks down the chain until the model loads, and passes `trial` if there is one, noting each
/// failure in `progress`. Throws `Error` if nothing is left, or the CPU's `Refusal` of the trial.
std::unique_ptr<Loaded> walk(const Context& context, const Weights& weights, Progress& progress,
                             const Trial& trial = {});

/// Walks on from a group that is loaded but whose run failed.
std::unique_ptr<Loaded> walk_on(const Context& context, const Weights& weights, Progress& progress,
                                const Group& failed, const backends::Refusal& refusal,
                                const Trial& trial);

}  // namespace whereon::session

#pragma once

#include "backends/ort/plugins.hpp"

// Fits a provider's options to the runtime or the plugin that receives them.
namespace whereon::backends::ort {

/// The step as the report shows it. Throws `Refusal`.
Step fitted(Step step, const RuntimeInfo& runtime, const Plugins& plugins, const Tuning& tuning);

/// What a plugin's device is sent for a fitted step. Throws `Refusal`.
Entries options_for(const PluginDevice& device, const Step& step);

/// For a trial on another model.
Step without_model_options(Step step);

/// Throws a `config` error for an option under which later runs would ignore their tensors.
void expect_no_replay(std::span<const Step> accelerators, const Tuning& tuning);

}  // namespace whereon::backends::ort

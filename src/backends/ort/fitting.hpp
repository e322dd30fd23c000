#pragma once

#include "backends/ort/plugins.hpp"

// Fits a provider's options to the runtime or the plugin that receives them.
namespace whereon::backends::ort {

/// An accelerator, ready to be registered.
struct Fitted {
  /// As the report shows it.
  Step step;
  /// What is sent.
  Entries options;
  /// Null for a provider of the runtime's own.
  const void* plugin_device = nullptr;
};

/// Throws a `Refusal` that names the accelerator.
Fitted fit(Step step, const RuntimeInfo& runtime, const Plugins& plugins, const Tuning& tuning);

/// What a plugin's device is sent for a fitted step. Throws `Refusal`.
Entries options_for(const PluginDevice& device, const Step& step);

/// Throws a `config` error for an option under which later runs would ignore their tensors.
void expect_no_replay(std::span<const Step> accelerators, const Tuning& tuning);

}  // namespace whereon::backends::ort

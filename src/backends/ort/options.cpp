#include "backends/ort/options.hpp"

namespace whereon::backends::ort {
namespace {

GraphOptimizationLevel level_named(std::string_view name) {
  if (name == "none") return ORT_DISABLE_ALL;
  if (name == "basic") return ORT_ENABLE_BASIC;
  if (name == "extended") return ORT_ENABLE_EXTENDED;
  return name == "layout" ? ORT_ENABLE_LAYOUT : ORT_ENABLE_ALL;
}

void apply_resources(const Runtime& runtime, OrtSessionOptions* options, const Tuning& tuning) {
  const OrtApi& api = *runtime.api;
  if (tuning.intra_threads) runtime.check(api.SetIntraOpNumThreads(options, *tuning.intra_threads));
  if (tuning.inter_threads) runtime.check(api.SetInterOpNumThreads(options, *tuning.inter_threads));
  if (tuning.cpu_arena)
    runtime.check((*tuning.cpu_arena ? api.EnableCpuMemArena : api.DisableCpuMemArena)(options));
}

}  // namespace

void add_accelerator(const Runtime& runtime, const Plugins& plugins, OrtSessionOptions* options,
                     const Step& step) {
  try {
    if (runs_serially({&step, 1})) {
      runtime.check(runtime.api->DisableMemPattern(options));
      runtime.check(runtime.api->SetSessionExecutionMode(options, ORT_SEQUENTIAL));
    }
    if (const Plugin* plugin = plugins.providing(step.name)) {
      register_plugin_device(runtime, options, *plugin, step);
    } else {
      register_provider(runtime, options, step);
    }
  } catch (Refusal& refusal) {
    refusal.unregistered = step.name;
    throw;
  }
}

void register_custom_ops(const Runtime& runtime, OrtSessionOptions* options,
                         const fs::path& library) {
  try {
    runtime.check(runtime.api->RegisterCustomOpsLibrary_V2(options, fs::absolute(library).c_str()));
  } catch (const Refusal& refusal) {
    throw Error(ErrorCode::config, strf("cannot load the custom operators in {}", utf8(library)),
                {is_present(library) ? refusal.what() : "the file does not exist"},
                {"custom_ops takes a shared library that exports RegisterCustomOps"});
  }
}

SessionOptions make_options(const Runtime& runtime, const Plugins& plugins,
                            std::span<const Step> accelerators, const Tuning& tuning,
                            const Entries& own_entries) {
  const OrtApi& api = *runtime.api;
  check_supported(runtime, tuning);
  try {
    auto options = runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
    // Providers read the threads and the entries as they register.
    apply_resources(runtime, options.get(), tuning);
    const Entries entries = session_entries(tuning, own_entries);
    for (const auto& [key, value] : entries)
      runtime.check(api.AddSessionConfigEntry(options.get(), key.c_str(), value.c_str()));
    for (const Step& step : accelerators) add_accelerator(runtime, plugins, options.get(), step);
    // Last, because a provider may change the level as it registers.
    if (tuning.opt_level)
      runtime.check(
          api.SetSessionGraphOptimizationLevel(options.get(), level_named(*tuning.opt_level)));
    return {std::move(options), accepted(tuning, entries)};
  } catch (const Refusal& refusal) {
    if (refusal.unregistered) throw;
    throw Error(refusal.blames_input ? ErrorCode::config : ErrorCode::unavailable,
                "ONNX Runtime rejects the settings", {refusal.what()});
  }
}

}  // namespace whereon::backends::ort

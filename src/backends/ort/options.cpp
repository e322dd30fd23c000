#include "backends/ort/options.hpp"

#include "backends/ort/registration.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

constexpr const char* kIntraSpin = "session.intra_op.allow_spinning";
constexpr const char* kInterSpin = "session.inter_op.allow_spinning";
constexpr const char* kStopSpinning = "session.force_spinning_stop";

GraphOptimizationLevel level_named(const Runtime& runtime, std::string_view name) {
  if (name == "none") return ORT_DISABLE_ALL;
  if (name == "basic") return ORT_ENABLE_BASIC;
  if (name == "extended") return ORT_ENABLE_EXTENDED;
  if (name == "all") return ORT_ENABLE_ALL;
  if (runtime.api_version >= 23) return ORT_ENABLE_LAYOUT;
  throw Error(ErrorCode::unavailable, "opt_level layout needs ONNX Runtime 1.23 or newer",
              {strf("{} is ONNX Runtime {}", utf8(runtime.path), runtime.version)},
              {"use opt_level extended or all, or upgrade the runtime"});
}

// A raw entry wins over the setting that it shadows, so the report is read back from the entries.
void apply_entries(const Runtime& runtime, SessionOptions& options, const Tuning& tuning,
                   Entries entries) {
  entries.insert(tuning.session_options.begin(), tuning.session_options.end());
  const auto offer = [&](const char* key, std::optional<bool> value) {
    if (value) entries.emplace(key, *value ? "1" : "0");
  };
  offer(kIntraSpin, tuning.spin);
  offer(kInterSpin, tuning.spin);
  offer(kStopSpinning, tuning.idle_between_runs);
  for (const auto& [key, value] : entries) {
    runtime.check(
        runtime.api->AddSessionConfigEntry(options.handle.get(), key.c_str(), value.c_str()));
  }
  const auto sent = [&](const char* key) {
    return entries.contains(key) ? std::optional(entries.at(key) == "1") : std::nullopt;
  };
  options.applied.spin = sent(kIntraSpin);
  options.applied.idle_between_runs = sent(kStopSpinning);
  options.applied.session_options = tuning.session_options;
}

void apply_resources(const Runtime& runtime, SessionOptions& options, const Tuning& tuning) {
  const OrtApi& api = *runtime.api;
  OrtSessionOptions* handle = options.handle.get();
  AppliedSettings& applied = options.applied;
  if (tuning.intra_threads) {
    runtime.check(api.SetIntraOpNumThreads(handle, *tuning.intra_threads));
    applied.intra_threads = tuning.intra_threads;
    applied.threads_decided_by = tuning.threads_decided_by;
  }
  if (tuning.inter_threads) {
    runtime.check(api.SetInterOpNumThreads(handle, *tuning.inter_threads));
    applied.inter_threads = tuning.inter_threads;
  }
  if (tuning.cpu_arena) {
    runtime.check((*tuning.cpu_arena ? api.EnableCpuMemArena : api.DisableCpuMemArena)(handle));
    applied.cpu_arena = tuning.cpu_arena;
  }
  applied.shrink_arena = tuning.shrink_arena;  // an option of each run, which the engine passes
}

void add_accelerator(const Runtime& runtime, const Plugins& plugins, SessionOptions& options,
                     const Step& step) {
  try {
    if (const auto* provider = providers::find(step.name);
        provider != nullptr && provider->runs_serially) {
      runtime.check(runtime.api->DisableMemPattern(options.handle.get()));
      runtime.check(runtime.api->SetSessionExecutionMode(options.handle.get(), ORT_SEQUENTIAL));
      options.runs_serially = true;
    }
    if (const Plugin* plugin = plugins.providing(step.name)) {
      register_plugin_device(runtime, options.handle.get(), *plugin, step);
    } else {
      register_provider(runtime, options.handle.get(), step);
    }
  } catch (Refusal& refusal) {
    refusal.unregistered = step.name;
    throw;
  }
}

}  // namespace

SessionOptions make_options(const Runtime& runtime, const Plugins& plugins,
                            std::span<const Step> accelerators, const Tuning& tuning,
                            const Entries& own_entries) {
  const OrtApi& api = *runtime.api;
  try {
    SessionOptions options{runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions),
                           {.policy = tuning.policy}};
    // Providers read the threads and the entries as they register.
    apply_resources(runtime, options, tuning);
    apply_entries(runtime, options, tuning, own_entries);
    for (const Step& step : accelerators) add_accelerator(runtime, plugins, options, step);
    // Last, because a provider may change the level as it registers.
    if (tuning.opt_level) {
      runtime.check(api.SetSessionGraphOptimizationLevel(options.handle.get(),
                                                         level_named(runtime, *tuning.opt_level)));
      options.applied.opt_level = tuning.opt_level;
    }
    return options;
  } catch (const Refusal& refusal) {
    if (refusal.unregistered) throw;
    throw Error(refusal.blames_input ? ErrorCode::config : ErrorCode::unavailable,
                "ONNX Runtime does not take the settings", {refusal.what()});
  }
}

}  // namespace whereon::backends::ort

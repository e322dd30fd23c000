#include "backends/ort/options.hpp"

#include "backends/ort/shared_threads.hpp"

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
  if (tuning.shared_threads == true) runtime.check(api.DisablePerSessionThreads(options));
  if (tuning.intra_threads) runtime.check(api.SetIntraOpNumThreads(options, *tuning.intra_threads));
  if (tuning.inter_threads) runtime.check(api.SetInterOpNumThreads(options, *tuning.inter_threads));
  if (tuning.memory_pattern)
    runtime.check((*tuning.memory_pattern ? api.EnableMemPattern : api.DisableMemPattern)(options));
  if (tuning.parallel)
    runtime.check(
        api.SetSessionExecutionMode(options, *tuning.parallel ? ORT_PARALLEL : ORT_SEQUENTIAL));
  if (tuning.cpu_arena)
    runtime.check((*tuning.cpu_arena ? api.EnableCpuMemArena : api.DisableCpuMemArena)(options));
}

}  // namespace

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

SessionOptions make_options(const Runtime& runtime, const Recipe& recipe,
                            const Program* program) try {
  const OrtApi& api = *runtime.api;
  auto made =
      program != nullptr
          ? runtime.make(api.ReleaseSessionOptions, api.CloneSessionOptions, program->options.get())
          : runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
  OrtSessionOptions* options = made.get();
  Tuning tuning = recipe.tuning;
  const bool shares =
      (program != nullptr && program->shares_threads) || can_share_threads(runtime, tuning);
  if (tuning.shared_threads) tuning.shared_threads = shares;
  if (shares) tuning.intra_threads = tuning.inter_threads = std::nullopt;
  // Providers read the threads and the entries as they register.
  apply_resources(runtime, options, tuning);
  for (const auto& [key, value] : recipe.entries) {
    if (program == nullptr || providers::option_in(program->entries, key) != value)
      runtime.check(api.AddSessionConfigEntry(options, key.c_str(), value.c_str()));
  }
  for (const Fitted& each : recipe.accelerators) register_accelerator(runtime, options, each);
  // Last, because a provider may change the level as it registers.
  if (tuning.opt_level)
    runtime.check(api.SetSessionGraphOptimizationLevel(options, level_named(*tuning.opt_level)));
  AppliedSettings applied = accepted(tuning, recipe.entries);
  if (shares) note_shared_threads(runtime, applied);
  return {std::move(made), std::move(applied)};
} catch (const Refusal& refusal) {
  if (refusal.unregistered) throw;
  throw Error(refusal.blames_input ? ErrorCode::config : ErrorCode::unavailable,
              "ONNX Runtime rejects the settings", {refusal.what()});
}

}  // namespace whereon::backends::ort

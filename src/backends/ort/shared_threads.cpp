#include "backends/ort/shared_threads.hpp"

#include "backends/ort/runtime_log.hpp"
#include "os/lifetime.hpp"
#include "providers/session_options.hpp"

namespace whereon::backends::ort {
namespace {

// The runtime silently returns an environment that exists already. It warns of a repeated entry
// through the logger of whoever came first.
bool has_our_logger(const Runtime& runtime) {
  const OrtApi& api = *runtime.api;
  const LogCapture log;
  const auto options = runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
  for (const char* value : {"0", "1"})
    runtime.check(api.AddSessionConfigEntry(options.get(), "whereon.is_first", value));
  return !log.warnings.empty();
}

}  // namespace

void start_with_shared_threads(Runtime& runtime, const Tuning& tuning) {
  const OrtApi& api = *runtime.api;
  const auto pool = runtime.make(api.ReleaseThreadingOptions, api.CreateThreadingOptions);
  runtime.check(api.SetGlobalIntraOpNumThreads(pool.get(), tuning.intra_threads.value_or(0)));
  runtime.check(api.SetGlobalInterOpNumThreads(pool.get(), tuning.inter_threads.value_or(1)));
  if (tuning.spin) runtime.check(api.SetGlobalSpinControl(pool.get(), *tuning.spin ? 1 : 0));
  runtime.check(api.CreateEnvWithCustomLoggerAndGlobalThreadPools(
      forward_log, nullptr, ORT_LOGGING_LEVEL_WARNING, "whereon", pool.get(), &runtime.env));
  if (has_our_logger(runtime)) runtime.shared_threads = tuning;
}

bool can_share_threads(const Runtime& runtime, const Tuning& tuning) {
  // A fork leaves the pool's threads behind, and they would not flush denormals.
  if (tuning.shared_threads != true || runtime.forks != os::forks() ||
      providers::is_on(tuning.session_options, providers::kDenormalsAsZero))
    return false;
  if (runtime.shared_threads) return true;
  const OrtApi& api = *runtime.api;
  const auto options = runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
  runtime.check(api.DisablePerSessionThreads(options.get()));
  return !mentions(runtime.words_on_no_model(options.get()), "CreateEnvWithGlobalThreadPools");
}

void note_shared_threads(const Runtime& runtime, AppliedSettings& applied) {
  const Tuning pool = runtime.shared_threads.value_or(Tuning());
  applied.shared_threads = true;
  applied.intra_threads = pool.intra_threads;
  applied.threads_decided_by = pool.threads_decided_by;
  applied.inter_threads = pool.inter_threads;
  applied.spin = pool.spin;
  applied.idle_between_runs.reset();
}

}  // namespace whereon::backends::ort

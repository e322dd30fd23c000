#include <algorithm>

#include "core/tuning_fields.hpp"
#include "plan/planner.hpp"
#include "providers/session_options.hpp"
#include "registry/backends.hpp"

namespace whereon::planner {
namespace {

std::string_view tightest_limit(const Cpus& cpus) {
  if (cpus.allowed >= cpus.logical) return "logical_cpus";
  if (cpus.affinity == cpus.allowed) return "affinity";
  if (cpus.quota && *cpus.quota < cpus.allowed + 1) return "quota";
  return "allowed_cpus";
}

void choose_threads(Tuning& tuning, const settings::Request& request, const Cpus& cpus) {
  const Policy& policy = request.policy;
  if (const auto own = request.app ? request.app->settings.intra_threads : std::nullopt) {
    const auto& workers = request.settings.workers;  // which the application knows nothing of
    tuning.intra_threads = workers ? std::clamp(cpus.allowed / *workers, 1, *own) : *own;
    tuning.threads_decided_by = tuning.intra_threads < own ? "workers" : "application";
  } else if (request.settings.intra_threads) {
    tuning.intra_threads = request.settings.intra_threads;
    tuning.threads_decided_by = "setting";
  } else if (request.by_runtime_variables.intra_threads && backends::is_default(request.backend)) {
    tuning.intra_threads = request.by_runtime_variables.intra_threads;
    tuning.threads_decided_by = "variable";
  } else if (policy.intra_threads) {
    tuning.intra_threads = policy.intra_threads;
    tuning.threads_decided_by = "policy";
  } else if (policy.cpu_share) {
    const int share = std::max(1, static_cast<int>(cpus.allowed * *policy.cpu_share));
    const int cores = policy.physical_cores == true
                          ? std::min(cpus.performance.value_or(cpus.physical.value_or(share)),
                                     cpus.affinity_cores.value_or(cpus.logical))
                          : share;
    const int alone = std::min(share, cores);
    const int usable = policy.physical_cores == true ? std::min(cores, cpus.allowed) : cpus.allowed;
    const int workers = request.settings.workers.value_or(request.web_concurrency.value_or(1));
    tuning.intra_threads = std::clamp(usable / workers, 1, alone);
    tuning.threads_decided_by = tuning.intra_threads < alone ? "workers"
                                : cores < share
                                    ? (cpus.performance ? "performance_cores" : "physical_cores")
                                : share < cpus.allowed ? "policy"
                                                       : tightest_limit(cpus);
  }
}

}  // namespace

Tuning make_tuning(const settings::Request& request, const Cpus& cpus) {
  const Settings& asked = request.settings;
  const Policy& policy = request.policy;
  Tuning tuning{.policy = policy.name,
                .opt_level = asked.opt_level ? asked.opt_level : policy.opt_level,
                .idle_between_runs = policy.idle_between_runs,
                .shrink_arena = policy.shrink_arena,
                .session_options = asked.session_options};
  for_each_runtime_setting([](const char*, auto& planned, const auto& given,
                              const auto& by_policy) { planned = given ? given : by_policy; },
                           tuning, asked, policy);
  choose_threads(tuning, request, cpus);
  if (request.precision == settings::Precision::bf16) {
    tuning.precision = "bf16";
    if (backends::is_default(request.backend)) tuning.session_options[providers::kArmBf16] = "1";
  }
  if (const auto& inter = request.by_runtime_variables.inter_threads;
      inter && !asked.inter_threads && backends::is_default(request.backend))
    tuning.inter_threads = inter;
  // Left to itself, the runtime might take one thread, and then go node by node without a word.
  if (tuning.parallel == true && !tuning.inter_threads && backends::is_default(request.backend))
    tuning.inter_threads = std::max(2, cpus.allowed);
  if (tuning.cpu_arena == false) tuning.shrink_arena.reset();  // there is nothing to shrink
  return tuning;
}

}  // namespace whereon::planner

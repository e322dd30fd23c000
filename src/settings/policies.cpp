#include "settings/policies.hpp"

#include <algorithm>

namespace whereon::settings {

const std::vector<Policy>& built_in_policies() {
  static const auto* const policies = new std::vector<Policy>{
      {.name = "auto", .cpu_share = 1.0, .physical_cores = true, .idle_between_runs = true},
      {.name = "ort_defaults"},
      {.name = "text_embed", .opt_level = "all", .cpu_share = 0.5, .inter_threads = 1},
      {.name = "latency", .cpu_share = 1.0, .physical_cores = true, .spin = true},
      {.name = "throughput", .cpu_share = 1.0, .spin = false},
      {.name = "low_memory",
       .cpu_share = 1.0,
       .physical_cores = true,
       .idle_between_runs = true,
       .shrink_arena = true},
  };
  return *policies;
}

Policy policy_named(std::string_view name, bool workers_are_known) {
  Policy policy = *std::ranges::find(built_in_policies(), name, &Policy::name);
  // Spinning robs other workers only where they share CPUs, and is faster where they do not.
  if (name == "throughput" && workers_are_known) {
    policy.spin.reset();
    policy.idle_between_runs = true;
  }
  return policy;
}

}  // namespace whereon::settings

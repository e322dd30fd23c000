#pragma once

#include <vector>

#include <whereon/settings.hpp>

#include "core/tuning_fields.hpp"

namespace whereon::settings {

/// The default is the first.
const std::vector<Policy>& built_in_policies();

/// A built-in policy, for a user who has or has not said how many workers there are.
Policy policy_named(std::string_view name, bool workers_are_known);

/// Calls `visit(key, field)` for each field.
template <class PolicyOrConst, class Visit>
void for_each_field(PolicyOrConst& policy, const Visit& visit) {
  visit("name", policy.name);
  visit("opt_level", policy.opt_level);
  visit("intra_threads", policy.intra_threads);
  visit("cpu_share", policy.cpu_share);
  visit("physical_cores", policy.physical_cores);
  for_each_runtime_setting(visit, policy);
  visit("idle_between_runs", policy.idle_between_runs);
  visit("shrink_arena", policy.shrink_arena);
}

}  // namespace whereon::settings

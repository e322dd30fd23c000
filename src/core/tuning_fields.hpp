#pragma once

#include <whereon/tuning.hpp>

// Each function calls `visit(name, fields...)` with the field of that name from every struct.
namespace whereon {

/// For the rows of WHEREON_RUNTIME_SETTINGS.
template <class Visit, class... Structs>
void for_each_runtime_setting(const Visit& visit, Structs&... structs) {
#define WHEREON_VISIT(Type, name, help) visit(#name, structs.name...);
  WHEREON_RUNTIME_SETTINGS(WHEREON_VISIT)
#undef WHEREON_VISIT
}

/// For all of a `Tuning` or `AppliedSettings`.
template <class Visit, class... Structs>
void for_each_tuning_field(const Visit& visit, Structs&... structs) {
  visit("policy", structs.policy...);
  visit("opt_level", structs.opt_level...);
  visit("intra_threads", structs.intra_threads...);
  for_each_runtime_setting(visit, structs...);
  visit("idle_between_runs", structs.idle_between_runs...);
  visit("shrink_arena", structs.shrink_arena...);
  visit("threads_decided_by", structs.threads_decided_by...);
  visit("session_options", structs.session_options...);
  visit("precision", structs.precision...);
}

}  // namespace whereon

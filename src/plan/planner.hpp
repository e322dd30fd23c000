#pragma once

#include <string_view>

#include <whereon/host.hpp>
#include <whereon/plan.hpp>

#include "providers/built.hpp"
#include "settings/request.hpp"

// Pure functions from what was asked, and a machine as data, to what should be tried.
namespace whereon::planner {

using IsBuilt = bool (*)(std::string_view provider);

Plan make_plan(const settings::Request& request, const Host& host,
               IsBuilt is_built = providers::is_built);

Tuning make_tuning(const settings::Request& request, const Cpus& cpus);

}  // namespace whereon::planner

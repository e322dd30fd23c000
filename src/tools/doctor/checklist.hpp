#pragma once

#include <whereon/session.hpp>

// What the doctor tries, and under which settings. Nothing here starts a child.
namespace whereon::tools::doctor {

/// The plan for the request, even where that cannot be met: the doctor will explain why.
Plan plan_to_examine(const Settings& settings, const Host& host);

/// The providers that the runtime offers, that whereon knows or that the plan names; the CPU last.
std::vector<std::string> providers_to_try(const Plan& plan, std::vector<std::string> offered);

/// Settings under which `names` register as the plan would have them, and a failure is a report.
Settings settings_to_try(const std::vector<std::string>& names, const Plan& plan,
                         const Settings& given);

}  // namespace whereon::tools::doctor

#include <whereon/tune.hpp>

#include "tools/bench/statistics.hpp"
#include "tools/lab.hpp"

namespace whereon {

std::string TuneResult::to_json() const {
  Json list = Json::array();
  for (const TuneTrial& trial : trials) {
    list.push_back({{"name", trial.name},
                    {"outcome", trial.outcome},
                    {"detail", or_null(trial.detail)},
                    {"cost", tools::ratio_json(trial.cost)},
                    {"report", tools::report_json(trial.report)}});
  }
  return dump({{"schema", 1},
               {"aim", profile.aim},
               {"settings", Json::parse(profile.settings.to_json())},
               {"profile", profile.file.empty() ? Json() : Json(utf8(profile.file))},
               {"cost", tools::ratio_json(cost)},
               {"seconds", seconds},
               {"cases", tools::cases_json(cases)},
               {"trials", list},
               {"diagnostics", diagnostics_json(diagnostics)},
               {"report", tools::report_json(report)}});
}

}  // namespace whereon

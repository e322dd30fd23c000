#include <whereon/tune.hpp>

#include "tools/bench/statistics.hpp"
#include "tools/model_under_test.hpp"

namespace whereon {

std::string TuneResult::to_json() const {
  Json list = Json::array();
  for (const TuneTrial& trial : trials) {
    list.push_back({{"name", trial.name},
                    {"outcome", trial.outcome},
                    {"detail", trial.detail},
                    {"cost", tools::ratio_json(trial.cost)},
                    {"report", report_json(trial.report)}});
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
               {"report", report_json(report)}});
}

}  // namespace whereon

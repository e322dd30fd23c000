#include "tools/tune/words.hpp"

#include "accuracy/bounds.hpp"
#include "core/text.hpp"

namespace whereon::tools {
namespace {

std::string cost_text(const TuneResult& result, const std::optional<Ratio>& cost) {
  const bool is_memory = result.profile.aim == "memory";
  return ratio_text(cost, is_memory ? "smaller" : "faster", is_memory ? "larger" : "slower");
}

bool has_figures(const TuneTrial& trial) {
  return !trial.accuracy.empty() && std::ranges::none_of(trial.accuracy, [&](const Accuracy& each) {
    return !each.cosine && trial.outcome == "inaccurate";  // its detail says why
  });
}

std::string outcome_under_bounds(const TuneResult& result) {
  const TuneTrial* closest = nullptr;
  for (const TuneTrial& trial : result.trials) {
    if (trial.outcome == "kept") {
      return strf("{}: {}, {}", trial.name, cost_text(result, result.cost),
                  accuracy_text(trial.accuracy, result.accept));
    }
    if (trial.outcome == "inaccurate" && !result.accept.empty() &&
        (closest == nullptr || trial.error_ratio < closest->error_ratio))
      closest = &trial;
  }
  if (result.trials.size() == 1 && result.share && !result.unfinished)
    return "it takes too little of the time to gain by another form";
  std::vector<std::string> conditions = result.accept;
  if (result.accept_command) conditions.emplace_back("the accept command");
  std::string none =
      strf("nothing that meets {} improves {}", join(conditions), result.profile.aim);
  if (closest == nullptr) return none;
  if (!has_figures(*closest))
    return strf("{}; in {}, {}", none, closest->name, closest->detail.value_or(""));
  return strf("{}; the closest to that bound was {}, with {}", none, closest->name,
              accuracy_text(closest->accuracy, result.accept));
}

}  // namespace

Table trials_table(const TuneResult& result) {
  Table table;
  for (const TuneTrial& trial : result.trials) {
    std::vector<std::string> facts;
    const bool is_inaccurate = trial.outcome == "inaccurate";
    if (trial.outcome == "start") facts.push_back(where_text(trial.report.value()));
    if (trial.cost) facts.push_back(cost_text(result, trial.cost));
    if (has_figures(trial)) {
      facts.push_back(accuracy_text(trial.accuracy, result.accept) +
                      (trial.cases < result.cases.size()
                           ? " on " + count_of(trial.cases.value_or(0), "case")
                           : ""));
    }
    if (trial.detail && !(is_inaccurate && has_figures(trial))) facts.push_back(*trial.detail);
    if (is_inaccurate && mentions(trial.detail.value_or(""), "margin"))
      facts.emplace_back("too little margin");
    const bool is_told_by_cost = trial.outcome == "no_difference" || trial.outcome == "worse";
    table.push_back({trial.name, is_told_by_cost ? "" : replace_all(trial.outcome, "_", " "),
                     join(facts, "; ")});
  }
  return table;
}

std::string outcome_text(const TuneResult& result) {
  const std::string start = result.unfinished ? "did not finish; so far, " : "";
  if (result.is_lossy()) return start + outcome_under_bounds(result);
  std::vector<std::string> kept;
  for (const TuneTrial& trial : result.trials) {
    if (trial.outcome == "kept" || (trial.outcome == "start" && &trial != &result.trials.front()))
      kept.push_back(trial.name);
  }
  return start +
         (kept.empty()
              ? strf("no change improves {}", result.profile.aim)
              : std::string(trim(strf("{}  {}", join(kept), cost_text(result, result.cost)))));
}

}  // namespace whereon::tools

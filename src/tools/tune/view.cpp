#include <cmath>

#include "accuracy/bounds.hpp"
#include "tools/words/results.hpp"

namespace whereon {
namespace tools {
namespace {

constexpr double kChartLeft = 60;
constexpr double kChartWidth = 880;
constexpr double kChartTop = 20;
constexpr double kChartHeight = 300;
// The powers of ten that the axis of errors spans. What lies beyond is drawn at its ends.
constexpr int kLeastPower = -3;
constexpr int kMostPower = 3;

// Each trial is a dot with its number in the table.
std::string chart_html(const TuneResult& result) {
  double top = 1;
  for (const TuneTrial& trial : result.trials)
    top = std::max(top, trial.cost ? 1 / trial.cost->median : 0);
  const double step = top > 4 ? std::ceil(top / 6) : 0.5;
  const int steps = static_cast<int>(top / step) + 1;
  const auto x = [](double ratio) {
    const double power = std::clamp<double>(std::log10(ratio), kLeastPower, kMostPower);
    return kChartLeft + (kChartWidth * (power - kLeastPower) / (kMostPower - kLeastPower));
  };
  const auto y = [&](double gain) {
    return kChartTop + (kChartHeight * (1 - (gain / (steps * step))));
  };

  std::string svg = R"(<g class="axis">)";
  for (int i = 0; i <= steps; ++i) {
    svg += strf(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="0" y="{3:.1f}">{4:g}×</text>)",
        kChartLeft, kChartLeft + kChartWidth, y(i * step), y(i * step) + 4, i * step);
  }
  for (int power = kLeastPower; power <= kMostPower; ++power) {
    const double ratio = std::pow(10, power);
    svg += strf(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(ratio), y(0) + 20,
                power == 0 ? "the bound" : strf("{:g}", ratio));
  }
  svg +=
      strf(R"(</g><line class="worse" stroke-dasharray="5" x1="{0}" x2="{0}" y1="{1}" y2="{2}"/>)",
           x(1), kChartTop, y(0));
  for (std::size_t i = 0; i < result.trials.size(); ++i) {
    const TuneTrial& trial = result.trials[i];
    if (!trial.cost && trial.outcome != "start") continue;
    const double across = x(trial.error_ratio.value_or(0));
    const double up = y(1 / trial.cost.value_or(Ratio()).median);
    svg += strf(R"(<g class="{}"><title>{}</title><circle cx="{:.1f}" cy="{:.1f}" r="6"/>)"
                R"(<text x="{:.1f}" y="{:.1f}">{}</text></g>)"
                "\n",
                trial.outcome == "kept"         ? "better"
                : trial.outcome == "inaccurate" ? "worse"
                                                : "",
                escaped(trial.name), across, up, across + 9, up - 5, i + 1);
  }
  return strf(
      "<p>Upwards is the gain in {} over the model as named. To the right is the error, as a "
      "multiple of what {} allows. Green is kept, and orange is not accurate enough.</p>\n"
      R"(<svg viewBox="0 0 980 {}" role="img" aria-label="Gain against error">{}</svg>)",
      result.profile.aim == "memory" ? "memory" : "speed", escaped(join(result.accept)), y(0) + 30,
      svg);
}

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

void add_result(Sheet& sheet, const TuneResult& result) {
  const bool has_bounds = result.is_lossy();
  add_made_up(sheet, result.cases);
  if (has_bounds) {
    sheet.add("cases", strf("{} that calibration did not see", result.cases.size()));
  } else {
    for (const Case& each : result.cases) sheet.add("cases", each.label);
  }
  Table trials = trials_table(result);
  if (sheet.is_page()) {
    if (!result.accept.empty()) sheet.add_html("tried", chart_html(result));
    for (std::size_t i = 0; i < trials.size(); ++i)
      trials[i].insert(trials[i].begin(), strf("{}", i + 1));
    trials.insert(trials.begin(), {"", "form", "outcome", ""});
  }
  sheet.add_table("tried", trials);
  sheet.add("result", outcome_text(result),
            result.unfinished ? Sheet::Tone::bad : Sheet::Tone::good);
  for (const TuneTrial& trial : result.trials) {
    if (trial.outcome != "kept") continue;
    for (const std::string& effect : effects_of(trial.accuracy)) sheet.add("effect", effect);
    add_left(sheet, trial.left,
             trial.report.value().settings.precision == "bf16" ? "bf16" : "fp32");
  }
  sheet.add("runs on", where_text(result.report));
  sheet.add(has_bounds ? "stored" : "profile",
            result.profile.file.empty() ? "not stored" : utf8(result.profile.file));
  if (has_bounds && result.cost && !result.profile.file.empty())
    sheet.add("next", "run the model with --precision tuned");
  for (const Diagnostic& note : result.diagnostics) {
    if (note.level == Level::info) sheet.add("next", note.message);
  }
}

}  // namespace

std::string view(const TuneResult& result) {
  Sheet sheet;
  add_result(sheet, result);
  return sheet.text();
}

std::string view(const TunedRecording& recording, Sheet sheet) {
  for (const TuneResult& result : recording.models) {
    sheet.add_gap();
    sheet.add("model", short_path(result.model));
    if (result.share)
      sheet.add("takes", strf("about {:.0f}% of the models' time", *result.share * 100));
    add_result(sheet, result);
  }
  for (const auto& [model, error] : recording.skipped) {
    sheet.add_gap();
    sheet.add("model", short_path(model));
    sheet.add("skipped", error.message(), Sheet::Tone::bad);
    for (const auto& cause : error.causes()) sheet.add("skipped", "  cause: " + cause);
  }
  return sheet.text();
}

}  // namespace tools

std::string TuneResult::to_html() const { return TunedRecording{{*this}}.to_html(); }

std::string TunedRecording::to_html() const {
  return tools::view(*this, tools::Sheet::page("whereon tune"));
}

}  // namespace whereon

#include <cmath>

#include "accuracy/bounds.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "tools/tune/words.hpp"
#include "tools/words/page.hpp"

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
      R"(<div><svg viewBox="0 0 980 {}" role="img" aria-label="Gain against error">{}</svg></div>)",
      result.profile.aim == "memory" ? "memory" : "speed", escaped(join(result.accept)), y(0) + 30,
      svg);
}

std::string result_html(const TuneResult& result) {
  Table table{{"", "form", "outcome", ""}};
  for (auto& row : trials_table(result)) {
    row.insert(row.begin(), strf("{}", table.size()));
    table.push_back(std::move(row));
  }
  std::vector<std::string> lines{outcome_text(result)};
  for (const TuneTrial& trial : result.trials) {
    if (trial.outcome == "kept") append(lines, effects_of(trial.accuracy));
  }
  return strf("<h1>{}</h1>\n<p>{}.</p>\n{}<section class=\"prose\">{}</section>\n",
              escaped(utf8(result.model)), escaped(join(lines, ". ")),
              result.accept.empty() ? "" : chart_html(result), table_html(table));
}

}  // namespace
}  // namespace tools

std::string TuneResult::to_html() const { return TunedRecording{{*this}}.to_html(); }

std::string TunedRecording::to_html() const {
  using namespace tools;
  std::string html = page_start("whereon tune");
  for (const TuneResult& result : models) html += result_html(result);
  for (const auto& [model, error] : skipped)
    html +=
        strf("<h1>{}</h1>\n<p>Skipped: {}.</p>\n", escaped(utf8(model)), escaped(error.message()));
  return html + "</html>\n";
}

}  // namespace whereon

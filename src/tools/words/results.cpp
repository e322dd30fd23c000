#include "tools/words/results.hpp"

#include <cmath>

#include "registry/backends.hpp"

namespace whereon::tools {

std::string three_digits(double value) {
  return strf("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

std::string duration_text(std::optional<double> seconds) {
  if (!seconds) return "-";
  if (*seconds >= 1) return three_digits(*seconds) + " s";
  return *seconds >= 1e-3 ? three_digits(*seconds * 1e3) + " ms"
                          : three_digits(*seconds * 1e6) + " µs";
}

std::string ratio_text(const std::optional<Ratio>& ratio, const char* less, const char* more) {
  if (!ratio) return "";
  if (ratio->verdict == Verdict::no_difference)
    return strf("no difference ({:.2f}×, noise ±{:.0f}%)", ratio->median, ratio->noise * 100);
  if (ratio->median > 1)
    return strf("{:.2f}× {} ({:.2f}–{:.2f})", ratio->median, more, ratio->low, ratio->high);
  return strf("{:.2f}× {} ({:.2f}–{:.2f})", 1 / ratio->median, less, 1 / ratio->high,
              1 / ratio->low);
}

std::string where_text(const Report& report) {
  const ModelReport& model = report.model.value();
  std::vector<std::string> used;
  for (const auto& share : model.placement.value_or(Placement()))
    used.push_back(strf("{} ({})", share.provider, count_of(share.nodes, "node")));
  std::vector<std::string> parts{join(used.empty() ? report.active() : used)};
  if (!backends::is_default(report.backend)) parts.push_back(report.backend);
  if (const auto form = form_text(report)) parts.push_back(*form);
  if (report.settings.opt_level == "none") parts.emplace_back("not optimised");
  const auto threads = report.settings.intra_threads;
  parts.push_back(threads ? count_of(static_cast<std::size_t>(*threads), "thread")
                          : "default threads");
  if (model.profile || model.tuned) parts.emplace_back("tuned");
  if (model.cache.status == "hit") parts.emplace_back("cache hit");
  return join(parts, "; ");
}

void add_made_up(Sheet& sheet, const std::vector<Case>& cases) {
  std::vector<std::string> names;
  for (const Case& each : cases) {
    for (const auto& name : each.made_up) {
      if (!contains(names, name)) names.push_back(name);
    }
  }
  if (names.empty()) return;
  sheet.add("inputs", strf("random: {}; real inputs may behave differently", join(names)),
            Sheet::Tone::bad);
}

void add_left(Sheet& sheet, const std::vector<LeftLayer>& left, const std::string& precision) {
  const std::string label = "in " + precision;
  constexpr std::size_t kMostNamed = 4;
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const LeftLayer& layer : left) by_reason[layer.reason].push_back(layer.name);
  for (auto& [reason, names] : by_reason) {
    sheet.add(label, strf("{}: {}", count_of(names.size(), "layer"), reason));
    if (names.size() > kMostNamed) {
      names[kMostNamed - 1] =
          strf("and {} more, which --json lists", names.size() - kMostNamed + 1);
      names.resize(kMostNamed);
    }
    for (const auto& name : names) sheet.add(label, "  " + name);
  }
}

std::string plot(std::string_view title, const std::vector<PlotRow>& rows,
                 std::string (*label)(std::optional<double>)) {
  constexpr double kLeft = 230;
  constexpr double kWidth = 700;
  constexpr double kRowHeight = 28;
  constexpr std::size_t kLongestName = 30;
  double largest = 0;
  for (const PlotRow& row : rows) {
    for (const PlotRow::Bar& bar : row.bars) largest = std::max(largest, bar.to);
  }
  if (!(largest > 0)) return "";
  const double decade = std::pow(10, std::floor(std::log10(largest / 5)));
  double step = decade;
  for (const double factor : {2, 5, 10}) {
    if (step * 6 < largest) step = decade * factor;
  }
  const int steps = static_cast<int>(std::ceil(largest / step));
  const auto x = [&](double value) { return kLeft + (kWidth * value / (steps * step)); };

  const double bottom = static_cast<double>(rows.size()) * kRowHeight;
  std::string html =
      strf(R"(<p>{0}</p><svg viewBox="0 0 980 {1}" role="img" aria-label="{0}"><g class="axis">)",
           title, bottom + 26);
  for (int i = 0; i <= steps; ++i) {
    html += strf(R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="0" y2="{1}"/>)"
                 R"(<text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
                 x(i * step), bottom, bottom + 16, i == 0 ? "0" : label(i * step));
  }
  double middle = kRowHeight / 2;
  for (const auto& [name, ratio, bars] : rows) {
    html += strf(R"(</g><g class="{}"><title>{}</title><text x="0" y="{}">{}</text>)",
                 to_string(ratio.value_or(Ratio()).verdict), escaped(name), middle + 4,
                 escaped(name.size() > kLongestName ? name.substr(0, kLongestName) + "…" : name));
    for (const auto& [from, to, height, is_light] : bars) {
      html += strf(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}"/>)",
                   is_light ? "light" : "", x(from), middle - (height / 2),
                   std::max(2.0, x(to) - x(from)), height);
    }
    middle += kRowHeight;
  }
  return html + "</g></svg>";
}

}  // namespace whereon::tools

#include <cmath>

#include "core/files.hpp"
#include "core/text.hpp"
#include "tools/bench/words.hpp"
#include "tools/words/page.hpp"

namespace whereon {
namespace tools {
namespace {

constexpr double kPlotLeft = 230;
constexpr double kPlotWidth = 700;
constexpr double kRowHeight = 28;
constexpr std::size_t kLongestLabel = 30;

// Rows of marks over an axis that starts at zero.
class Plot {
 public:
  using Label = std::string (*)(double);

  Plot(double largest, Label label) : label_(label) {
    const double decade = std::pow(10, std::floor(std::log10(largest / 5)));
    for (const double factor : {1, 2, 5, 10}) {
      step_ = decade * factor;
      if (step_ * 6 >= largest) break;
    }
    steps_ = static_cast<int>(std::ceil(largest / step_));
  }

  void start_row(const std::string& name, const std::optional<Ratio>& ratio) {
    const std::string shown =
        name.size() > kLongestLabel ? name.substr(0, kLongestLabel) + "…" : name;
    marks_ += strf(R"({}<g class="{}"><title>{}</title><text x="0" y="{:.0f}">{}</text>)",
                   rows_ == 0 ? "" : "</g>\n", to_string(ratio.value_or(Ratio()).verdict),
                   escaped(name), ((rows_ + 0.5) * kRowHeight) + 4, escaped(shown));
    ++rows_;
  }

  void bar(double from, double to, double height, const char* style = "") {
    marks_ += strf(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}"/>)", style,
                   x(from), ((rows_ - 0.5) * kRowHeight) - (height / 2),
                   std::max(2.0, x(to) - x(from)), height);
  }

  std::string svg(std::string_view title) const {
    const double bottom = rows_ * kRowHeight;
    std::string html =
        strf(R"(<div><svg viewBox="0 0 980 {}" role="img" aria-label="{}"><g class="axis">)",
             bottom + 26, title);
    for (int i = 0; i <= steps_; ++i) {
      html += strf(R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="0" y2="{1}"/>)"
                   R"(<text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
                   x(i * step_), bottom, bottom + 16, i == 0 ? "0" : label_(i * step_));
    }
    return html + "</g>\n" + marks_ + "</g></svg></div>\n";
  }

 private:
  double x(double value) const { return kPlotLeft + (kPlotWidth * value / (steps_ * step_)); }

  Label label_;
  double step_ = 1;
  int steps_ = 1;
  int rows_ = 0;
  std::string marks_;
};

template <class Extent, class Draw>
std::string plot_rows(const Benchmark& benchmark, std::size_t case_index, std::string_view title,
                      Plot::Label label, const Extent& extent, const Draw& draw) {
  std::vector<const BenchRow*> rows;
  double largest = 0;
  for (const BenchRow& row : benchmark.rows) {
    if (row.case_index != case_index || row.error) continue;
    rows.push_back(&row);
    largest = std::max(largest, extent(row));
  }
  if (!(largest > 0)) return "";
  Plot plot(largest, label);
  for (const BenchRow* row : rows) draw(plot, *row);
  return strf("<p>{}</p>\n{}", title, plot.svg(title));
}

std::string time_label(double seconds) { return duration_text(seconds); }

std::string speed_html(const Benchmark& benchmark, std::size_t index) {
  return strf("<h2>{}</h2>\n", escaped(benchmark.cases[index].label)) +
         plot_rows(
             benchmark, index,
             "Time of a run: the median, the quartiles, and the 5th to the 95th percentile",
             time_label, [](const BenchRow& row) { return row.distribution[95]; },
             [](Plot& plot, const BenchRow& row) {
               plot.start_row(row.name, row.p50_ratio);
               plot.bar(row.distribution[5], row.distribution[95], 2);
               plot.bar(row.distribution[25], row.distribution[75], 14, "light");
               plot.bar(row.distribution[50], row.distribution[50], 20);
             }) +
         table_html(speed_table(benchmark, index));
}

std::string start_html(const Benchmark& benchmark) {
  return "<h2>Start and memory</h2>\n" +
         plot_rows(
             benchmark, 0, "Time to load", time_label,
             [](const BenchRow& row) { return row.load.value(); },
             [](Plot& plot, const BenchRow& row) {
               plot.start_row(row.name, row.load_ratio);
               plot.bar(0, row.load.value(), 14);
             }) +
         plot_rows(
             benchmark, 0, "Process memory: retained, and peak in a lighter shade",
             [](double bytes) { return human_size(static_cast<std::uint64_t>(bytes)); },
             [](const BenchRow& row) { return row.peak_bytes.value_or(0); },
             [](Plot& plot, const BenchRow& row) {
               plot.start_row(row.name, row.retained_ratio);
               plot.bar(0, row.peak_bytes.value_or(0), 14, "light");
               plot.bar(0, row.retained_bytes.value_or(0), 14);
             }) +
         table_html(start_table(benchmark));
}

std::string details_html(const BenchRow& row) {
  std::string text;
  const std::string whole = row.error ? row.error->what() : row.report.value().to_json();
  for (const auto line : split(whole, '\n')) text += escaped(line) + "\n";
  return strf("<details{}><summary>{}{}</summary><pre>{}</pre></details>\n",
              row.error ? " open" : "", escaped(row.name), row.error ? " failed" : "", text);
}

}  // namespace
}  // namespace tools

std::string Benchmark::to_html() const {
  using namespace tools;
  const Report& baseline = rows.at(0).report.value();
  std::string html = page_start("whereon bench: " + utf8(model));
  html += strf("<h1>{}</h1>\n", escaped(utf8(model)));
  html += strf("<p>whereon {} on {} {}, {}; {} {}.</p>\n", version(), baseline.os, baseline.arch,
               escaped(baseline.providers.back().device.name.value_or("an unknown device")),
               baseline.backend, escaped(baseline.runtime.value().version_string));
  html +=
      "<p>The rows were timed in turn, in separate processes. The A/A control repeats the baseline "
      "to show the noise. Green is better than the baseline and orange is worse. Grey, or a figure "
      "without a ratio, means no difference.</p>\n";
  if (const auto note = made_up_text(cases))
    html += strf("<p>Some inputs are {}.</p>\n", escaped(*note));
  for (std::size_t index = 0; index < cases.size(); ++index) html += speed_html(*this, index);
  html += start_html(*this) + "<h2>Reports</h2>\n";
  for (const BenchRow& row : rows) {
    if (row.case_index == 0) html += details_html(row);
  }
  return html + "</html>\n";
}

}  // namespace whereon

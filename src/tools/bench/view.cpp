#include "tools/words/results.hpp"

namespace whereon {
namespace tools {
namespace {

std::string with_ratio(const std::string& figure, const std::optional<Ratio>& ratio) {
  if (!ratio || ratio->verdict == Verdict::no_difference) return figure;
  return strf("{} ({:.2f}×)", figure, ratio->median);
}

std::string size_text(std::optional<double> bytes) {
  return bytes ? human_size(static_cast<std::uint64_t>(*bytes)) : "-";
}

void add_start(Sheet& sheet, const Benchmark& benchmark) {
  Table table{{"", "load", "peak", "retained", "ran on"}};
  std::vector<PlotRow> loads;
  std::vector<PlotRow> memory;
  for (const BenchRow& row : benchmark.rows) {
    if (row.case_index != 0 || row.error) continue;
    table.push_back({row.name, with_ratio(duration_text(row.load), row.load_ratio),
                     with_ratio(size_text(row.peak_bytes), row.peak_ratio),
                     with_ratio(size_text(row.retained_bytes), row.retained_ratio),
                     where_text(row.report.value())});
    loads.push_back({row.name, row.load_ratio, {{0, row.load.value()}}});
    const PlotRow::Bar peak{.from = 0, .to = row.peak_bytes.value_or(0), .is_light = true};
    memory.push_back({row.name, row.retained_ratio, {peak, {0, row.retained_bytes.value_or(0)}}});
  }
  sheet.add_html("start", plot("Time to load", loads));
  sheet.add_html("start",
                 plot("Process memory: retained, and peak in a lighter shade", memory, size_text));
  sheet.add_table("start", table);
}

void add_case(Sheet& sheet, const Benchmark& benchmark, std::size_t index) {
  Table table{
      {"", "first run", "p50", "p90", "p99", "runs/s", "CPU/run", "p50 against the baseline"}};
  std::vector<PlotRow> times;
  for (const BenchRow& row : benchmark.rows) {
    if (row.case_index != index || row.error) continue;
    table.push_back(
        {row.name, duration_text(row.first_run), duration_text(row.p50), duration_text(row.p90),
         duration_text(row.p99),
         with_ratio(three_digits(row.throughput.value()), row.throughput_ratio),
         duration_text(row.cpu),
         ratio_text(row.p50_ratio, "faster", "slower") +
             (row.outputs_differ ? ", but its outputs differ: " + *row.outputs_differ : "")});
    const auto& p = row.distribution;
    times.push_back({row.name,
                     row.p50_ratio,
                     {{p[5], p[95], 2}, {p[25], p[75], 14, true}, {p[50], p[50], 20}}});
  }
  const std::string label = strf("case {}", index + 1);
  sheet.add(label, benchmark.cases[index].label);
  sheet.add_html(
      label,
      plot("Time of a run: the median, the quartiles, and the 5th to the 95th percentile", times));
  sheet.add_table(label, table);
}

std::string details_html(const BenchRow& row) {
  std::string text;
  const std::string whole = row.error ? row.error->what() : row.report.value().to_json();
  for (const auto line : split(whole, '\n')) text += escaped(line) + "\n";
  return strf("<details><summary>{}</summary><pre>{}</pre></details>", escaped(row.name), text);
}

}  // namespace

std::string view(const Benchmark& benchmark, Sheet sheet) {
  sheet.add("model", utf8(benchmark.model));
  add_made_up(sheet, benchmark.cases);
  add_start(sheet, benchmark);
  for (std::size_t index = 0; index < benchmark.cases.size(); ++index)
    add_case(sheet, benchmark, index);
  for (const BenchRow& row : benchmark.rows) {
    if (!row.error || row.case_index != 0) continue;
    sheet.add("failed", strf("{}: {}", row.name, row.error->message()), Sheet::Tone::bad);
    for (const auto& cause : row.error->causes()) sheet.add("failed", "  cause: " + cause);
  }
  for (const BenchRow& row : benchmark.rows) {
    if (row.case_index == 0) sheet.add_html("reports", details_html(row));
  }
  return sheet.text();
}

}  // namespace tools

std::string Benchmark::to_html() const {
  const Report& baseline = rows.at(0).report.value();
  auto page = tools::Sheet::page("whereon bench: " + utf8(model));
  page.add("whereon", strf("{} on {} {}, {}; {} {}", version(), baseline.os, baseline.arch,
                           baseline.providers.back().device.name.value_or("an unknown device"),
                           baseline.backend, baseline.runtime.value().version_string));
  page.add("method",
           "The rows were timed in turn, in separate processes. The A/A control repeats the "
           "baseline to show the noise. Green is better than the baseline and orange is worse. "
           "Grey, or a figure without a ratio, means no difference.");
  return tools::view(*this, std::move(page));
}

}  // namespace whereon

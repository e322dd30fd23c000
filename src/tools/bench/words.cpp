#include "tools/bench/words.hpp"

#include "core/text.hpp"
#include "registry/backends.hpp"
#include "tools/words/summary.hpp"

namespace whereon::tools {
namespace {

std::string three_digits(double value) {
  return strf("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

std::string with_ratio(const std::string& figure, const std::optional<Ratio>& ratio) {
  if (!ratio || ratio->verdict == Verdict::no_difference) return figure;
  return strf("{} ({:.2f}×)", figure, ratio->median);
}

std::string size_text(std::optional<double> bytes) {
  return bytes ? human_size(static_cast<std::uint64_t>(*bytes)) : "-";
}

}  // namespace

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

std::optional<std::string> made_up_text(const std::vector<Case>& cases) {
  std::vector<std::string> names;
  for (const Case& each : cases) {
    for (const auto& name : each.made_up) {
      if (!contains(names, name)) names.push_back(name);
    }
  }
  if (names.empty()) return std::nullopt;
  return strf("random: {}; real inputs may behave differently", join(names));
}

Table speed_table(const Benchmark& benchmark, std::size_t case_index) {
  Table table{
      {"", "first run", "p50", "p90", "p99", "runs/s", "CPU/run", "p50 against the baseline"}};
  for (const BenchRow& row : benchmark.rows) {
    if (row.case_index != case_index || row.error) continue;
    table.push_back(
        {row.name, duration_text(row.first_run), duration_text(row.p50), duration_text(row.p90),
         duration_text(row.p99),
         with_ratio(three_digits(row.throughput.value()), row.throughput_ratio),
         duration_text(row.cpu),
         ratio_text(row.p50_ratio, "faster", "slower") +
             (row.outputs_differ ? ", but its outputs differ: " + *row.outputs_differ : "")});
  }
  return table;
}

Table start_table(const Benchmark& benchmark) {
  Table table{{"", "load", "peak", "retained", "ran on"}};
  for (const BenchRow& row : benchmark.rows) {
    if (row.case_index != 0 || row.error) continue;
    table.push_back({row.name, with_ratio(duration_text(row.load), row.load_ratio),
                     with_ratio(size_text(row.peak_bytes), row.peak_ratio),
                     with_ratio(size_text(row.retained_bytes), row.retained_ratio),
                     where_text(row.report.value())});
  }
  return table;
}

}  // namespace whereon::tools

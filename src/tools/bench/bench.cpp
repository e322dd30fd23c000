#include <whereon/bench.hpp>

#include <whereon/session.hpp>

#include "core/text.hpp"
#include "tools/bench/comparison.hpp"
#include "tools/verify/check.hpp"

namespace whereon {
namespace tools {
namespace {

// A repetition for each second, since what a process's luck does to its times needs several to
// show.
constexpr int kLeastRepeats = 3;
constexpr int kMostRepeats = 15;

void add_figures(BenchRow& row, const Samples& samples) {
  const Timings& timings = samples.cases[row.case_index];
  row.report = samples.report;
  row.load = median_of(samples.load);
  row.peak_bytes = median_of(samples.peak);
  row.retained_bytes = median_of(samples.retained);
  row.first_run = median_of(timings.first_run);
  row.runs = timings.times.size();
  row.throughput = 1 / median_of(timings.interval).value();
  row.cpu = median_of(timings.cpu);
  for (int percent = 0; percent <= 100; ++percent)
    row.distribution.push_back(quantile(timings.times, percent / 100.0));
  row.p50 = row.distribution[50];
  if (row.runs >= 10) row.p90 = row.distribution[90];
  if (row.runs >= 100) row.p99 = row.distribution[99];
}

void add_ratios(BenchRow& row, const Samples& own, const Samples& baseline,
                const Samples& control) {
  const auto of_process = [&](Series Samples::* series) {
    return compare_costs(own.*series, baseline.*series, control.*series);
  };
  const auto of_case = [&, i = row.case_index](Series Timings::* series) {
    return compare_costs(own.cases[i].*series, baseline.cases[i].*series, control.cases[i].*series);
  };
  row.p50_ratio = of_case(&Timings::latency);
  row.throughput_ratio = inverted(of_case(&Timings::interval).value());
  row.load_ratio = of_process(&Samples::load);
  row.peak_ratio = of_process(&Samples::peak);
  row.retained_ratio = of_process(&Samples::retained);
}

// An output that the control does not reproduce either is random, and says nothing.
std::optional<std::string> difference(const Samples& own, const Samples& baseline,
                                      const Samples& control, std::size_t index) {
  const Settings unfused{.opt_level = "none"};  // the rows may differ in anything
  const Tolerance tolerance{
      std::max(tolerance_for(*own.report, unfused), tolerance_for(*baseline.report, unfused))};
  for (const auto& [name, expected] : baseline.outputs[index]) {
    if (own.outputs[index].find(name) == nullptr) return strf("it has no {}", quote(name));
    OutputCheck again;
    OutputCheck check;
    compare(control.outputs[index][name], expected, tolerance, 1, again);
    compare(own.outputs[index][name], expected, tolerance, 1, check);
    if (check.problem && !again.problem) return strf("in {}, {}", quote(name), *check.problem);
  }
  return std::nullopt;
}

BenchRow make_row(const std::vector<Samples>& results, std::size_t contender,
                  std::size_t case_index) {
  BenchRow row{.case_index = case_index, .is_control = contender + 1 == results.size()};
  try {
    if (results[contender].failure) std::rethrow_exception(results[contender].failure);
  } catch (const Error& error) {
    row.error = error;
    return row;
  }
  add_figures(row, results[contender]);
  if (contender == 0) return row;
  add_ratios(row, results[contender], results.front(), results.back());
  if (!results.back().outputs.empty())
    row.outputs_differ =
        difference(results[contender], results.front(), results.back(), case_index);
  return row;
}

}  // namespace
}  // namespace tools

Benchmark bench(const fs::path& model, const BenchOptions& options) {
  using namespace tools;
  if (!(options.seconds > 0)) throw Error(ErrorCode::config, "seconds must be above 0");
  ModelUnderTest subject(model, options.settings, options.workload, options.supervision);
  const std::size_t rows = options.compare.size() + 2;  // with the baseline and the control
  const Comparison comparison{
      .contenders = subject.contenders_for(options.compare),
      .repeats = static_cast<int>(std::clamp<double>(options.seconds, kLeastRepeats, kMostRepeats)),
      .seconds = options.seconds * static_cast<double>(rows * subject.cases.size()),
      .keeps_outputs = !options.compare.empty()};
  subject.supervisor.doing = "measuring";
  const std::vector<Samples> results = measure(comparison, subject);
  Benchmark benchmark{model, subject.cases};
  for (std::size_t index = 0; index < subject.cases.size(); ++index) {
    for (std::size_t contender = 0; contender < rows; ++contender) {
      BenchRow& row = benchmark.rows.emplace_back(make_row(results, contender, index));
      row.name = row.is_control ? "A/A control" : comparison.contenders[contender].name;
    }
  }
  return benchmark;
}

}  // namespace whereon

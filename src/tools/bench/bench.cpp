#include <whereon/bench.hpp>

#include <whereon/session.hpp>

#include "core/context.hpp"
#include "tools/bench/race.hpp"

namespace whereon {
namespace tools {
namespace {

// A heat for each second, since what a process's luck does to its times needs several to show.
constexpr int kLeastHeats = 3;
constexpr int kMostHeats = 15;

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

BenchRow make_row(const std::vector<Samples>& results, std::size_t entrant,
                  std::size_t case_index) {
  BenchRow row{.case_index = case_index, .is_control = entrant + 1 == results.size()};
  try {
    if (results[entrant].failure) std::rethrow_exception(results[entrant].failure);
  } catch (const Error& error) {
    row.error = error;
    return row;
  }
  add_figures(row, results[entrant]);
  if (entrant != 0) add_ratios(row, results[entrant], results.front(), results.back());
  return row;
}

Json row_json(const BenchRow& row) {
  return {{"name", row.name},
          {"case", row.case_index},
          {"control", row.is_control},
          {"error", row.error ? error_json(*row.error) : Json()},
          {"load", or_null(row.load)},
          {"first_run", or_null(row.first_run)},
          {"runs", row.runs},
          {"p50", or_null(row.p50)},
          {"p90", or_null(row.p90)},
          {"p99", or_null(row.p99)},
          {"throughput", or_null(row.throughput)},
          {"cpu", or_null(row.cpu)},
          {"peak_bytes", or_null(row.peak_bytes)},
          {"retained_bytes", or_null(row.retained_bytes)},
          {"ratios",
           {{"p50", ratio_json(row.p50_ratio)},
            {"throughput", ratio_json(row.throughput_ratio)},
            {"load", ratio_json(row.load_ratio)},
            {"peak_bytes", ratio_json(row.peak_ratio)},
            {"retained_bytes", ratio_json(row.retained_ratio)}}},
          {"report", report_json(row.report)}};
}

}  // namespace
}  // namespace tools

Benchmark bench(const fs::path& model, const BenchOptions& options) {
  using namespace tools;
  if (!(options.seconds > 0)) throw Error(ErrorCode::config, "seconds must be above 0");
  Lab lab(model, options.settings, options.workload, options.supervision);
  Race race{.entrants = {lab.settings},
            .heats = static_cast<int>(std::clamp<double>(options.seconds, kLeastHeats, kMostHeats)),
            .progress = [&](double done) { lab.supervisor.done = done; }};
  std::vector<std::string> names{"baseline"};
  for (const Candidate& candidate : options.compare) {
    within(candidate.name, [&] {
      Settings own = candidate.settings;
      if (own.config) own = overlay(Settings::from_file(*own.config), own);
      own.config.reset();
      race.entrants.push_back(overlay(lab.settings, own));
      try {
        plan(race.entrants.back());
      } catch (const Error& error) {  // what is only unavailable becomes its row's error
        if (error.code() == ErrorCode::config) throw;
      }
    });
    names.push_back(candidate.name);
  }
  names.emplace_back("A/A control");
  race.seconds = options.seconds * static_cast<double>(names.size() * lab.cases.size());

  lab.supervisor.doing = "measuring";
  const std::vector<Samples> results = hold(race, lab);
  Benchmark benchmark{model, lab.cases};
  for (std::size_t index = 0; index < lab.cases.size(); ++index) {
    for (std::size_t entrant = 0; entrant < names.size(); ++entrant)
      benchmark.rows.emplace_back(make_row(results, entrant, index)).name = names[entrant];
  }
  return benchmark;
}

std::string Benchmark::to_json() const {
  Json list = Json::array();
  for (const BenchRow& row : rows) list.push_back(tools::row_json(row));
  return dump(
      {{"schema", 1}, {"model", utf8(model)}, {"cases", tools::cases_json(cases)}, {"rows", list}});
}

}  // namespace whereon

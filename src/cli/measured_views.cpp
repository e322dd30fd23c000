#include <chrono>

#include "cli/terminal.hpp"
#include "cli/views.hpp"
#include "core/text.hpp"
#include "tools/bench/words.hpp"

namespace whereon::cli {
namespace {

using tools::Table;
using Tone = Sheet::Tone;

void add_made_up(Sheet& sheet, const std::vector<Case>& cases) {
  if (const auto note = tools::made_up_text(cases)) sheet.add("inputs", *note, Tone::bad);
}

std::string figure(std::optional<double> value) { return value ? strf("{:.2g}", *value) : "-"; }

std::string age_text(std::int64_t then) {
  using namespace std::chrono;
  const auto age =
      duration_cast<minutes>(system_clock::now().time_since_epoch() - seconds(then)).count();
  if (age < 60) return age < 1 ? "just now" : strf("{} min ago", age);
  return age < 48 * 60 ? strf("{} h ago", age / 60) : strf("{} days ago", age / (24 * 60));
}

}  // namespace

std::string view(const Benchmark& benchmark) {
  Sheet sheet;
  sheet.add("model", utf8(benchmark.model));
  add_made_up(sheet, benchmark.cases);
  sheet.add_table("start", tools::start_table(benchmark));
  for (std::size_t index = 0; index < benchmark.cases.size(); ++index) {
    const std::string label = strf("case {}", index + 1);
    sheet.add(label, benchmark.cases[index].label);
    sheet.add_table(label, tools::speed_table(benchmark, index));
  }
  for (const BenchRow& row : benchmark.rows) {
    if (!row.error || row.case_index != 0) continue;
    sheet.add("failed", strf("{}: {}", row.name, row.error->message()), Tone::bad);
    for (const auto& cause : row.error->causes()) sheet.add("failed", "  cause: " + cause);
  }
  return sheet.text();
}

std::string view(const Verification& verification) {
  Sheet sheet;
  sheet.add("ran on", tools::where_text(verification.report));
  sheet.add("reference", verification.reference ? tools::where_text(*verification.reference)
                                                : "the stored outputs");
  add_made_up(sheet, verification.cases);
  for (std::size_t index = 0; index < verification.cases.size(); ++index) {
    Table table{{"", "absolute", "relative", "cosine", "NaN", "infinity", ""}};
    for (const OutputCheck& check : verification.outputs) {
      if (check.case_index != index) continue;
      table.push_back({check.name, figure(check.absolute_error), figure(check.relative_error),
                       check.cosine ? strf("{:.7f}", *check.cosine) : "-", strf("{}", check.nans),
                       strf("{}", check.infinities),
                       check.problem          ? "fails"
                       : check.is_informative ? "passes"
                                              : "proves nothing"});
    }
    const std::string label = strf("case {}", index + 1);
    sheet.add(label, verification.cases[index].label);
    sheet.add_table(label, table);
  }
  const bool passed = !verification.failure();
  const auto& [relative, absolute] = verification.tolerance;
  sheet.add("result",
            strf("{} in {}, at a tolerance of {:g}{}", passed ? "passes" : "fails",
                 count_of(static_cast<std::size_t>(verification.runs), "run"), relative.value_or(0),
                 absolute > 0 ? strf(" plus {:g}", absolute) : ""),
            passed ? Tone::good : Tone::bad);
  return sheet.text();
}

std::string view(const TuneResult& result) {
  const bool is_memory = result.profile.aim == "memory";
  const auto cost_text = [&](const std::optional<Ratio>& cost) {
    return tools::ratio_text(cost, is_memory ? "smaller" : "faster",
                             is_memory ? "larger" : "slower");
  };
  Sheet sheet;
  add_made_up(sheet, result.cases);
  for (const Case& each : result.cases) sheet.add("cases", each.label);
  Table table;
  std::vector<std::string> kept;
  for (const TuneTrial& trial : result.trials) {
    std::vector<std::string> facts;
    if (trial.outcome == "start") facts.push_back(tools::where_text(trial.report.value()));
    if (trial.cost) facts.push_back(cost_text(trial.cost));
    if (trial.detail) facts.push_back(*trial.detail);
    if (trial.outcome == "kept" || (trial.outcome == "start" && !table.empty()))
      kept.push_back(trial.name);
    const bool is_told_by_cost = trial.outcome == "no_difference" || trial.outcome == "worse";
    table.push_back({trial.name, is_told_by_cost ? "" : replace_all(trial.outcome, "_", " "),
                     join(facts, "; ")});
  }
  sheet.add_table("tried", table);
  sheet.add("result",
            kept.empty() ? strf("no change improves {}", result.profile.aim)
                         : std::string(trim(strf("{}  {}", join(kept), cost_text(result.cost)))),
            Tone::good);
  sheet.add("runs on", tools::where_text(result.report));
  sheet.add("profile", result.profile.file.empty() ? "not stored" : utf8(result.profile.file));
  return sheet.text();
}

std::string view(const CacheEntries& cache, std::string_view verb) {
  Sheet sheet;
  sheet.add("cache", strf("{}  (limit {})", utf8(cache.folder), human_size(cache.limit_bytes)));
  const std::size_t count = cache.entries.size();
  sheet.add(verb, count == 0 ? "nothing"
                             : strf("{} {}, {}", count, count == 1 ? "entry" : "entries",
                                    human_size(cache.size_bytes())));
  Table table;
  for (const CacheEntry& entry : cache.entries) {
    const auto runtime = entry.made_for.find("runtime");
    table.push_back({entry.kind, human_size(entry.size_bytes), age_text(entry.last_used),
                     runtime != entry.made_for.end() ? runtime->second : "",
                     entry.model ? utf8(*entry.model) : entry.digest,
                     entry.damaged ? "damaged" : ""});
  }
  sheet.add_table(verb, table);
  return sheet.text();
}

}  // namespace whereon::cli

#include <chrono>

#include "accuracy/bounds.hpp"
#include "cli/terminal.hpp"
#include "cli/views.hpp"
#include "core/text.hpp"
#include "tools/profile/words.hpp"
#include "tools/tune/words.hpp"

namespace whereon::cli {
namespace {

using tools::Table;
using Tone = Sheet::Tone;

void add_made_up(Sheet& sheet, const std::vector<Case>& cases) {
  if (const auto note = tools::made_up_text(cases)) sheet.add("inputs", *note, Tone::bad);
}

std::string figure(std::optional<double> value) { return value ? strf("{:.2g}", *value) : "-"; }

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

void add_effects(Sheet& sheet, const std::vector<Accuracy>& accuracy) {
  for (const std::string& effect : effects_of(accuracy)) sheet.add("effect", effect);
}

// Figures over all of the cases, where a table for each would be too much.
std::string view_under_bounds(const Verification& verification, Sheet& sheet) {
  for (const Accuracy& each : verification.accuracy) {
    if (!each.cosine) {
      sheet.add("accuracy", strf("{}  {}", each.output, figure_text(each, Metric::cosine)));
      continue;
    }
    std::vector figures{figure_text(each, Metric::cosine), figure_text(each, Metric::error),
                        figure_text(each, Metric::argmax)};
    if (each.pooled_cosine != each.cosine)
      figures.push_back(figure_text(each, Metric::pooled_cosine));
    if (each.neighbours) figures.push_back(figure_text(each, Metric::neighbours));
    sheet.add("accuracy", strf("{}  {}", each.output, join(figures)));
  }
  add_effects(sheet, verification.accuracy);
  const bool passed = !verification.failure();
  sheet.add("result",
            strf("{} {} on {}", passed ? "meets" : "misses", join(verification.accept),
                 count_of(verification.cases.size(), "case")),
            passed ? Tone::good : Tone::bad);
  return sheet.text();
}

std::string age_text(std::int64_t then) {
  using namespace std::chrono;
  const auto age =
      duration_cast<minutes>(system_clock::now().time_since_epoch() - seconds(then)).count();
  if (age < 60) return age < 1 ? "just now" : strf("{} min ago", age);
  return age < 48 * 60 ? strf("{} h ago", age / 60) : strf("{} days ago", age / (24 * 60));
}

// Both matter to whoever compares two runtimes, and one to whoever saves the outputs.
void add_fingerprints(Sheet& sheet, const Verification& verification) {
  const auto row = [](const Report& report) {
    return std::vector{report.model.value().fingerprint,
                       tools::runtime_text(report.backend, report.runtime.value())};
  };
  const auto& reference = verification.reference;
  if (reference && reference->runtime->library != verification.report.runtime->library) {
    sheet.add_table("numbers", {row(verification.report), row(*reference)});
  } else if (verification.saved) {
    sheet.add_table("numbers", {row(verification.report)});
  }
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

std::string view(const TimeProfile& profile) {
  constexpr std::size_t kOperators = 12;
  constexpr std::size_t kNodes = 8;
  Sheet sheet;
  Table places;
  for (const TimeBreakdown& row : profile.rows)
    places.push_back({row.name, tools::where_text(row.timeline.report)});
  sheet.add_table("ran on", places);
  add_made_up(sheet, profile.cases);
  for (const Case& each : profile.cases) sheet.add("cases", each.label);
  sheet.add_table("time", tools::overview_table(profile));
  sheet.add_table("operators", tools::operators_table(profile, kOperators));
  for (const TimeBreakdown& row : profile.rows) {
    if (profile.rows.size() > 1) sheet.add("nodes", row.name);
    sheet.add_table("nodes", tools::nodes_table(row, kNodes));
  }
  return sheet.text();
}

std::string view(const Verification& verification) {
  Sheet sheet;
  sheet.add("ran on", tools::where_text(verification.report));
  sheet.add("reference", verification.reference ? tools::where_text(*verification.reference)
                                                : "the stored outputs");
  add_fingerprints(sheet, verification);
  add_made_up(sheet, verification.cases);
  if (verification.saved) sheet.add("saved", tools::short_path(*verification.saved));
  if (!verification.accept.empty()) return view_under_bounds(verification, sheet);
  for (std::size_t index = 0; index < verification.cases.size(); ++index) {
    Table table{{"", "absolute", "relative", "cosine", "NaN", "infinity", ""}};
    for (const OutputCheck& check : verification.outputs) {
      if (check.case_index != index) continue;
      table.push_back({check.name, figure(check.absolute_error), figure(check.relative_error),
                       check.cosine ? strf("{:.7f}", *check.cosine) : "-", strf("{}", check.nans),
                       strf("{}", check.infinities),
                       mentions(check.problem.value_or(""), "cannot be compared")
                           ? "cannot be compared"
                       : check.problem        ? "fails"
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
  Sheet sheet;
  const bool has_bounds = result.is_lossy();
  add_made_up(sheet, result.cases);
  if (has_bounds) {
    sheet.add("cases", strf("{} that calibration did not see", result.cases.size()));
  } else {
    for (const Case& each : result.cases) sheet.add("cases", each.label);
  }
  sheet.add_table("tried", tools::trials_table(result));
  sheet.add("result", tools::outcome_text(result), result.unfinished ? Tone::bad : Tone::good);
  for (const TuneTrial& trial : result.trials) {
    if (trial.outcome != "kept") continue;
    add_effects(sheet, trial.accuracy);
    add_left(sheet, trial.left,
             trial.report.value().settings.precision == "bf16" ? "bf16" : "fp32");
  }
  sheet.add("runs on", tools::where_text(result.report));
  sheet.add(has_bounds ? "stored" : "profile",
            result.profile.file.empty() ? "not stored" : utf8(result.profile.file));
  if (has_bounds && result.cost && !result.failure)
    sheet.add("next", "run the model with --precision tuned");
  for (const Diagnostic& note : result.diagnostics) {
    if (note.level == Level::info) sheet.add("next", note.message);
  }
  return sheet.text();
}

std::string view(const TunedRecording& recording) {
  std::vector<std::string> parts;
  for (const TuneResult& result : recording.models) {
    Sheet sheet;
    sheet.add("model", tools::short_path(result.model));
    if (result.share)
      sheet.add("takes", strf("about {:.0f}% of the models' time", *result.share * 100));
    parts.push_back(sheet.text() + view(result));
  }
  for (const auto& [model, error] : recording.skipped) {
    Sheet sheet;
    sheet.add("model", tools::short_path(model));
    sheet.add("skipped", error.message(), Tone::bad);
    for (const auto& cause : error.causes()) sheet.add("skipped", "  cause: " + cause);
    parts.push_back(sheet.text());
  }
  return join(parts, "\n");
}

std::string view(const Derivation& derivation) {
  Sheet sheet;
  sheet.add("wrote",
            strf("{}  {} in {}", utf8(derivation.file), count_of(derivation.converted, "node"),
                 derivation.precision),
            Tone::good);
  add_left(sheet, derivation.left, "fp32");
  sheet.add(
      "accuracy",
      strf("{} on {} that calibration {}", accuracy_text(derivation.accuracy, derivation.accept),
           count_of(derivation.cases, "case"), derivation.accept.empty() ? "saw" : "did not see"));
  add_effects(sheet, derivation.accuracy);
  return sheet.text();
}

std::string view(const CacheEntries& cache, std::string_view verb) {
  Sheet sheet;
  if (cache.limit_bytes == 0) {
    sheet.add("tuned", utf8(cache.folder));
  } else {
    sheet.add("cache", strf("{}  (limit {})", utf8(cache.folder), human_size(cache.limit_bytes)));
  }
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

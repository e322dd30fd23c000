#include <chrono>

#include "accuracy/bounds.hpp"
#include "cli/terminal.hpp"
#include "cli/views.hpp"
#include "core/text.hpp"

namespace whereon::cli {
namespace {

using tools::Table;
using Tone = Sheet::Tone;

std::string figure(std::optional<double> value) { return value ? strf("{:.2g}", *value) : "-"; }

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

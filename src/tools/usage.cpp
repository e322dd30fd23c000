#include "tools/usage.hpp"

#include "batching/proof.hpp"
#include "batching/rows.hpp"
#include "core/json.hpp"
#include "recording/recording.hpp"
#include "registry/backends.hpp"
#include "tools/words/results.hpp"
#include "tuned/store.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kMostSteps = 3;
constexpr std::size_t kMostModels = 10;
// A step is named only if it may save this share of the time, and enough to notice.
constexpr double kLeastSaving = 0.1;
constexpr double kLeastSeconds = 0.1;
// The other backends pay for each new length of a row.
constexpr double kLeastPadding = 0.3;
constexpr double kLeastPaddingElsewhere = 0.5;
constexpr const char* kUsualBound = "--accept cosine=0.998";

std::string percent(double share) { return strf("{:.0f}%", 100 * share); }

std::string padding_text(const std::optional<double>& share) {
  return share ? percent(*share) + " padding" : "";
}

std::optional<double> padding_in(std::uint64_t real, std::uint64_t padding) {
  if (real + padding == 0) return std::nullopt;
  return static_cast<double>(padding) / static_cast<double>(real + padding);
}

bool can_be_trimmed(const batching::Proof& proof) { return proof.layout && proof.layout->mask; }

// What one model has done under a launcher.
struct Use {
  const status::Snapshot::Model* counts;
  /// Its last one.
  std::optional<Report> report;

  double seconds() const { return counts->stats.latency.seconds; }
  std::string name() const { return utf8(to_path(counts->name).filename()); }
  std::optional<double> padding() const {
    const auto tokens = counts->stats.tokens.value_or(Stats::Tokens());
    return padding_in(tokens.real, tokens.padding);
  }
  // Asks the model's file. Empty for a model in memory, or one that has gone.
  template <class Ask>
  std::optional<bool> ask_file(const Ask& ask) const try {
    return report->model->path ? std::optional<bool>(ask(model::ModelFile(*report->model->path)))
                               : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
};

// Of the models that have run, those that took the most time first.
std::vector<Use> uses_in(const status::Snapshot& now) {
  std::vector<Use> uses;
  for (const status::Snapshot::Model& model : now.models) {
    if (model.stats.runs == 0) continue;
    const std::string& report = now.outcomes[model.last_outcome].report;
    uses.push_back(
        {&model, report.empty() ? std::nullopt : std::optional(Report::from_json(report))});
  }
  std::ranges::stable_sort(uses, std::greater(), &Use::seconds);
  return uses;
}

struct NextStep {
  std::string why;
  std::string command;
  /// At most, by a rough guess. It only puts the steps in order.
  double saves;
};

std::optional<NextStep> step_for_padding(const Use& use, const CommandLine& command) {
  const double padding = use.padding().value_or(0);
  const Entries& influences = use.report->model->influences;
  const double least =
      backends::is_default(use.report->backend) ? kLeastPadding : kLeastPaddingElsewhere;
  if (padding < least || command.settings.batching == "trim" ||
      (influences.contains("batching") && influences.at("batching") == "trim") ||
      use.ask_file([](const auto& file) { return can_be_trimmed(batching::prove(file)); }) == false)
    return std::nullopt;
  return NextStep{strf("{} of the tokens were padding in {}", percent(padding), use.name()),
                  command.with("--batching trim"), padding * use.seconds()};
}

std::optional<NextStep> step_for_precision(const Use& use, const CommandLine& command) {
  constexpr std::uint64_t kSmallestToTune = 4'000'000;
  const ModelReport& model = use.report->model.value();
  const Settings& settings = command.settings;
  if (settings.precision || model.precision != "fp32" || model.size_bytes < kSmallestToTune ||
      model.numerics.value_or(Numerics()).quantization || use.report->active().front() != "cpu")
    return std::nullopt;
  const double saves = use.seconds() * 0.5 * (1 - use.padding().value_or(0) / 2);
  // Empty if it was never tuned.
  const auto has_form = use.ask_file([&](const model::ModelFile& file) {
    const auto record = tuned::find(tuned::key_of_form(file, Host::current()), settings);
    return record ? std::optional(record->form.has_value()) : std::nullopt;
  });
  if (has_form == false) return std::nullopt;
  if (has_form == true) {
    return NextStep{strf("{} has a tuned form that was not used", use.name()),
                    command.with("--precision tuned"), saves};
  }
  const std::string why = strf("{} ran in fp32, and int8 or bf16 may be faster", use.name());
  if (!settings.record)
    return NextStep{why + "; record its inputs for tune", command.with("--record calls"), saves};
  return NextStep{
      why, strf("whereon tune {} {}", shell_words({utf8(*settings.record)}), kUsualBound), saves};
}

std::optional<NextStep> step_for_loading(const Use& use, const CommandLine& command) {
  const CacheReport& cache = use.report->model->cache;
  if (cache.status != "miss" || cache.entry) return std::nullopt;
  return NextStep{strf("{} took {} to load, and is not in the cache", use.name(),
                       duration_text(use.counts->load_seconds)),
                  command.with("--cache write"), use.counts->load_seconds / 2};
}

std::optional<NextStep> step_for_device(const Use& use, const CommandLine& /*command*/) {
  if (use.report->active().front() != "cpu") return std::nullopt;
  const auto detected = Host::current().detected;
  for (const ProviderReport& each : use.report->providers) {
    if (!each.failure || each.failure->reason == Reason::no_nodes || !contains(detected, each.name))
      continue;
    return NextStep{
        strf("this machine has hardware for {}, but {} ran on the CPU", each.name, use.name()),
        "whereon doctor --device " + each.name, use.seconds()};
  }
  return std::nullopt;
}

std::vector<NextStep> next_steps(const std::vector<Use>& uses, double seconds,
                                 const CommandLine& command) {
  const double enough = std::max(kLeastSeconds, kLeastSaving * seconds);
  std::vector<NextStep> steps;
  for (const Use& use : uses) {
    if (!use.report || use.seconds() + use.counts->load_seconds < enough / 4) continue;
    for (const auto find :
         {step_for_device, step_for_padding, step_for_precision, step_for_loading}) {
      const auto step = find(use, command);
      if (!step) continue;
      const auto same = std::ranges::find(steps, step->command, &NextStep::command);
      same != steps.end() ? void(same->saves += step->saves) : steps.push_back(*step);
    }
  }
  std::erase_if(steps, [&](const NextStep& step) { return step.saves < enough; });
  std::ranges::stable_sort(steps, std::greater(), &NextStep::saves);
  steps.resize(std::min(steps.size(), kMostSteps));
  return steps;
}

void add_steps(Sheet& sheet, const std::vector<NextStep>& steps) {
  for (const NextStep& step : steps) {
    sheet.add("next", step.why + ":");
    sheet.add("next", "  " + step.command);
  }
}

void add_recording(Sheet& sheet, const fs::path& folder) try {
  const auto models = recording::models_in(folder);
  std::size_t cases = 0;
  for (const auto& model : models) cases += recording::case_files(model.folder).size();
  sheet.add("recorded", strf("{} of {}, in {}", count_of(cases, "run"),
                             count_of(models.size(), "model"), utf8(folder)));
} catch (const Error& error) {
  sheet.add("recorded", error.message());
}

}  // namespace

std::string CommandLine::with(std::string_view flags) const {
  return strf("{} {} {}", launcher, flags, program);
}

std::string shell_words(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || mentions("%+,-./:=@_", std::string(1, static_cast<char>(c)));
  };
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      quoted.push_back(word);
    } else if (printable(word) == word) {
      quoted.push_back(strf("'{}'", replace_all(word, "'", R"('\'')")));
    } else {  // such as a script of several lines
      quoted.push_back(
          strf("$'{}'", printable(replace_all(replace_all(word, "\\", "\\\\"), "'", "\\'"))));
    }
  }
  return join(quoted, " ");
}

std::string program_words(const std::vector<std::string>& words) {
  const auto may_be_secret = [](const std::string& word) {
    if (mentions(word, "://") && mentions(word, "@")) return true;
    if (!word.starts_with('-') && !mentions(word, "=")) return false;
    const std::string name = replace_all(replace_all(lower(word), "tokenizer", ""), "tokens", "");
    return std::ranges::any_of(Names{"auth", "credential", "key", "pass", "secret", "token"},
                               [&](std::string_view sign) { return mentions(name, sign); });
  };
  return std::ranges::any_of(words, may_be_secret) ? "PROGRAM" : shell_words(words);
}

std::string usage_text(const status::Snapshot& now, double seconds,
                       const std::optional<CommandLine>& command) {
  const std::vector<Use> uses = uses_in(now);
  double loading = 0;
  for (const status::Snapshot::Model& model : now.models) loading += model.load_seconds;
  Table rows;
  const auto add_row = [&](std::string name, std::string runs, double taken) -> auto& {
    return rows.emplace_back(std::vector{std::move(name), std::move(runs), duration_text(taken),
                                         percent(taken / seconds)});
  };
  for (const Use& use : std::span(uses).first(std::min(uses.size(), kMostModels))) {
    // Models from one hub all have the same file name.
    const bool is_alone = std::ranges::count(uses, use.name(), &Use::name) == 1;
    append(add_row(use.counts->name.empty() ? "(others)"
                   : is_alone               ? use.name()
                                            : use.counts->name,
                   count_of(use.counts->stats.runs, "run"), use.seconds()),
           {use.counts->shapes, padding_text(use.padding())});
  }
  if (uses.size() > kMostModels) rows.push_back({strf("and {} more", uses.size() - kMostModels)});
  add_row("loading the models", "", loading);
  if (now.busy_seconds && *now.busy_seconds + loading <= seconds)
    add_row("outside the models", "", seconds - *now.busy_seconds - loading);

  Sheet sheet(/*may_colour=*/false);
  if (!uses.empty()) sheet.add_table("time", rows);
  if (command && command->settings.record) add_recording(sheet, *command->settings.record);
  return sheet.text() + steps_text(now, seconds, command);
}

std::string steps_text(const status::Snapshot& now, double seconds,
                       const std::optional<CommandLine>& command) {
  Sheet sheet(/*may_colour=*/false);
  if (command) add_steps(sheet, next_steps(uses_in(now), seconds, *command));
  return sheet.text();
}

std::optional<RecordedUsage> inspect_recording(const fs::path& recording) {
  RecordedUsage usage{recording, {}};
  for (const recording::Recorded& each : recording::models_in(recording)) {
    const model::ModelFile file(each.model());
    const batching::Proof proof = batching::prove(file);
    const auto mask = batching::find_mask(file, proof);
    auto& model = usage.models.emplace_back(
        RecordedUsage::Model{.name = utf8(each.original.value_or(each.copy.filename())),
                             .digest = each.digest,
                             .can_be_trimmed = can_be_trimmed(proof)});
    if (recording::case_files(each.folder).empty()) continue;
    Stats::Tokens tokens;
    for (const recording::RecordedCase& run : each.cases()) {
      ++model.cases;
      for (const auto& [name, tensor] : run.inputs) {
        if (!contains(model.shapes[name], tensor.shape()))
          model.shapes[name].push_back(tensor.shape());
      }
      if (!mask) continue;
      const auto [real, padding] = batching::count_tokens(*mask, run.inputs);
      tokens = {tokens.real + real, tokens.padding + padding};
    }
    for (auto& [name, shapes] : model.shapes) std::ranges::sort(shapes);
    model.padding = padding_in(tokens.real, tokens.padding);
  }
  return usage.models.empty() ? std::nullopt : std::optional(usage);
}

WHEREON_JSON_FIELDS(RecordedUsage::Model, name, digest, cases, shapes, padding)

std::string RecordedUsage::to_json() const {
  return dump({{"schema", 1}, {"recording", recording}, {"models", models}});
}

std::string RecordedUsage::to_text() const {
  Sheet sheet;
  std::vector<NextStep> steps;
  for (const Model& model : models) {
    sheet.add("model", model.name);
    sheet.add("cases", trim(strf("{}  {}", model.cases, padding_text(model.padding))));
    for (const auto& [name, shapes] : model.shapes) {
      status::Sizes sizes;
      for (const Shape& shape : shapes) sizes.add(name, shape);
      sheet.add("shapes", sizes.text());
    }
    if (steps.empty() && model.can_be_trimmed && model.padding >= kLeastPadding) {
      steps.push_back({strf("{} of the tokens were padding", percent(*model.padding)),
                       "whereon exec --batching trim -- PROGRAM", 0});
    }
  }
  add_steps(sheet, steps);
  return sheet.text();
}

}  // namespace whereon::tools

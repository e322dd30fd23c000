#include "tools/tune/accept_command.hpp"

#include <set>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "os/output.hpp"
#include "os/system.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kLargestCommandOutput = 200'000'000;
// Keeps what the command prints apart from what `exec` adds.
constexpr const char* kQuietShell = R"(exec /bin/sh -c "$1" </dev/null >"$2" 2>&1)";

// One run of the command.
struct Hearing {
  /// How it ended, unless that was with 0.
  std::optional<std::string> failure{};
  /// The digests of the models that it opened in any form, and of those that ran a tuned one.
  std::set<std::string> opened{};
  std::set<std::string> tuned{};
  /// Why a model did not run its form.
  std::map<std::string, std::string> hindrances{};

  std::optional<std::string> objection_to(const Search& search) const {
    if (failure) return "the command " + *failure;
    if (!search.has_form() || tuned.contains(search.digest())) return std::nullopt;
    if (hindrances.contains(search.digest()))
      return "in the command, " + hindrances.at(search.digest());
    return opened.contains(search.digest()) ? "the command did not run this form"
                                            : "the command does not open this model";
  }
};

std::string contents_or(const fs::path& file, const std::string& otherwise) try {
  return read_file(file, kLargestCommandOutput, ErrorCode::output);
} catch (const Error&) {
  return otherwise;
}

void note_sessions(const fs::path& reports, Hearing& hearing) {
  const Json sessions = Json::parse(contents_or(reports, "[]"), nullptr, false);
  for (const Json& each : sessions.is_array() ? sessions : Json::array()) {
    const Report report = Report::from_json(dump(each));
    if (!report.model) continue;
    const auto& form = report.model->tuned;
    const std::string digest = form ? form->original_digest : report.model->digest;
    hearing.opened.insert(digest);
    if (form) hearing.tuned.insert(digest);
    for (const Diagnostic& note : report.diagnostics) {
      if (note.code == "tuned_unusable") hearing.hindrances[digest] = note.message;
    }
  }
}

class Court {
 public:
  Court(const std::vector<Search*>& searches, const TuneOptions& options)
      : searches_(searches), options_(options), supervisor_(options.supervision) {
    supervisor_.done = 1;
  }

  // All the fastest forms at once, or else model by model, each with those that have passed before.
  void sit() {
    if (std::ranges::none_of(searches_, &Search::has_form)) return;
    std::vector<Pick> picks(searches_.size(), Pick::best);
    const Hearing& first = hear(picks);
    if (!opens_a_model(first) && !is_fit(first.failure ? hear_as_named() : first)) return;
    if (std::ranges::any_of(searches_,
                            [&](Search* each) { return first.objection_to(*each).has_value(); })) {
      std::ranges::fill(picks, Pick::as_named);
      for (std::size_t i = 0; i < picks.size(); ++i) {
        picks[i] = Pick::best;
        step_down(*searches_[i], picks);
      }
    }
    if (std::ranges::none_of(searches_, &Search::has_form)) {
      is_fit(hear_as_named());
      return;
    }
    std::ranges::fill(picks, Pick::second_choice);
    for (Search* search : searches_) {
      const auto why = hear(picks).objection_to(*search);
      if (!why) continue;
      for (Search* each : searches_) each->reject(Pick::second_choice, *why);
      return;
    }
  }

 private:
  void step_down(Search& search, const std::vector<Pick>& picks) {
    while (search.has_form()) {
      const Hearing& hearing = hear(picks);
      const auto why = hearing.objection_to(search);
      if (!why) return;
      search.reject(
          Pick::best, *why,
          /*with_the_rest=*/!hearing.failure && !hearing.opened.contains(search.digest()));
    }
  }

  bool opens_a_model(const Hearing& hearing) const {
    return std::ranges::any_of(
        searches_, [&](const Search* each) { return hearing.opened.contains(each->digest()); });
  }

  // A command that tells nothing about any form must not cost the user an earlier result.
  bool is_fit(const Hearing& hearing) {
    if (!hearing.failure && opens_a_model(hearing)) return true;
    const std::string why = hearing.failure
                                ? "even with no form in force, the command " + *hearing.failure
                                : "the command opened none of the models that were tuned";
    for (Search* search : searches_) {
      search->leave_unfinished(
          ErrorCode::config, why,
          {"give a command that runs the models, and exits with 0 if their results are good",
           "to see what it opens, run it with whereon exec"});
      search->reject(Pick::best, "the command could not judge it", /*with_the_rest=*/true);
    }
    return false;
  }

  const Hearing& hear_as_named() { return hear(std::vector(searches_.size(), Pick::as_named)); }

  const Hearing& hear(const std::vector<Pick>& picks) {
    std::vector<std::string> forms;
    for (std::size_t i = 0; i < picks.size(); ++i) forms.push_back(searches_[i]->name_of(picks[i]));
    if (heard_.contains(forms)) return heard_.at(forms);
    supervisor_.doing = "running the accept command on " + join(forms, " and ");
    supervisor_.tick();
    const auto scratch = cache::Scratch::temporary();
    for (std::size_t i = 0; i < picks.size(); ++i)
      searches_[i]->store_in(scratch.path() / "tuned", picks[i]);
    return heard_[forms] = run_in(scratch.path());
  }

  // The user's settings hold, but for those that would keep a form out, or leave traces of it.
  Settings settings_in(const fs::path& folder) const {
    Settings settings = layered_settings(options_.settings);
    settings.config.reset();
    settings.record.reset();
    expect_nothing(settings);
    settings.cache_dir = folder / "cache";
    for (fs::path* path : settings.paths()) *path = fs::absolute(*path);
    return settings;
  }

  Hearing run_in(const fs::path& folder) const {
    os::write_file(folder / "settings.json", settings_in(folder).to_json());
    Entries environment = os::env_starting_with("");
    std::erase_if(environment, [](const auto& each) { return each.first.starts_with("WHEREON_"); });
    // Under `lenient`, the command may open other models too, which have no form.
    os::Child child(supervisor_.supervision.command.value(),
                    {"exec", "--config", utf8(folder / "settings.json"), "--precision", "tuned",
                     "--tuned-dir", utf8(folder / "tuned"), "--fallback", "lenient", "--report",
                     utf8(folder / "report.json"), "--", "/bin/sh", "-c", kQuietShell, "sh",
                     options_.accept_command.value(), utf8(folder / "printed")},
                    environment);
    while (child.exchange(kTickSeconds)) supervisor_.tick();
    supervisor_.tick();

    Hearing hearing;
    note_sessions(folder / "report.json", hearing);
    if (!child.crash() && child.exit_status() == 0) return hearing;
    hearing.failure = child.crash() ? strf("crashed ({})", *child.crash())
                                    : strf("exited with {}", child.exit_status());
    const std::string printed = contents_or(folder / "printed", child.printed());
    if (const auto last = split(trim(printed), '\n').back(); !last.empty())
      *hearing.failure += ": " + quote(last);
    return hearing;
  }

  const std::vector<Search*>& searches_;
  const TuneOptions& options_;
  Supervisor supervisor_;
  std::map<std::vector<std::string>, Hearing> heard_;
};

}  // namespace

void check_accept_command(const TuneOptions& options) {
  if (!options.accept_command) return;
  if (trim(*options.accept_command).empty())
    throw Error(ErrorCode::config, strf("{} is empty", spelled("accept_command")));
  if (os::name() == "linux") return;
  throw Error(
      ErrorCode::unavailable,
      strf("{} needs whereon exec, which works only on Linux", spelled("accept_command")), {},
      {strf("tune with {}, and then run your evaluation with precision=tuned", spelled("accept"))});
}

void put_to_accept_command(const std::vector<Search*>& searches, const TuneOptions& options) {
  Court(searches, options).sit();
}

}  // namespace whereon::tools

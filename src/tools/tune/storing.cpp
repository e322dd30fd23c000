// What a search leaves behind, and when it must leave an earlier result alone.
#include "tools/tune/search.hpp"

#include "core/caller.hpp"
#include "core/text.hpp"

namespace whereon::tools {

void Search::leave_unfinished(ErrorCode code, std::string why, std::vector<std::string> hints) {
  if (!result_.unfinished)
    result_.unfinished.emplace(code, "the search did not finish", std::vector{std::move(why)},
                               std::move(hints));
}

bool Search::has_finished(const std::vector<Tuned>& earlier) {
  const bool limit_was_cut = options_.budget / 3 < options_.supervision.time_limit;
  if (is_out_of_time_)
    leave_unfinished(ErrorCode::inference, "the budget ran out before all trials ran",
                     {"raise " + spelled("budget")});
  for (const TuneTrial& trial : result_.trials) {
    if (trial.outcome == "timed_out" && (limit_was_cut || exam_)) {
      leave_unfinished(ErrorCode::inference, strf("{} ran out of time", trial.name),
                       {"raise " + spelled(limit_was_cut ? "budget" : "time_limit")});
    }
    // It may well be the best still, as when only its backend is missing today.
    const bool won_before = std::ranges::any_of(earlier, [&](const Tuned& record) {
      return record.form && record.form->form.starts_with(trial.name);
    });
    if (won_before && contains(Names{"unavailable", "failed", "crashed"}, trial.outcome)) {
      leave_unfinished(
          ErrorCode::unavailable,
          strf("{} won before, but could not be tried: {}", trial.name, trial.detail.value_or("")),
          {"mend that, and tune again"});
    }
  }
  return !result_.unfinished;
}

void Search::withhold(bool spares_earlier) {
  const Error& why = result_.unfinished.value();
  std::vector<std::string> hints = why.hints();
  if (spares_earlier)
    hints.push_back(
        strf("or first remove the earlier result, with whereon cache clear --tuned {} and from any "
             "export",
             utf8(subject_.model)));
  result_.failure.emplace(
      why.code(),
      why.message() + (spares_earlier ? ", so the earlier result stays" : ", so nothing is stored"),
      why.causes(), hints);
}

cache::Key Search::key() const {
  if (exam_) return tuned::key_of_form(subject_.file.value(), space_.host);
  return tuned::key_of_settings(subject_.file.value(), space_.half, space_.pinned, offered_.backend,
                                offered_.runtime.value(), space_.host);
}

Settings Search::exported() const {
  return {.cache = "off", .tuned_dir = exam_ ? options_.export_dir : std::nullopt};
}

std::vector<Tuned> Search::earlier_results(const Settings& use) const {
  std::vector<Tuned> earlier;
  for (const Settings& place : {use, exported()}) {
    try {
      if (const auto found = tuned::find(key(), place)) earlier.push_back(*found);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged one is worth nothing
    }
  }
  return earlier;
}

// It holds only what the search has added to the given settings.
tuned::Record Search::record_of(const Entrant& entrant) const {
  const TuneTrial& trial = result_.trials[entrant.trial];
  const Report& report = trial.report.value();
  tuned::Record found{{.aim = space_.aim,
                       .settings = entrant.change,
                       .measured_on = report.accelerator_registered(),
                       .cpus = tuned::cpus_text(space_.pinned, space_.host),
                       .model = entrant.model}};
  if (!exam_) return found;
  found.form = {.form = trial.name,
                .original_digest = digest(),
                .accept = result_.accept,
                .cases = subject_.cases.size(),
                .accuracy = trial.accuracy,
                .runtime = tuned::runtime_text(report),
                .cpu = space_.host.cpus.name};
  if (entrant.name.empty()) return found;
  found.settings.backend = report.backend;
  if (entrant.model &&
      found.weights.emplace(entrant.model->path.value()).digest() != report.model.value().digest)
    throw model::ModelChanged(found.weights->label());
  return found;
}

void Search::store_in(const fs::path& tuned_dir, Pick pick) const {
  tuned::store(record_of(entrant_for(pick)), key(), {.tuned_dir = tuned_dir});
}

// A finished search stores even that nothing won, since an earlier form may be for looser bounds.
void Search::store() {
  Settings use = overlay(space_.pinned, exam_ ? Settings{.precision = "tuned"} : best_.change);
  result_.profile = {space_.aim, use};
  // Layering may have set this, which an exported file must not inherit.
  result_.profile.settings.ignore_environment = options_.settings.ignore_environment;
  subject_.supervisor.doing = "storing the result";
  subject_.supervisor.tick();
  subject_.expect_unchanged();
  const cache::Key its_key = key();
  const std::optional<fs::path> export_dir = exported().tuned_dir;
  const std::vector<Tuned> earlier = earlier_results(use);
  if (!has_finished(earlier) && (!earlier.empty() || (exam_ && best_.name.empty())))
    return withhold(!earlier.empty());
  // It may only have been compiling, so do not store the CPU as the best choice.
  if (result_.trials.front().outcome == "timed_out" && is_out_of_time_)
    return warn("profile_not_stored",
                strf("the device that auto chose did not finish; raise {} and {}",
                     spelled("time_limit"), spelled("budget")));

  const auto accepted = [&](const Entrant& entrant) {
    tuned::Record record = record_of(entrant);
    if (options_.accept_command && has_form()) record.form->command_accepted = true;
    return record;
  };
  tuned::Record found = accepted(best_);
  if (second_) found.second = std::make_shared<tuned::Record>(accepted(*second_));
  if (export_dir) tuned::store(found, its_key, exported());
  try {
    if (use.cache != "off" || tuned::folder_for(its_key, use))
      result_.profile.file = tuned::store(found, its_key, use);
  } catch (const model::ModelChanged&) {
    throw;
  } catch (const Error& error) {  // the result is still worth showing and exporting
    const std::string why = strf("{}: {}", error.message(), words_of(error));
    warn("profile_not_stored", why);
    if (exam_ && !export_dir) {
      leave_unfinished(error.code(), why, error.hints());
      withhold(!earlier.empty());
    }
  }
  if (result_.profile.file.empty()) use.tuned_dir = export_dir;
  expect_nothing(use);
  if (exam_ && !best_.name.empty() && (use.tuned_dir || !result_.profile.file.empty()))
    result_.report = subject_.start(use).report();
}

}  // namespace whereon::tools

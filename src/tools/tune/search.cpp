#include "tools/tune/search.hpp"

#include "core/caller.hpp"
#include "core/text.hpp"

namespace whereon::tools {
namespace {

struct OutOfTime : std::exception {};

// What merely repeats a default leaves the choice to the tuning.
Settings without_autos(Settings settings) {
  for (auto* value : {&settings.device, &settings.precision}) {
    if (lower(value->value_or("")) == "auto") value->reset();
  }
  if (settings.precision == "tuned") settings.precision.reset();
  const auto* policy = settings.policy ? std::get_if<std::string>(&*settings.policy) : nullptr;
  if (policy != nullptr && *policy == "auto") settings.policy.reset();
  return settings;
}

}  // namespace

std::string words_of(const Error& error) {
  return error.causes().empty() ? error.message() : error.causes().front();
}

void note_failure(TuneTrial& trial, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const model::ModelChanged&) {
    throw;
  } catch (const CrashOrHang& lost) {
    trial.outcome = lost.timed_out ? "timed_out" : "crashed";
    trial.detail = words_of(lost);
  } catch (const Error& error) {
    trial.outcome = error.code() == ErrorCode::unavailable ? "unavailable" : "failed";
    trial.detail = words_of(error);
  }
}

Search::Search(const fs::path& model, const TuneOptions& options, std::string aim)
    : options_(options),
      aim_(std::move(aim)),
      subject_(model, options.settings, options.workload, options.supervision),
      pinned_(without_autos(subject_.settings)),
      replay_(subject_) {
  subject_.supervisor.supervision.progress = [this](std::string_view doing, double /*done*/) {
    const double done = watch_.seconds() / options_.budget;
    if (options_.supervision.progress) options_.supervision.progress(doing, std::min(done, 1.0));
    if (done > 1 && may_stop_) throw OutOfTime();
  };
  try {
    scratch_.emplace(fs::temp_directory_path());
  } catch (const std::system_error&) {
    scratch_.reset();  // providers then compile in each repetition
  }
}

Settings Search::isolated(Settings settings) const {
  settings.cache = scratch_ ? "read" : "off";
  settings.cache_dir = scratch_ ? std::optional(scratch_->path()) : std::nullopt;
  settings.fallback = "strict";
  expect_nothing(settings);
  return settings;
}

void Search::warn(const char* code, std::string message) {
  result_.diagnostics.push_back({Level::warning, code, std::move(message)});
}

std::vector<std::string> Search::offers() const {
  const Settings asking = overlay(isolated(pinned_), {.providers = {"cpu"}});
  return ChildSession(subject_.supervisor).info(asking).runtime.value_or(RuntimeReport()).offers;
}

void Search::within_budget(const std::function<void()>& work) {
  if (is_out_of_time_) return;
  // One that hangs must leave time for the others.
  double& time_limit = subject_.supervisor.supervision.time_limit;
  time_limit = std::min(time_limit, options_.budget / 3);
  may_stop_ = true;
  try {
    work();
  } catch (const OutOfTime&) {
    is_out_of_time_ = true;
  } catch (const CrashOrHang& lost) {  // the best so far, under the budget's tighter limit
    if (!lost.timed_out) throw;
    is_out_of_time_ = true;
  }
  may_stop_ = false;
  time_limit = options_.supervision.time_limit;
}

void Search::leave_unfinished(ErrorCode code, std::string why, std::vector<std::string> hints) {
  if (!result_.unfinished)
    result_.unfinished.emplace(code, "the search did not finish", std::vector{std::move(why)},
                               std::move(hints));
}

bool Search::has_finished() {
  const bool limit_was_cut = options_.budget / 3 < options_.supervision.time_limit;
  if (is_out_of_time_)
    leave_unfinished(ErrorCode::inference, "the budget ran out before all trials ran",
                     {"raise " + spelled("budget")});
  for (const TuneTrial& trial : result_.trials) {
    if (trial.outcome == "timed_out" && (limit_was_cut || !result_.accept.empty())) {
      leave_unfinished(ErrorCode::inference, strf("{} ran out of time", trial.name),
                       {"raise " + spelled(limit_was_cut ? "budget" : "time_limit")});
    }
  }
  return !result_.unfinished;
}

void Search::withhold(bool spares_earlier) {
  const Error& why = result_.unfinished.value();
  std::vector<std::string> hints = why.hints();
  if (spares_earlier)
    hints.push_back(
        strf("or first remove the earlier result, with whereon cache clear {} and from any export",
             utf8(subject_.model)));
  result_.failure.emplace(
      why.code(),
      why.message() + (spares_earlier ? ", so the earlier result stays" : ", so nothing is stored"),
      why.causes(), hints);
}

TuneResult Search::finish() {
  if (const auto& why = result_.unfinished) {
    warn(is_out_of_time_ ? "budget_spent" : "search_unfinished",
         strf("{}: {}; {}", why->message(), words_of(*why), join(why->hints(), "; ")));
  }
  result_.model = subject_.model;
  result_.cases = subject_.cases;
  result_.seconds = watch_.seconds();
  return std::move(result_);
}

}  // namespace whereon::tools

#include "session/walk.hpp"

#include <variant>

#include "core/caller.hpp"
#include "session/advice.hpp"
#include "session/expected_outputs.hpp"
#include "session/reporting.hpp"

namespace whereon::session {
namespace {

using backends::Refusal;

const ProviderNodes* share_of(const Placement& placement, std::string_view provider) {
  const auto found = std::ranges::find(placement, provider, &ProviderNodes::provider);
  return found != placement.end() ? &*found : nullptr;
}

// False where the runtime cannot say.
bool took_no_nodes(const Group& group, const std::optional<Placement>& placement) {
  return placement && !group.empty() && std::ranges::none_of(group, [&](const Step& step) {
           return share_of(*placement, step.name) != nullptr;
         });
}

struct FailedAttempt {
  Failure failure;
  /// Where the runtime says whose it is.
  std::optional<std::string> culprit{};
  /// The group works, but leaves nodes to a CPU that is not allowed.
  bool needs_cpu = false;
};

class Walker {
 public:
  Walker(Route route, const variants::Variants& model, TestRun test_run = {})
      : route_(std::move(route)),
        plan_(route_.resolved().plan),
        model_(model),
        test_run_(std::move(test_run)) {}

  Reached walk() && {
    while (const auto group = route_.next()) {
      auto outcome = attempt(*group);
      if (const auto* failed = std::get_if<FailedAttempt>(&outcome)) {
        blame(*group, *failed);
        continue;
      }
      auto& loaded = std::get<std::unique_ptr<LoadedCandidate>>(outcome);
      Report report = make_report(route_, *loaded);
      if (failed_on_the_cpu_)
        return {std::move(route_), std::move(loaded), std::move(report), true};
      try {
        if (route_.resolved().expected)
          report.model->expected_outputs = check_outputs(route_.resolved(), *loaded, report);
      } catch (const Refusal& refusal) {
        if (group->empty())
          throw Error(ErrorCode::inference, "a saved case fails to run", {refusal.what()});
        blame(*group, {{Reason::run_failed, {refusal.what()}}});
        continue;
      }
      return {std::move(route_), std::move(loaded), std::move(report)};
    }
    const auto failed = route_.failures();
    if (route_.last().source == Plan::Source::tuned_settings) {
      throw Error(ErrorCode::unavailable,
                  strf("{} fails: {}", failed.back().name, failed.back().failure->causes.front()));
    }
    // A model that the CPU cannot load either is no accelerator's fault.
    if (route_.any_failed_with(Reason::load_failed)) {
      if (const auto refusal = cpu_refusal(route_.tuning())) throw unloadable(*refusal);
    }
    throw nothing_left(plan_.requested, failed);
  }

  void blame(const Group& group, const FailedAttempt& attempted) {
    if (attempted.needs_cpu) {
      throw Error(
          ErrorCode::unavailable,
          strf("the model needs the CPU, but cpu is not in the providers {}", plan_.requested),
          attempted.failure.causes, attempted.failure.hints);
    }
    if (attempted.culprit) return route_.fail(*attempted.culprit, attempted.failure);
    if (group.size() == 1 || attempted.failure.reason == Reason::no_nodes) {
      for (const Step& step : group) route_.fail(step.name, attempted.failure);
      return;
    }
    // The runtime does not say which of several failed, so each is tried alone.
    for (const Step& step : group) {
      const auto outcome = attempt({step});
      const auto* alone = std::get_if<FailedAttempt>(&outcome);
      if (alone != nullptr && !alone->needs_cpu && alone->failure.reason != Reason::no_nodes) {
        return route_.fail(step.name, alone->failure);
      }
    }
    Failure together = attempted.failure;
    together.causes.insert(together.causes.begin(),
                           strf("it fails when combined with {}", group.front().name));
    route_.fail(group.back().name, together);
  }

 private:
  using Outcome = std::variant<FailedAttempt, std::unique_ptr<LoadedCandidate>>;

  // Tries each variant that the plan has for the group.
  Outcome attempt(const Group& group) {
    Outcome outcome;
    for (const Plan::Candidate* candidate : route_.candidates_for(group)) {
      std::unique_ptr<LoadedCandidate> loaded;
      try {
        loaded = load(*candidate, group);
      } catch (const Refusal& refusal) {
        if (group.empty()) throw unloadable(refusal.what());
        outcome = explain_refusal(group, model_.file_of(*candidate->variant), refusal);
      }
      if (loaded) outcome = test(std::move(loaded));
      if (!std::holds_alternative<FailedAttempt>(outcome)) break;
    }
    return outcome;
  }

  // One thread gives the same numbers, so it is a safe way around a limit on threads.
  std::unique_ptr<LoadedCandidate> load(Plan::Candidate candidate, const Group& group) const {
    try {
      return LoadedCandidate::load(route_, model_, candidate, group);
    } catch (const Refusal& refusal) {
      const auto shortage = shortage_in(refusal.what());
      if (!shortage || shortage->of != Shortage::Of::threads ||
          candidate.tuning.has_fixed_threads())
        throw;
      candidate.warnings.push_back({Level::warning, "thread_limit",
                                    strf("{}, so the model runs on one thread", shortage->what)});
    }
    candidate.tuning.intra_threads = 1;
    candidate.tuning.threads_decided_by = "thread_limit";
    return LoadedCandidate::load(route_, model_, candidate, group);
  }

  Outcome test(std::unique_ptr<LoadedCandidate> loaded) {
    if (auto attempted = judge(loaded->group(), loaded->model().placement))
      return std::move(*attempted);
    try {
      if (test_run_) test_run_(*loaded);
    } catch (const Refusal& refusal) {
      if (!loaded->group().empty()) return FailedAttempt{{Reason::run_failed, {refusal.what()}}};
      if (!route_.rest().empty()) throw;
      failed_on_the_cpu_ = true;
    }
    return loaded;
  }

  // With its CPU fallback off the runtime refuses without naming a node; a load with it on does.
  FailedAttempt explain_refusal(const Group& group, const model::ModelFile& file,
                                const Refusal& refusal) const {
    if (refusal.unregistered) {
      return {{Reason::registration_failed, {refusal.what()}}, refusal.unregistered};
    }
    FailedAttempt failed{{Reason::load_failed, {refusal.what()}}};
    if (plan_.cpu_allowed) return failed;
    try {
      const auto loaded = route_.backend().load({file, group, route_.tuning(), true});
      return judge(group, loaded->placement).value_or(needs_cpu(group, refusal.what()));
    } catch (const Refusal&) {
      return failed;
    }
  }

  std::optional<FailedAttempt> judge(const Group& group,
                                     const std::optional<Placement>& placement) const {
    const ProviderNodes* on_cpu = placement ? share_of(*placement, "cpu") : nullptr;
    if (took_no_nodes(group, placement)) {
      std::string cause = "it took none of the model's nodes";
      if (on_cpu != nullptr && on_cpu->ops) cause += ": " + on_cpu->describe_ops();
      return FailedAttempt{{Reason::no_nodes, {cause}}};
    }
    if (plan_.cpu_allowed || on_cpu == nullptr) return std::nullopt;
    return needs_cpu(group, strf("{} would run on the CPU{}{}", count_of(on_cpu->nodes, "node"),
                                 on_cpu->ops ? ": " : "", on_cpu->describe_ops()));
  }

  static FailedAttempt needs_cpu(const Group& group, std::string cause) {
    return {.failure = {Reason::load_failed,
                        {std::move(cause),
                         "the runtime also keeps arithmetic on shapes on the CPU on purpose, even "
                         "where the accelerator supports it"},
                        {"to let those nodes run on the CPU, use " +
                         spelled("device", group.front().name)}},
            .needs_cpu = true};
  }

  const model::ModelFile& file_for_cpu() const { return model_.file_of(*route_.last().variant); }

  std::optional<std::string> cpu_refusal(const Tuning& tuning) const {
    try {
      route_.backend().load({file_for_cpu(), {}, tuning, true});
      return std::nullopt;
    } catch (const Refusal& refusal) {
      return refusal.what();
    }
  }

  Error unloadable(const std::string& words) const {
    const model::ModelFile& file = file_for_cpu();
    const RuntimeReport runtime = route_.backend().runtime();
    if (const auto shortage = shortage_in(words)) {
      return {ErrorCode::unavailable,
              strf("cannot load {}: {}", file.label(), shortage->what),
              {words},
              {shortage->hint}};
    }
    auto hints = backends::is_default(route_.backend_name())
                     ? hints_for_load(words, file.info(), runtime)
                     : std::vector<std::string>{"ONNX Runtime supports more models: use " +
                                                spelled("backend", "ort")};
    if (const auto level = hints.empty() ? level_that_loads() : std::nullopt)
      hints.push_back("the model loads with " + spelled("opt_level", *level));
    return {ErrorCode::model,
            strf("the runtime ({} {}) cannot load {}", route_.backend_name(),
                 runtime.version_string, file.label()),
            {words},
            hints};
  }

  // The highest level below the one that failed, provided that any works.
  std::optional<std::string> level_that_loads() const {
    std::optional<std::string> best;
    Tuning tuning = route_.tuning();
    for (const char* level : {"none", "basic", "extended"}) {
      tuning.opt_level = level;
      if (route_.tuning().opt_level == level || cpu_refusal(tuning)) break;
      best = level;
    }
    return best;
  }

  Route route_;
  const Plan& plan_;
  const variants::Variants& model_;
  TestRun test_run_;
  bool failed_on_the_cpu_ = false;
};

Error run_failed_on(const std::string& backend, const Refusal& refusal) {
  if (refusal.code == ErrorCode::unavailable) return {refusal.code, refusal.what()};
  return {ErrorCode::inference, strf("a run failed on {}: {}", backend, refusal.what())};
}

Diagnostic warning_on_leaving(const Resolved& resolved, const Plan::Candidate& left,
                              const Error& why) {
  if (left.source == Plan::Source::request) return planner::backend_left(resolved.request, why);
  return planner::record_unusable(left.source,
                                  one_line(why.message() + " " + join(why.causes(), "; ")));
}

// Only the last route can make a session fail: an error on any other leads on to the next.
Reached walk_routes(const Resolved& resolved, Route::Candidates rest,
                    const variants::Variants& model, std::vector<Diagnostic> warnings = {},
                    const TestRun& test_run = {}) {
  for (;;) {
    const auto stretch = Route::first_of(rest);
    const Plan::Candidate& first = stretch.front();
    rest = rest.subspan(stretch.size());
    try {
      return Walker(Route(resolved, stretch, warnings), model, test_run).walk();
    } catch (const model::ModelChanged&) {
      throw;
    } catch (const Error& error) {
      if (const auto& file = model.file_of(first.variant.value());
          first.source == Plan::Source::tuned_form && !file.is_unchanged())
        throw model::ModelChanged(file.label());  // `tune` has just replaced it
      if (error.code() == ErrorCode::mismatch && first.source != Plan::Source::tuned_settings)
        throw;
      if (rest.empty() && (first.tuning.precision || first.source == Plan::Source::tuned_form))
        throw planner::backend_refused(resolved.request, error);
      if (rest.empty()) throw;
      warnings.push_back(warning_on_leaving(resolved, first, error));
    } catch (const Refusal& refusal) {
      warnings.push_back(
          warning_on_leaving(resolved, first, run_failed_on(first.backend, refusal)));
    }
  }
}

}  // namespace

Reached walk(const Resolved& resolved, const variants::Variants& model) {
  return walk_routes(resolved, resolved.plan.candidates, model);
}

Reached walk_on(const Reached& failed, const variants::Variants& model, const Refusal& refusal,
                const TestRun& test_run) {
  Route route = failed.route;
  if (dynamic_cast<const Overflow*>(&refusal) != nullptr) {
    route.leave_fp16();
    return Walker(route, model, test_run).walk();
  }
  if (route.is_stand_in() || route.last().source == Plan::Source::tuned_settings) {
    const Error why = run_failed_on(route.backend_name(), refusal);
    return walk_routes(route.resolved(), route.rest(), model,
                       {warning_on_leaving(route.resolved(), route.last(), why)}, test_run);
  }
  Walker walker(route, model, test_run);
  walker.blame(failed.loaded->group(), {{Reason::run_failed, {refusal.what()}}});
  return std::move(walker).walk();
}

}  // namespace whereon::session

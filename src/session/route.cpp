#include "session/route.hpp"

#include "backends/mending.hpp"
#include "core/caller.hpp"
#include "report/fingerprint.hpp"

namespace whereon::session {
namespace {

const std::string& leader_of(const Plan::Candidate& candidate) {
  return candidate.providers.front().name;
}

}  // namespace

Error nothing_left(const std::string& requested, const std::vector<ProviderReport>& providers) {
  const bool single = providers.size() == 1;
  std::vector<std::string> causes;
  std::vector<std::string> hints;
  for (const ProviderReport& provider : providers) {
    const Failure& failure = provider.failure.value();
    if (single) {
      causes = failure.causes;
      causes.front() += strf(" ({})", to_string(failure.reason));
    } else {
      causes.push_back(strf("{} ({}): {}", provider.name, to_string(failure.reason),
                            join(failure.causes, "; ")));
    }
    for (const auto& hint : failure.hints) {
      if (!contains(hints, hint)) hints.push_back(hint);
    }
  }
  hints.push_back("to fall back to the CPU, use " + spelled("providers", requested + ",cpu"));
  return {ErrorCode::unavailable,
          single ? strf("{} was requested but cannot be used", requested)
                 : strf("none of {} can be used", requested),
          causes, hints};
}

Report start_report(const Resolved& resolved, const Plan::Candidate& candidate,
                    const backends::OpenedBackend& opened) {
  Report report{.os = resolved.host.os,
                .arch = resolved.host.arch,
                .backend = candidate.backend,
                .accelerator_requested = resolved.plan.requested,
                .rejected_libraries = opened.rejected,
                .settings = {.policy = candidate.tuning.policy},
                .diagnostics = resolved.plan.diagnostics};
  append(report.diagnostics, opened.diagnostics);
  if (!opened.backend) return report;
  report.runtime = opened.backend->runtime();
  for (const auto& [library, source, reason] : opened.rejected) {
    report.diagnostics.push_back(
        {Level::warning, "runtime_passed_over",
         strf("the runtime {} ({}) was rejected: {}", utf8(library), source, reason)});
  }
  return report;
}

Route::Candidates Route::first_of(Candidates candidates) {
  return {candidates.begin(), std::ranges::find_if(candidates, [&](const Plan::Candidate& each) {
            const Plan::Candidate& first = candidates.front();
            return each.backend != first.backend || each.source != first.source ||
                   each.is_second_choice != first.is_second_choice ||
                   each.tuning.precision != first.tuning.precision;
          })};
}

Route::Route(const Resolved& resolved, Candidates candidates, std::vector<Diagnostic> warnings)
    : resolved_(&resolved), candidates_(candidates), warnings_(std::move(warnings)) {
  opened_ = backend_name() == resolved.request.backend
                ? resolved.opened
                : open_backend(backend_name(), resolved.request, resolved.opener);
  if (opened_.error) throw Error(*opened_.error);
  for (const Plan::Candidate& each : candidates_) {
    if (leader_of(each) != "cpu" && !contains(names_of(accelerators_), leader_of(each)))
      accelerators_.emplace_back(leader_of(each), each.providers.front());
  }
}

std::vector<const Plan::Candidate*> Route::candidates_for(const Group& group) const {
  std::vector<const Plan::Candidate*> found;
  for (const Plan::Candidate& each : candidates_) {
    if (has_left_fp16_ && each.variant->origin == Variant::Origin::sibling) continue;
    if (group.empty() ? leader_of(each) == "cpu" : leader_of(each) == group.front().name)
      found.push_back(&each);
  }
  return found;
}

Entries Route::cache_key(const Tuning& tuning, const backends::Influences& influences) const {
  Entries entries = cache::circumstances(backend_name(), backend().runtime(), resolved_->host);
  entries["optimisation"] = optimisation_text(tuning.opt_level, tuning.session_options);
  if (tuning.precision) entries["precision"] = *tuning.precision;
  if (!backends::is_default(backend_name())) entries["mending"] = backends::kMendingRevision;
  entries.insert(influences.known.begin(), influences.known.end());
  return entries;
}

bool Route::registers(const Step& step) {
  Accelerator& tried = *std::ranges::find(accelerators_, step.name, &Accelerator::name);
  if (!tried.registered && !tried.failure) {
    auto outcome = step.blocked ? *step.blocked : backend().probe(step, resolved_->host);
    if (auto* failure = std::get_if<Failure>(&outcome)) {
      tried.failure = std::move(*failure);
    } else {
      tried.registered = std::get<backends::Registered>(std::move(outcome));
    }
  }
  return !tried.failure;
}

std::optional<Group> Route::next() {
  for (const Plan::Candidate& each : candidates_) {
    if (leader_of(each) != "cpu" && !registers(each.providers.front())) continue;
    Group group;
    for (const Step& step : each.providers) {
      if (step.name != "cpu" && registers(step)) group.push_back(step);
    }
    return group;
  }
  return std::nullopt;
}

void Route::fail(std::string_view provider, Failure failure) {
  Accelerator& tried = *std::ranges::find(accelerators_, provider, &Accelerator::name);
  // What was foreseen when it registered is the likeliest cause.
  if (tried.registered && failure.reason != Reason::no_nodes) {
    for (const auto& warning : tried.registered->warnings) failure.hints.push_back(warning.message);
  }
  tried.failure = std::move(failure);
}

std::vector<ProviderReport> Route::failures() const {
  std::vector<ProviderReport> failed;
  for (const Accelerator& tried : accelerators_) {
    if (tried.failure) failed.push_back({tried.step->name, tried.failure});
  }
  return failed;
}

bool Route::any_failed_with(Reason reason) const {
  return std::ranges::any_of(accelerators_, [&](const Accelerator& tried) {
    return tried.failure && tried.failure->reason == reason;
  });
}

bool Route::has_alternative_to(const Group& group) const {
  const auto& end = last().source == Plan::Source::tuned_settings ? rest().back() : last();
  return !group.empty() && (leader_of(end) == "cpu" || group.size() > 1);
}

const Device& Route::device_of(const Step& step) const {
  return std::ranges::find(accelerators_, step.name, &Accelerator::name)->registered.value().device;
}

Report Route::report(const Group* reached) const {
  Report report = start_report(*resolved_, last(), opened_);
  append(report.diagnostics, warnings_);
  for (const auto& [name, step, registered, failure] : accelerators_) {
    if (failure) {
      report.providers.push_back({step->name, failure});
      // Looking for hardware that is not there is no news.
      if (reached == nullptr || (step->wants && !step->detected && !registered)) continue;
      if (step->blocked && failure->reason == Reason::no_nodes) continue;
      report.diagnostics.push_back({Level::warning, "provider_skipped",
                                    strf("{} is skipped ({}): {}", name, to_string(failure->reason),
                                         failure->causes.front())});
    } else if (reached != nullptr && contains(names_of(*reached), name)) {
      report.providers.push_back(
          {.name = step->name,
           .options = std::ranges::find(*reached, name, &Step::name)->options,
           .device = registered->device});
      append(report.diagnostics, registered->warnings);
    }
  }
  if (reached == nullptr) return report;
  const Plan& plan = resolved_->plan;
  if (plan.cpu_allowed)
    report.providers.push_back(
        {.name = "cpu", .device = {resolved_->host.cpus.name, DeviceKind::cpu, false}});
  if (reached->empty() && plan.choice == Choice::by_kind) {
    report.diagnostics.push_back(
        {Level::warning, "fell_back_to_cpu",
         strf("no {} can be used, so the model runs on the CPU", plan.requested)});
  }
  return report;
}

}  // namespace whereon::session

#include "session/progress.hpp"

namespace whereon::session {

Error nothing_left(const std::string& requested, const std::vector<Unusable>& providers) {
  const bool single = providers.size() == 1;
  std::vector<std::string> causes;
  std::vector<std::string> hints;
  for (const auto& [provider, failure] : providers) {
    if (single) {
      causes = failure.causes;
      causes.front() += strf(" ({})", to_string(failure.reason));
    } else {
      causes.push_back(
          strf("{} ({}): {}", provider, to_string(failure.reason), join(failure.causes, "; ")));
    }
    for (const auto& hint : failure.hints) {
      if (!contains(hints, hint)) hints.push_back(hint);
    }
  }
  hints.push_back(strf("to fall back to the CPU, use --providers {},cpu", requested));
  return {ErrorCode::unavailable,
          single ? strf("{} was requested but cannot be used", requested)
                 : strf("none of {} can be used", requested),
          causes, hints};
}

Progress::Progress(const Context& context)
    : context_(&context), falls_back_to_cpu_(context.plan.chain.back().name == "cpu") {
  for (const Step& step : context.plan.chain) {
    if (step.name != "cpu") accelerators_.push_back({&step});
  }
}

bool Progress::registers(Link& link) const {
  if (!link.registered && !link.failure) {
    auto outcome = link.step->blocked ? *link.step->blocked
                                      : context_->backend().probe(*link.step, context_->host);
    if (auto* failure = std::get_if<Failure>(&outcome)) {
      link.failure = std::move(*failure);
    } else {
      link.registered = std::get<backends::Registered>(std::move(outcome));
    }
  }
  return !link.failure;
}

std::optional<Group> Progress::next() {
  Group group;
  for (Link& link : accelerators_) {
    if (!group.empty() && context_->plan.choice != Choice::chain && !link.step->joins_previous) {
      break;
    }
    if (registers(link)) group.push_back(*link.step);
  }
  if (group.empty() && !falls_back_to_cpu_) return std::nullopt;
  return group;
}

void Progress::fail(std::string_view provider, Failure failure) {
  const auto link = std::ranges::find(
      accelerators_, provider, [](const Link& each) { return std::string_view(each.step->name); });
  // What was foreseen when it registered is the likeliest cause.
  if (link->registered && failure.reason != Reason::no_nodes) {
    for (const auto& warning : link->registered->warnings) failure.hints.push_back(warning.message);
  }
  link->failure = std::move(failure);
}

bool Progress::any_failed_with(Reason reason) const {
  return std::ranges::any_of(accelerators_, [&](const Link& link) {
    return link.failure && link.failure->reason == reason;
  });
}

bool Progress::has_alternative_to(const Group& group) const {
  return !group.empty() && (falls_back_to_cpu_ || group.size() > 1);
}

std::vector<Device> Progress::devices_of(const Group& group) const {
  std::vector<Device> devices;
  for (const Link& link : accelerators_) {
    if (contains(names_of(group), link.step->name))
      devices.push_back(link.registered.value().device);
  }
  return devices;
}

Error Progress::nothing_left() const {
  std::vector<Unusable> unusable;
  for (const Link& link : accelerators_) {
    if (link.failure) unusable.push_back({link.step->name, *link.failure});
  }
  return session::nothing_left(context_->plan.requested, unusable);
}

// Looking for hardware that is not there is no news.
bool Progress::deserves_warning(const Link& link) const {
  const bool was_named = !link.step->wants;
  return was_named || link.step->detected || link.registered;
}

void Progress::describe(const Group* reached, Report& report) const {
  for (const Link& link : accelerators_) {
    const Step& step = *link.step;
    if (link.failure) {
      report.providers.push_back({.name = step.name, .failure = link.failure});
      if (reached == nullptr || !deserves_warning(link)) continue;
      report.diagnostics.push_back(
          {Level::warning, "provider_skipped",
           strf("{} is skipped ({}): {}", step.name, to_string(link.failure->reason),
                link.failure->causes.front())});
    } else if (reached != nullptr && link.registered && contains(names_of(*reached), step.name)) {
      report.providers.push_back(
          {.name = step.name,
           .options = std::ranges::find(*reached, step.name, &Step::name)->options,
           .device = link.registered->device});
      const auto& warnings = link.registered->warnings;
      report.diagnostics.insert(report.diagnostics.end(), warnings.begin(), warnings.end());
    }
  }
  if (reached == nullptr) return;
  const Plan& plan = context_->plan;
  if (plan.cpu_allowed) {
    report.providers.push_back(
        {.name = "cpu", .device = {context_->host.cpus.name, DeviceKind::cpu, false}});
  }
  if (reached->empty() && plan.choice == Choice::by_kind) {
    report.diagnostics.push_back(
        {Level::warning, "fell_back_to_cpu",
         strf("no {} can be used, so the model runs on the cpu", plan.requested)});
  }
}

}  // namespace whereon::session

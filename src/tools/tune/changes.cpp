#include "tools/tune/changes.hpp"

#include <set>

#include <whereon/session.hpp>

#include "core/text.hpp"
#include "registry/backends.hpp"

namespace whereon::tools {
namespace {

bool can_vary(const Report& best, std::string_view key) {
  return backends::named(best.backend).is_tuned_by(key);
}

// Where a device computes all but a few nodes, the CPU's threads do not matter.
bool cpu_is_idle(const Report& report) {
  std::size_t on_cpu = 0;
  std::size_t all = 0;
  for (const auto& share : report.model.value().placement.value_or(Placement())) {
    const auto provider =
        std::ranges::find(report.providers, share.provider, &ProviderReport::name);
    all += share.nodes;
    if (provider == report.providers.end() || provider->device.kind == DeviceKind::cpu)
      on_cpu += share.nodes;
  }
  return on_cpu * 10 < all;
}

// A provider that can drive several kinds of device is also tried as `gpu` and `npu` would aim it.
void add_aimed(const SearchSpace& space, const std::string& name, std::vector<Candidate>& changes) {
  for (const char* kind : {"gpu", "npu"}) {
    for (const Step& step : plan(overlay(space.pinned, {.device = kind}), space.host).chain) {
      if (step.name != name || !step.detected || step.options.empty() ||
          space.pinned.options.contains(name))
        continue;
      changes.push_back({strf("device={} ({})", name, kind),
                         {.device = name,
                          .options = {{name, Options(step.options.begin(), step.options.end())}}}});
    }
  }
}

std::vector<Candidate> devices(const SearchSpace& space, const Report& best) {
  const Settings& pinned = space.pinned;
  if (pinned.device || !pinned.providers.empty() || !space.may_change_numbers ||
      best.settings.precision)
    return {};
  std::vector<Candidate> changes;
  if (best.accelerator_registered() != "cpu") changes.push_back({"device=cpu", {.device = "cpu"}});
  // A device's own memory is not measured, so moving there would only hide it.
  if (space.aim == "memory") return changes;
  for (const auto& name : space.offers) {
    if (name == "cpu" || name == "azure" || name == best.accelerator_registered()) continue;
    changes.push_back({"device=" + name, {.device = name}});
    add_aimed(space, name, changes);
  }
  return changes;
}

std::vector<Candidate> precisions(const SearchSpace& space, const Report& best) {
  const std::string device = best.accelerator_registered().value();
  if (space.pinned.precision || !space.half || !space.may_change_numbers || device == "cpu")
    return {};
  const std::string other = best.model.value().precision == "fp16" ? "fp32" : "fp16";
  Candidate change{"precision=" + other, {.precision = other}};
  // A precision is only right for the device on which it was checked.
  if (space.pinned.providers.empty())
    change.settings.device =
        best.accelerator_requested == "auto" ? device : space.pinned.device.value_or(device);
  return {change};
}

std::vector<Candidate> resources(const SearchSpace& space, const Report& best) {
  const Settings& pinned = space.pinned;
  std::vector<Candidate> changes;
  if (!can_vary(best, "policy")) return changes;
  if (space.aim == "memory") {
    if (!pinned.policy) changes.push_back({"policy=low_memory", {.policy = "low_memory"}});
    if (!pinned.cpu_arena) changes.push_back({"cpu_arena=false", {.cpu_arena = false}});
  } else if (best.settings.intra_threads != 1 &&
             !cpu_is_idle(best)) {  // one thread has nobody to wait for
    if (!pinned.policy) changes.push_back({"policy=latency", {.policy = "latency"}});
    if (!pinned.spin) changes.push_back({"spin=false", {.spin = false}});
  }
  return changes;
}

std::vector<Candidate> levels(const SearchSpace& space, const Report& best) {
  if (space.pinned.opt_level || !can_vary(best, "opt_level") || !space.may_change_numbers)
    return {};
  return {{"opt_level=extended", {.opt_level = "extended"}},
          {"opt_level=basic", {.opt_level = "basic"}}};
}

std::vector<Candidate> batchings(const SearchSpace& space, const Report& /*best*/) {
  if (space.pinned.batching || !space.may_change_numbers) return {};
  std::vector<Candidate> changes;
  for (const auto& way : space.batchings) changes.push_back({"batching=" + way, {.batching = way}});
  return changes;
}

std::vector<Candidate> thread_counts(const SearchSpace& space, const Report& best) {
  if (space.pinned.intra_threads || best.settings.threads_decided_by == "variable" ||
      !can_vary(best, "intra_threads") || cpu_is_idle(best))
    return {};
  const int allowed = space.host.cpus.allowed;
  const int share = std::max(1, allowed / space.pinned.workers.value_or(1));
  std::set<int> counts{1, std::max(1, share / 4), std::max(1, share / 2), share, allowed};
  counts.erase(best.settings.intra_threads.value_or(0));
  std::vector<Candidate> changes;
  for (const int count : counts)
    changes.push_back({strf("intra_threads={}", count), {.intra_threads = count}});
  return changes;
}

}  // namespace

std::vector<Stage> stages(bool has_bounds) {
  if (has_bounds) return {batchings, thread_counts};
  return {devices, precisions, batchings, thread_counts, resources, levels};
}

}  // namespace whereon::tools

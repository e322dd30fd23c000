#include "core/caller.hpp"
#include "plan/planner.hpp"
#include "providers/catalogue.hpp"
#include "registry/backends.hpp"

namespace whereon::planner {
namespace {

using providers::Provider;

class ChainBuilder {
 public:
  ChainBuilder(const settings::Request& request, const Host& host)
      : request_(request), host_(host), backend_(backends::named(request.backend)) {}

  // A step that the user named, which stays in the chain even where it cannot work.
  void add_named(const settings::IndexedName& link) { add(link, std::nullopt); }

  void add_automatic() {
    if (request_.precision == settings::Precision::bf16) return;
    if (!backend_.automatic.empty()) return offer(backend_.automatic, DeviceKind::gpu);
    for (const auto name : detected())
      offer({name}, drives(name, DeviceKind::gpu) ? DeviceKind::gpu : DeviceKind::npu);
    offer({"coreml", "directml", "cuda"}, DeviceKind::gpu);
  }

  void add_gpus() {
    offer({"tensorrt", "cuda", "directml", "coreml", "metal"}, DeviceKind::gpu);
    offer_detected(DeviceKind::gpu);
  }

  void add_npus() {
    offer({"qnn"}, DeviceKind::npu);
    offer_detected(DeviceKind::npu);
  }

  std::vector<Step> chain() && { return std::move(chain_); }

 private:
  Names detected() const {
    Names names;
    for (const Provider* provider : providers::ranked()) {
      if (provider->detection.is_automatic && contains(host_.detected, provider->name))
        names.push_back(provider->name);
    }
    return names;
  }

  // Where the host lists its vendor's hardware, that decides; else what the provider could drive.
  bool drives(std::string_view name, DeviceKind kind) const {
    const Provider& provider = *providers::find(name);
    if (!contains(provider.kinds, kind)) return false;
    bool listed = false;
    for (const auto& device : host_.devices) {
      if (device.vendor != provider.vendor) continue;
      if (device.kind == kind) return true;
      listed = true;
    }
    return !listed || provider.kinds.size() == 1;
  }

  void offer_detected(DeviceKind kind) {
    for (const auto name : detected()) {
      if (drives(name, kind)) offer({name}, kind);
    }
    for (const auto& name : request_.plugin_providers) add({name, std::nullopt}, kind);
  }

  // Adds those that the platform and the backend have, unless they are in the chain already.
  void offer(const Names& names, DeviceKind kind) {
    for (const auto name : names) {
      const Provider& provider = *providers::find(name);
      if (!provider.runs_on(host_.os, host_.arch) || !backend_.drives(name) ||
          contains(names_of(chain_), name)) {
        continue;
      }
      add({std::string(name), std::nullopt}, kind);
      if (const auto companion = provider.detection.companion; !companion.empty()) {
        add({std::string(companion), std::nullopt}, kind);
        chain_.back().joins_previous = true;
      }
    }
  }

  void add(const settings::IndexedName& link, std::optional<DeviceKind> wants) {
    Step step{.name = link.name,
              .index = link.index,
              .wants = wants,
              .detected = contains(host_.detected, link.name)};
    if (const auto given = request_.options.find(step.name); given != request_.options.end()) {
      step.options = providers::spell_options(step.name, given->second);
    }
    if (const Provider* provider = providers::find(step.name)) {
      if (step.index && !provider->index_option.empty())
        step.options.emplace(provider->index_option, strf("{}", *step.index));
      if (provider->aim != nullptr) provider->aim(step.options, wants, step.index);
      if (provider->ask_for_fp32 != nullptr && request_.precision == settings::Precision::fp32 &&
          backends::is_default(request_.backend))
        provider->ask_for_fp32(step.options);
      step.blocked = blocked(*provider);
    } else if (step.name == "azure") {  // every Python package lists it, so applications name it
      step.blocked = Failure{Reason::no_nodes, {"it never computes a model's nodes"}};
    }
    if (!step.blocked && step.name != "cpu") step.blocked = ruled_out(step.name);
    chain_.push_back(std::move(step));
  }

  std::optional<Failure> ruled_out(const std::string& name) const {
    if (request_.precision == settings::Precision::bf16)
      return Failure{Reason::not_in_runtime, {"only the CPU computes in bf16"}};
    if (backend_.drives(name)) return std::nullopt;
    return Failure{Reason::not_in_runtime,
                   {strf("the {} backend cannot run on {}", backend_.name, name)}};
  }

  std::optional<Failure> blocked(const Provider& provider) const {
    if (!provider.runs_on(host_.os, host_.arch)) {
      std::vector<std::string> platforms;
      platforms.reserve(provider.platforms.size());
      for (const auto& [os, arch] : provider.platforms) {
        platforms.emplace_back(trim(strf("{} {}", os, arch)));
      }
      return Failure{Reason::unsupported_platform,
                     {strf("{} runs on {}, not on {} {}", provider.name, join(platforms), host_.os,
                           host_.arch)},
                     {strf("use {} to choose a supported device", spelled("device", "auto"))}};
    }
    if (!providers::is_built(provider.name)) {
      const std::string option = "WHEREON_WITH_" + upper(provider.name);
      return Failure{Reason::not_compiled,
                     {strf("whereon was built with {}=OFF", option)},
                     {strf("build whereon with -D{}=ON", option)}};
    }
    return std::nullopt;
  }

  const settings::Request& request_;
  const Host& host_;
  const backends::BackendInfo& backend_;
  std::vector<Step> chain_;
};

}  // namespace

Plan make_chain(const settings::Request& request, const Host& host) {
  Plan plan{.backend = request.backend,
            .requested = request.requested,
            .tuning = make_tuning(request, host.cpus),
            .diagnostics = request.diagnostics};
  append(plan.diagnostics, request.warnings);
  ChainBuilder builder(request, host);
  bool falls_back = true;
  if (!request.device) {
    plan.choice = Choice::chain;
    for (const auto& link : request.chain) builder.add_named(link);
    plan.cpu_allowed = request.chain.back().name == "cpu";
    falls_back = false;
  } else if (request.device->name == "auto") {
    builder.add_automatic();
  } else if (request.device->name == "gpu" || request.device->name == "npu") {
    plan.choice = Choice::by_kind;
    request.device->name == "gpu" ? builder.add_gpus() : builder.add_npus();
  } else {
    plan.choice = Choice::by_name;
    builder.add_named(*request.device);
    falls_back = request.lenient && request.device->name != "cpu";
  }
  if (falls_back) builder.add_named({"cpu", std::nullopt});
  plan.chain = std::move(builder).chain();
  // Options that were meant for an accelerator in the chain may not suit the CPU.
  const std::string lender(backends::named(request.backend).cpu_takes_options_of);
  if (request.options.contains(lender) && !contains(names_of(plan.chain), lender)) {
    for (const auto& [key, value] : providers::spell_options(lender, request.options.at(lender))) {
      if (key != "device_type" && key != "precision")
        plan.tuning.session_options[strf("{}.{}", lender, key)] = value;
    }
  }
  return plan;
}

}  // namespace whereon::planner

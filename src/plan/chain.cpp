#include <array>

#include "plan/planner.hpp"
#include "providers/provider.hpp"

namespace whereon::planner {
namespace {

using providers::Provider;

class ChainBuilder {
 public:
  ChainBuilder(const settings::Request& request, const Host& host, IsBuilt is_built)
      : request_(request), host_(host), is_built_(is_built) {}

  // A step that the user named, which stays in the chain even where it cannot work.
  void add_named(const settings::IndexedName& link) { add(link, std::nullopt); }

  void add_automatic() {
    if (request_.backend == "candle") return offer({"metal", "cuda"}, DeviceKind::gpu);
    for (const auto name : kDetectionOrder) {
      if (!is_detected(name)) continue;
      offer({name}, drives(name, DeviceKind::gpu) ? DeviceKind::gpu : DeviceKind::npu);
    }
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
  static constexpr auto kDetectionOrder = std::to_array<std::string_view>(
      {"tensorrt", "cuda", "migraphx", "rocm", "directml", "coreml", "openvino", "webgpu"});

  bool is_detected(std::string_view name) const { return contains(host_.detected, name); }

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
    for (const auto name : kDetectionOrder) {
      if (is_detected(name) && drives(name, kind)) offer({name}, kind);
    }
    for (const auto& name : request_.plugin_providers) add({name, std::nullopt}, kind);
  }

  // Adds those that the platform and the backend have, unless they are in the chain already.
  void offer(const Names& names, DeviceKind kind) {
    for (const auto name : names) {
      const Provider& provider = *providers::find(name);
      if (!provider.runs_on(host_.os, host_.arch) ||
          !contains(provider.backends, request_.backend) || contains(names_of(chain_), name)) {
        continue;
      }
      add({std::string(name), std::nullopt}, kind);
      if (name == "tensorrt") {
        add({"cuda", std::nullopt}, kind);
        chain_.back().joins_previous = true;
      }
    }
  }

  void add(const settings::IndexedName& link, std::optional<DeviceKind> wants) {
    Step step{
        .name = link.name, .index = link.index, .wants = wants, .detected = is_detected(link.name)};
    if (const auto given = request_.options.find(step.name); given != request_.options.end()) {
      step.options = providers::spell_options(step.name, given->second);
    }
    if (const Provider* provider = providers::find(step.name)) {
      apply_index(*provider, step);
      if (provider->aim != nullptr) provider->aim(step.options, wants, step.index);
      step.blocked = blocked(*provider);
    }
    chain_.push_back(std::move(step));
  }

  static void apply_index(const Provider& provider, Step& step) {
    if (!step.index || provider.index_option.empty()) return;
    const std::string index = strf("{}", *step.index);
    const auto& [key, value] = *step.options.emplace(provider.index_option, index).first;
    if (value != index) {
      throw Error(ErrorCode::config,
                  strf("{}:{} contradicts the option {}={}", step.name, index, key, value), {},
                  {"give the device's index once"});
    }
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
                     {"--device auto chooses among what this platform has"}};
    }
    if (!is_built_(provider.name)) {
      const std::string option = "WHEREON_WITH_" + upper(provider.name);
      return Failure{Reason::not_compiled,
                     {strf("this whereon was built with {}=OFF", option)},
                     {strf("build whereon with -D{}=ON", option)}};
    }
    return std::nullopt;
  }

  const settings::Request& request_;
  const Host& host_;
  IsBuilt is_built_;
  std::vector<Step> chain_;
};

}  // namespace

Plan make_plan(const settings::Request& request, const Host& host, IsBuilt is_built) {
  Plan plan{.backend = request.backend,
            .requested = request.requested,
            .tuning = make_tuning(request, host.cpus),
            .diagnostics = request.diagnostics};
  ChainBuilder builder(request, host, is_built);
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
  return plan;
}

}  // namespace whereon::planner

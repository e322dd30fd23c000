#include "backends/ort/hosted.hpp"

#include <bit>

#include "backends/ort/base_backend.hpp"
#include "backends/ort/placement.hpp"
#include "backends/ort/tuning.hpp"
#include "core/json.hpp"
#include "os/library.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

class HostedRuntimeInfo final : public RuntimeInfo {
 public:
  explicit HostedRuntimeInfo(const HostedRuntime& runtime)
      : register_plugin_(runtime.register_plugin) {
    const Json description = Json::parse(runtime.description);
    path = description.at("path").get<fs::path>();
    version = description.at("version");
    build_info = description.at("build_info");
    providers = description.at("providers").get<std::vector<std::string>>();
    api_version = api_version_for(version);
  }

  std::vector<OfferedDevice> register_plugin(const std::string& name,
                                             const fs::path& library) const override {
    std::vector<OfferedDevice> devices;
    for (const Json& device : Json::parse(register_plugin_(name, utf8(library)))) {
      devices.push_back({std::bit_cast<const void*>(device.at("id").get<std::uintptr_t>()),
                         device.at("provider"), device.at("kind"), device.at("vendor"),
                         device.at("vendor_id"), device.at("device_id"),
                         device.at("metadata").get<Entries>()});
    }
    return devices;
  }

 private:
  decltype(HostedRuntime::register_plugin) register_plugin_;
};

class HostedModel final : public LoadedModel {
 public:
  HostedModel(HostedSession session, const Tuning& tuning) : run_(std::move(session.run)) {
    const Json facts = Json::parse(session.facts);
    applied = accepted(tuning, facts.at("entries").get<Entries>());
    if (facts.at("assignments").is_null()) return;
    std::vector<Assignment> assignments;
    for (const Json& pair : facts.at("assignments"))
      assignments.push_back({pair.at(0), pair.at(1).get<std::vector<std::string>>()});
    placement = count_nodes(assignments);
  }

  void run(const Tensors& /*inputs*/, Tensors& /*outputs*/,
           const RunControl& /*control*/) const override {
    run_();
  }

 private:
  std::function<void()> run_;
};

Json model_json(const model::ModelFile& model) {
  if (const auto& path = model.info().path) return utf8(*path);
  if (!model.is_rewritten()) return true;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(model.bytes().data());
  return std::vector(bytes, bytes + model.bytes().size());
}

class HostedBackend final : public BaseBackend {
 public:
  HostedBackend(const RuntimeInfo& info, HostedLoad load, const std::vector<fs::path>& plugins)
      : BaseBackend(info, "dynamic", plugins), runtime_(info), load_(std::move(load)) {}

  std::variant<Registered, Failure> probe(const Step& step, const Host& host) const override {
    return ort::probe(runtime_, plugins(), step, host,
                      [&] { ask(nullptr, {&step, 1}, {.intra_threads = 1}, {}); });
  }

  AppliedSettings check_tuning(const Tuning& tuning) const override {
    return HostedModel(ask(nullptr, {}, tuning, {}), tuning).applied;
  }

  std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request) const override {
    return std::make_unique<HostedModel>(ask(model_json(request.model), request.accelerators,
                                             request.tuning, entries_for(runtime_, request)),
                                         request.tuning);
  }

 private:
  Json describe(const Step& step) const {
    const Plugin* plugin = plugins().providing(step.name);
    if (const PluginDevice* device = plugin != nullptr ? plugin->choose(step) : nullptr) {
      return {{"name", nullptr},
              {"options", device->options_for(step)},
              {"device", std::bit_cast<std::uintptr_t>(device->handle)}};
    }
    return {{"name", providers::find(step.name)->ort_name},
            {"options", step.options},
            {"device", nullptr}};
  }

  HostedSession ask(const Json& model, std::span<const Step> accelerators, const Tuning& tuning,
                    const Entries& own_entries) const {
    check_supported(runtime_, tuning);
    Json call = {
        {"model", model},
        {"providers", Json::array()},
        {"settings", tuning},
        {"entries", session_entries(tuning, own_entries)},
        {"run_entries", tuning.shrink_arena == true ? Entries{{kShrinkArena, "cpu:0"}} : Entries()},
        {"sequential", runs_serially(accelerators)}};
    for (const Step& step : accelerators) call["providers"].push_back(describe(step));
    HostedSession session = load_(dump(call));

    // The Python package drops a provider that fails to register, and says so only in its log.
    const Json facts = Json::parse(session.facts);
    std::vector<std::string> active;
    for (const Json& name : facts.at("providers"))
      active.push_back(providers::canonical_name(name.get<std::string>()));
    for (const Step& step : accelerators) {
      if (contains(active, step.name)) continue;
      Refusal refusal(kLeftOut);
      refusal.unregistered = step.name;
      throw Refusal(refusal);
    }
    return session;
  }

  const RuntimeInfo& runtime_;
  HostedLoad load_;
};

}  // namespace

OpenedBackend open_hosted(const HostedRuntime& runtime, HostedLoad load,
                          const Libraries& libraries) {
  OpenedBackend opened;
  try {
    static const auto* const info = new HostedRuntimeInfo(runtime);
    BaseBackend::hand_over(
        std::make_shared<HostedBackend>(*info, std::move(load), libraries.plugins), opened);
  } catch (const os::LibraryError& error) {
    opened.error = Error(ErrorCode::unavailable, "the installed onnxruntime cannot be used",
                         {error.what()}, {"pip install --upgrade onnxruntime"});
  }
  if (libraries.runtime) {
    opened.diagnostics.push_back(
        {Level::warning, "setting_ignored",
         "InferenceSession ignores ort_library and uses the installed onnxruntime"});
  }
  return opened;
}

}  // namespace whereon::backends::ort

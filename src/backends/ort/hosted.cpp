#include "backends/ort/hosted.hpp"

#include <bit>

#include "backends/ort/base_backend.hpp"
#include "backends/ort/influences.hpp"
#include "backends/ort/placement.hpp"
#include "core/json.hpp"
#include "os/denormals.hpp"
#include "os/library.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

class HostedRuntimeInfo final : public RuntimeInfo {
 public:
  explicit HostedRuntimeInfo(const HostedRuntime& runtime) : host_(runtime) {
    const Json description = Json::parse(runtime.description);
    path = description.at("path").get<fs::path>();
    version = description.at("version");
    build_info = description.at("build_info");
    providers = description.at("providers").get<std::vector<std::string>>();
    api_version = api_version_for(version);
    misread_constants = description.at("misread_constants");
  }

  void register_plugin(const std::string& name, const fs::path& library) const override {
    host_.register_plugin(name, utf8(library));
  }

  std::vector<OfferedDevice> devices() const override {
    std::vector<OfferedDevice> devices;
    for (const Json& device : Json::parse(host_.devices())) {
      devices.push_back({std::bit_cast<const void*>(device.at("id").get<std::uintptr_t>()),
                         device.at("provider"), device.at("kind"), device.at("vendor"),
                         device.at("vendor_id"), device.at("device_id"),
                         device.at("metadata").get<Entries>()});
    }
    return devices;
  }

  bool misread_constants;

 private:
  HostedRuntime host_;
};

class HostedModel final : public LoadedModel {
 public:
  HostedModel(HostedSession session, const Recipe& recipe, ModelInfo model)
      : session_(std::move(session)), model_(std::move(model)) {
    handle = session_.object.get();
    const Json facts = Json::parse(session_.facts);
    // The Python package drops a provider that fails to register, and says so only in its log.
    const std::vector<std::string> active = facts.at("providers");
    for (const Fitted& each : recipe.accelerators) {
      if (std::ranges::count(active, each.step.name, providers::canonical_name) != 0) continue;
      Refusal refusal(kLeftOut);
      refusal.unregistered = each.step.name;
      throw Refusal(refusal);
    }
    applied = accepted(recipe.tuning, facts.at("entries").get<Entries>());
    const bool shares_threads = facts.at("own_threads") == false;
    if (shares_threads || applied.shared_threads) applied.shared_threads = shares_threads;
    if (shares_threads) {
      applied.intra_threads = applied.inter_threads = std::nullopt;
      applied.threads_decided_by.reset();
    }
    survives_fork = facts.at("parallel") == false && recipe.accelerators.empty();
    if (const std::size_t count = facts.at("overridable");
        count != 0) {  // the runtime has printed it
      diagnostics.push_back(
          {Level::info, "runtime_warning",
           strf("the model lists {} as inputs too, which keeps the runtime from optimising them; "
                "export it without that",
                count_of(count, "weight"))});
    }
    if (facts.at("assignments").is_null()) return;
    std::vector<Assignment> assignments;
    for (const Json& pair : facts.at("assignments"))
      assignments.push_back({pair.at(0), pair.at(1).get<std::vector<std::string>>()});
    placement = count_nodes(assignments);
  }

  void run(const Tensors& inputs, Tensors& outputs, const RunControl& /*control*/) const override {
    session_.compute(model_, inputs, outputs);
  }

 private:
  HostedSession session_;
  ModelInfo model_;
};

Json model_json(const model::ModelFile& model) {
  if (const auto& path = model.info().path) return utf8(*path);
  return !model.is_rewritten();
}

class HostedBackend final : public BaseBackend {
 public:
  HostedBackend(const HostedRuntimeInfo& info, HostedOptions options, const Libraries& libraries)
      : BaseBackend(info, "dynamic", libraries), runtime_(info), options_(std::move(options)) {}

  Influences influences(const ModelInfo& model) const override {
    const Json given = Json::parse(options_.description);
    Influences found = BaseBackend::influences(model);
    found.add({given.at("influences").get<Entries>(),
               given.at("unseen").get<std::vector<std::string>>(), given.at("need_the_original")});
    add_custom_ops(found, model, given.at("custom_ops").get<std::vector<fs::path>>());
    return found;
  }

  AppliedSettings check_tuning(const Tuning& tuning) const override {
    return ask(nullptr, recipe_for(runtime_, plugins(), {}, tuning))->applied;
  }

 private:
  void try_to_register(const Step& step) const override {
    Step tried = step;
    if (const auto* provider = providers::find(step.name)) {  // the trial is on another model
      for (const auto key : provider->model_options) tried.options.erase(std::string(key));
    }
    Recipe recipe = recipe_for(runtime_, plugins(), {&tried, 1}, {});
    recipe.tuning.intra_threads = 1;
    ask(nullptr, recipe);
  }

  std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request,
                                             const Recipe& recipe) const override {
    if (runtime_.misread_constants && request.model.info().ops.contains("HardSwish")) {
      throw Error(ErrorCode::unavailable,
                  "onnxruntime would compute this model's HardSwish wrongly",
                  {"it was imported under a locale with a decimal comma"},
                  {"import whereon first, call locale.setlocale later, or upgrade onnxruntime"});
    }
    return ask(&request, recipe);
  }

  Json describe(const Fitted& fitted) const {
    const auto device = std::bit_cast<std::uintptr_t>(fitted.plugin_device);
    return {{"name", device != 0 ? Json() : Json(runtime_.name_of(fitted.step.name).value())},
            {"options", fitted.options},
            {"device", device != 0 ? Json(device) : Json()}};
  }

  // Without a request, for any small model.
  std::unique_ptr<LoadedModel> ask(const LoadRequest* request, const Recipe& recipe) const {
    const os::Denormals kept(os::Denormals::are_zero());
    Json call = {
        {"model", request != nullptr ? model_json(request->model) : Json()},
        {"providers", Json::array()},
        {"settings", recipe.tuning},
        {"entries", recipe.entries},
        {"run_entries",
         recipe.tuning.shrink_arena == true ? Entries{{kShrinkArena, "cpu:0"}} : Entries()},
        {"sequential", recipe.runs_serially},
        {"custom_ops", custom_ops()},
        {"is_optimised", request != nullptr && request->optimised},
        {"save_optimised", request != nullptr ? Json(request->save_optimised) : Json()}};
    for (const Fitted& each : recipe.accelerators) call["providers"].push_back(describe(each));
    HostedSession session = options_.load(
        dump(call), request != nullptr ? request->model.bytes() : std::span<const std::byte>());
    return std::make_unique<HostedModel>(std::move(session), recipe,
                                         request != nullptr ? request->model.info() : ModelInfo());
  }

  const HostedRuntimeInfo& runtime_;
  HostedOptions options_;
};

}  // namespace

OpenedBackend open_hosted(const HostedRuntime& runtime, HostedOptions options,
                          const Libraries& libraries) {
  OpenedBackend opened;
  try {
    static const auto* const info = new HostedRuntimeInfo(runtime);
    opened = BaseBackend::hand_over(
        std::make_shared<HostedBackend>(*info, std::move(options), libraries));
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

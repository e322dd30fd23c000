#include <set>

#include "backends/ort/base_backend.hpp"
#include "backends/ort/influences.hpp"
#include "backends/ort/options.hpp"
#include "backends/ort/wheels.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

// Stored fingerprints depend on this spelling: 1, and then the size of each name in order, or -1.
std::optional<std::string> sizes_given(const ModelInfo& model, const Program& program) {
  std::set<std::string> names;
  for (const ValueInfo& input : model.inputs) {
    for (const Dimension& each : input.shape.value_or(std::vector<Dimension>()))
      names.insert(each.name);
  }
  names.erase("");
  std::string text = "1 ";
  bool has_any = false;
  for (const std::string& name : names) {
    const bool is_given = program.free_dimensions.contains(name);
    text += strf("{} ", is_given ? program.free_dimensions.at(name) : -1);
    has_any = has_any || is_given;
  }
  return has_any ? std::optional(text) : std::nullopt;
}

// ONNX Runtime through its C API, for whereon's own sessions or for a program's.
class OrtBackend final : public BaseBackend {
 public:
  OrtBackend(const Runtime& runtime, std::string_view provisioning, const Libraries& libraries,
             std::optional<Program> program = {})
      : BaseBackend(runtime, provisioning, libraries),
        runtime_(runtime),
        program_(std::move(program)) {}

  Influences influences(const ModelInfo& model) const override {
    Influences found = BaseBackend::influences(model);
    if (!program_) return found;
    Influences own = program_->influences;
    if (const auto sizes = sizes_given(model, *program_)) own.known["free_dimensions"] = *sizes;
    own.need_the_original = own.need_the_original || !own.known.empty();
    found.add(own);
    add_custom_ops(found, model, program_->custom_ops);
    if (program_->has_own_operators && !model::foreign_domains(model).empty())
      found.unseen.emplace_back("whereon cannot see the custom operators on the options");
    return found;
  }

  AppliedSettings check_tuning(const Tuning& tuning) const override {
    return make_options(runtime_, recipe_for(runtime_, plugins(), {}, tuning)).applied;
  }

 private:
  void try_to_register(const Step& step) const override {
    make_options(runtime_, recipe_for(runtime_, plugins(), {&step, 1}, {}));
  }

  std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request,
                                             const Recipe& recipe) const override {
    // What goes into the cache is for all, and so is made from plain options.
    if (!program_ || request.save_optimised) {
      expect_no_replay(request.accelerators, request.tuning);
      return load_model(runtime_, recipe, custom_ops(), request, nullptr);
    }
    auto loaded = load_model(runtime_, recipe, custom_ops(), request, &*program_);
    for (const ProviderNodes& share : loaded->placement.value_or(Placement())) {
      if (share.provider != "cpu" && !contains(names_of(request.accelerators), share.provider))
        throw NotForWhereon(strf("{} was put on its options outside the table", share.provider));
    }
    return loaded;
  }

  const Runtime& runtime_;
  std::optional<Program> program_;
};

std::vector<Diagnostic> installation_problems(const OpenedBackend& opened) {
  std::vector<Diagnostic> warnings;
  for (const auto& [code, cause, command] :
       wheel_problems(opened.backend ? opened.backend->runtime().library : fs::path()))
    warnings.push_back({Level::warning, code, strf("{}; to fix it: {}", cause, command)});
  return warnings;
}

}  // namespace

OpenedBackend open_on(const Runtime& runtime, std::string_view provisioning,
                      const Libraries& libraries) {
  return BaseBackend::hand_over(std::make_shared<OrtBackend>(runtime, provisioning, libraries));
}

OpenedBackend open_for(const Runtime& runtime, const Program& program, const Libraries& libraries) {
  OpenedBackend opened = BaseBackend::hand_over(
      std::make_shared<OrtBackend>(runtime, "application", libraries, program));
  std::error_code ignored;
  if (libraries.runtime && !fs::equivalent(*libraries.runtime, runtime.path, ignored)) {
    opened.diagnostics.push_back({Level::warning, "setting_ignored",
                                  "ort_library is ignored: the program has its own runtime"});
  }
  return opened;
}

BackendInfo backend_info() {
  BackendInfo info{.title = "ONNX Runtime",
                   .bf16_on = {{"linux", "aarch64"}},
                   .takes_plugins = true,
                   .saves_optimised = true,
                   .open = find_runtime,
                   .installation_problems = installation_problems};
  for (const auto& provider : providers::all()) {
    if (!provider.ort_name.empty()) info.accelerators.push_back(provider.name);
  }
  return info;
}

}  // namespace whereon::backends::ort

#include "backends/ort/program_backend.hpp"

#include <set>

#include "backends/ort/influences.hpp"
#include "backends/ort/options.hpp"
#include "backends/ort/ort_backend.hpp"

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

class ProgramBackend final : public OrtBackend {
 public:
  ProgramBackend(const Runtime& runtime, Program program, const Libraries& libraries)
      : OrtBackend({&runtime, "application"}, libraries),
        runtime_(runtime),
        program_(std::move(program)) {}

  Influences influences(const ModelInfo& model) const override {
    Influences own = program_.influences;
    if (const auto sizes = sizes_given(model, program_)) own.known["free_dimensions"] = *sizes;
    own.need_the_original = own.need_the_original || !own.known.empty();
    Influences found = OrtBackend::influences(model);
    found.add(own);
    add_custom_ops(found, model, program_.custom_ops);
    if (program_.has_own_operators && !model::foreign_domains(model).empty())
      found.unseen.emplace_back("whereon cannot see the custom operators on the options");
    return found;
  }

  std::unique_ptr<LoadedModel> load_as_it_is(const LoadRequest& request) const override {
    // What goes into the cache is for all, and so is made from plain options.
    if (request.save_optimised) return OrtBackend::load_as_it_is(request);
    auto loaded = load_model(runtime_, plugins(), custom_ops(), request, &program_);
    for (const ProviderNodes& share : loaded->placement.value_or(Placement())) {
      if (share.provider != "cpu" && !contains(names_of(request.accelerators), share.provider))
        throw NotForWhereon(strf("{} was put on its options outside the table", share.provider));
    }
    return loaded;
  }

 private:
  const Runtime& runtime_;
  Program program_;
};

}  // namespace

OpenedBackend open_for(const Runtime& runtime, const Program& program, const Libraries& libraries) {
  OpenedBackend opened;
  BaseBackend::hand_over(std::make_shared<ProgramBackend>(runtime, program, libraries), opened);
  std::error_code ignored;
  if (libraries.runtime && !fs::equivalent(*libraries.runtime, runtime.path, ignored)) {
    opened.diagnostics.push_back({Level::warning, "setting_ignored",
                                  "ort_library is ignored: the program has its own runtime"});
  }
  return opened;
}

}  // namespace whereon::backends::ort

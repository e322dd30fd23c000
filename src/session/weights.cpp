#include "session/weights.hpp"

#include "providers/provider.hpp"

namespace whereon::session {
namespace {

// The same names, and the same types but for float32 against float16 where that is converted.
bool corresponds(const std::vector<ValueInfo>& full, const std::vector<ValueInfo>& half,
                 bool converts) {
  const auto widened = [converts](const ValueInfo& value) {
    return converts && value.dtype == DType::float16 ? std::string("float32") : value.type;
  };
  return full.size() == half.size() && std::ranges::all_of(full, [&](const ValueInfo& value) {
           const auto twin = std::ranges::find(half, value.name, &ValueInfo::name);
           return twin != half.end() && widened(*twin) == widened(value);
         });
}

std::string weights_of(const model::ModelFile& file) {
  return strf("{} has {} weights", file.label(), file.info().precision().value_or("no floating"));
}

}  // namespace

Weights::Weights(const model::Location& model, const Context& context) : named_(model.model) {
  std::optional<fs::path> found = model.fp16;
  if (!found && context.request.settings.precision == "fp16" &&
      is_present(model::fp16_sibling(model.model))) {
    found = model::fp16_sibling(model.model);
  }
  add_half(found, context);
}

Weights::Weights(const ModelBytes& model, const Context& context) : named_(model) {
  add_half(std::nullopt, context);
}

void Weights::add_half(const std::optional<fs::path>& found, const Context& context) {
  const Settings& settings = context.request.settings;
  const auto precision = named_.info().precision();
  if (settings.precision == "fp32") {
    if (!precision || precision == "fp32") return;
    throw Error(ErrorCode::config, "precision fp32 was requested, but there are no such weights",
                {weights_of(named_)}, {"name the model's fp32 file, or use precision auto"});
  }
  insists_on_half_ = settings.precision == "fp16";
  if (settings.fp16_model) {
    half_ = read_half(*settings.fp16_model, context.converts_tensors);
  } else if (found) {
    try {
      half_ = read_half(*found, context.converts_tensors);
    } catch (const Error& error) {
      if (insists_on_half_) throw;
      half_problem_ = error.message();  // often an LFS pointer that was never pulled
    }
  }
  if (insists_on_half_ && !half_ && precision != "fp16") {
    const auto& path = named_.info().path;
    throw Error(ErrorCode::config, "precision fp16 was requested, but there are no such weights",
                {weights_of(named_)},
                {path ? strf("put them in {}, or name them with --fp16-model",
                             utf8(model::fp16_sibling(*path)))
                      : "name them with fp16_model"});
  }
}

model::ModelFile Weights::read_half(const fs::path& path, bool converts) const {
  model::ModelFile half(path);
  if (half.info().precision() != "fp16") {
    throw Error(ErrorCode::config, strf("{}, not fp16", weights_of(half)));
  }
  if (!corresponds(named_.info().inputs, half.info().inputs, converts) ||
      !corresponds(named_.info().outputs, half.info().outputs, converts)) {
    throw Error(ErrorCode::config,
                strf("{} has other inputs or outputs than {}", half.label(), named_.label()), {},
                {"compare the two with whereon inspect"});
  }
  return half;
}

bool Weights::prefers_half(const Group& group) const {
  if (group.empty()) return false;
  if (preference_ && preference_->first == group.front().name) return preference_->second;
  const auto* provider = providers::find(group.front().name);
  return provider != nullptr && provider->prefers_fp16;
}

std::vector<const model::ModelFile*> Weights::candidates(const Group& group) const {
  if (half_ && insists_on_half_) return {&*half_};
  if (half_ && prefers_half(group)) return {&*half_, &named_};
  return {&named_};
}

void Weights::describe(const model::ModelFile& loaded, const Group& group, bool runs_on_cpu,
                       std::vector<Diagnostic>& diagnostics) const {
  if (runs_on_cpu && loaded.info().precision() == "fp16") {
    diagnostics.push_back({Level::warning, "fp16_on_cpu",
                           strf("{} and runs on the CPU, where fp32 weights are usually faster",
                                weights_of(loaded))});
  }
  if (prefers_half(group) && &loaded == &named_ && (half_ || half_problem_)) {
    diagnostics.push_back({Level::warning, "fp16_unusable",
                           strf("the fp16 weights are not used: {}",
                                half_ ? strf("{} fails on {}", half_->label(), group.front().name)
                                      : half_problem_.value_or(""))});
  }
}

}  // namespace whereon::session

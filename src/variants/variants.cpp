#include "variants/variants.hpp"

#include "core/caller.hpp"
#include "model/numerics.hpp"

namespace whereon::variants {
namespace {

using model::ModelFile;
using model::precision_of;
using settings::Precision;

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

ModelFile checked_fp16(ModelFile half, const ModelFile& named, bool converts) {
  if (precision_of(half.info()) != DType::float16)
    throw Error(ErrorCode::config, strf("{}, not fp16", weights_text(half)));
  if (!corresponds(named.info().inputs, half.info().inputs, converts) ||
      !corresponds(named.info().outputs, half.info().outputs, converts)) {
    throw Error(ErrorCode::config,
                strf("{} differs in its inputs or outputs from {}", half.label(), named.label()),
                {}, {"compare the two with whereon inspect"});
  }
  return half;
}

}  // namespace

std::string weights_text(const ModelFile& file) {
  return strf("{} has {} weights", file.label(), file.info().precision().value_or("no float"));
}

Variants::Variants(const ModelSource& model, const settings::Request& request) {
  const auto* location = std::get_if<model::Location>(&model);
  add(Variant::Origin::named,
      location != nullptr ? model::file_under(request.settings, location->model)
                          : model::file_under(request.settings, std::get<ModelBytes>(model)));
  if (request.precision == Precision::automatic || request.precision == Precision::fp16)
    add_fp16(location, request);
  if (const DType has = list_.front().precision;
      request.precision == Precision::fp32 && has != DType::undefined && has != DType::float32) {
    throw Error(ErrorCode::config, "precision fp32 was requested, but there are no fp32 weights",
                {weights_text(named())}, {"give the model's fp32 file, or use precision auto"});
  }
}

void Variants::add(Variant::Origin origin, ModelFile file) {
  list_.push_back({origin, file.info().path, precision_of(file.info())});
  paths_.push_back(file.info().path);
  files_.push_back(std::move(file));
}

void Variants::add_fp16(const model::Location* location, const settings::Request& request) {
  const bool converts = !request.app;  // whose tensors go straight to its runtime
  const bool insists = request.precision == Precision::fp16;
  std::optional<fs::path> path = request.settings.fp16_model;
  if (!path && location != nullptr) {
    path = location->fp16;
    if (!path && insists && is_present(model::fp16_sibling(location->model)))
      path = model::fp16_sibling(location->model);
  }
  try {
    if (path)
      return add(Variant::Origin::sibling,
                 checked_fp16(model::file_under(request.settings, *path), named(), converts));
  } catch (const Error& error) {
    if (insists || request.settings.fp16_model) throw;
    // Often an LFS pointer that was never pulled.
    return list_.push_back({Variant::Origin::sibling, path, DType::undefined, error.message()});
  }
  if (!insists || list_.front().precision == DType::float16) return;
  const auto& own = named().info().path;
  throw Error(ErrorCode::config, "precision fp16 was requested, but there are no fp16 weights",
              {weights_text(named())},
              {own ? strf("put them in {}, or set {}", utf8(model::fp16_sibling(*own)),
                          spelled("fp16_model"))
                   : "set fp16_model to their path"});
}

void Variants::add_tuned(const Settings& settings, const Host& host) {
  std::optional<tuned::Record> record;
  try {
    record = tuned::find(tuned::key_of_form(named(), host), settings);
    if (!record || !record->form) {
      throw Error(ErrorCode::config,
                  settings.tuned_dir
                      ? strf("{} has none for this model", utf8(*settings.tuned_dir))
                      : "there is none for this model and machine; run whereon tune --accept");
    }
    for (tuned::Record* choice : tuned::choices_in(*record)) {
      if (choice->cpus != tuned::cpus_text(settings, host)) choice->settings.intra_threads.reset();
      if (!choice->weights) continue;
      if (choice->measured_on == "cpu" && model::can_saturate(*choice->weights, host))
        choice->model->problem = "its int8 sums would saturate on this CPU, which has no VNNI";
      if (choice->model->problem || contains(paths_, choice->model->path)) continue;
      files_.push_back(*choice->weights);
      paths_.push_back(choice->model->path);
    }
    tuned_ = record;
    if (record->second) tuned_->second_choice = std::make_shared<Tuned>(*record->second);
  } catch (const std::runtime_error& error) {
    if (record && record->weights && !record->weights->is_unchanged())
      throw model::ModelChanged(record->weights->label());  // `tune` has just replaced it
    tuned_problem_ = one_line(error.what());
  }
}

const ModelFile& Variants::file_of(const Variant& variant) const {
  return files_.at(
      static_cast<std::size_t>(std::ranges::find(paths_, variant.path) - paths_.begin()));
}

void Variants::hold_files() {
  for (ModelFile& file : files_) file.hold_files();
}

Variants Variants::as_opened() const {
  Variants copy = *this;
  for (ModelFile& file : copy.files_) file = file.as_opened();
  return copy;
}

}  // namespace whereon::variants

// The lossy forms that a search with bounds tries, in each place.
#include "tools/tune/search.hpp"

#include "core/text.hpp"

namespace whereon::tools {
namespace {

// A share of the budget.
constexpr double kForRanking = 0.15;

std::string named_for(const std::string& form, const Place& place) {
  if (place.name.empty()) return form;
  return strf("{} {} {}", form, place.settings.precision ? "with" : "on", place.name);
}

Entrant derived_entrant(const std::string& form, const Derived& derived, const Place& place) {
  return {named_for(form, place), place.settings, Variant{Variant::Origin::derived, derived.file},
          derived.left};
}

}  // namespace

void Search::try_forms() {
  std::vector<Place> places = places_in(space_);
  // bf16 needs no deriving, so even a small budget gets that far.
  const auto is_bf16 = [](const Place& place) { return place.settings.precision.has_value(); };
  std::erase_if(places, [&](const Place& place) { return is_bf16(place) && !try_as_named(place); });
  for (const Place& place : places) {
    if (is_bf16(place) || try_as_named(place)) try_files(place);
  }
}

// False if nothing can run there, or even the model as named is too inaccurate.
bool Search::try_as_named(const Place& place) {
  const auto started_on = result_.trials.front().report.value().accelerator_registered();
  if (!place.settings.backend && (!place.settings.device || place.settings.device == started_on))
    return true;
  const std::string name =
      place.settings.precision
          ? place.name
          : "fp32 on " + place.settings.backend.value_or(*place.settings.device);
  const TuneTrial& trial = attempt({name, place.settings});
  return trial.cost && trial.outcome != "inaccurate";
}

void Search::try_files(const Place& place) {
  // Most CPUs have no fp16 arithmetic, and widen such a model as they go.
  const bool suits_fp16 = !place.is_cpu || (space_.host.arch == "aarch64" && place.name.empty());
  with_recipes(named_for("int8", place), [&](Recipes& recipes) { try_int8(recipes, place); });
  if (suits_fp16) {
    with_recipes(named_for("fp16", place), [&](Recipes& recipes) {
      attempt(derived_entrant("fp16", recipes.whole("fp16"), place));
    });
  }
  if (place.settings.precision) return;
  for (const ModelInfo& sibling : siblings_of(subject_.info)) {
    if (suits_fp16 || sibling.precision() != "fp16") {
      attempt({named_for(utf8(sibling.path->filename()), place), place.settings,
               Variant{Variant::Origin::sibling, sibling.path}});
    }
  }
}

// Why the recipes fail is told once.
void Search::with_recipes(const std::string& name, const std::function<void(Recipes&)>& work) {
  if (recipes_fail_) return;
  try {
    if (!recipes_) recipes_.emplace(subject_, exam_.value().calibration, "model.onnx");
    work(*recipes_);
  } catch (const model::ModelChanged&) {
    throw;
  } catch (const Error& error) {
    std::vector<std::string> parts{error.message()};
    append(parts, error.causes());
    // What is not the model's own doing, such as a full disk, may go better another time.
    if (error.code() != ErrorCode::model || error.message().starts_with("cannot"))
      leave_unfinished(error.code(), join(parts, ": "), error.hints());
    recipes_fail_ = !recipes_ || error.code() == ErrorCode::unavailable || name == "int8";
    if (error.code() == ErrorCode::unavailable)
      warn("derive_unavailable", strf("{}: {}", error.message(), error.hints().front()));
    result_.trials.push_back({name, "unavailable", join(parts, ": ")});
  }
}

void Search::try_int8(Recipes& recipes, const Place& place) {
  const std::size_t layers = recipes.whole("int8").converted;
  recipes.search(options_.budget * kForRanking, [&](const Derived& derived) {
    const std::string form = derived.converted == layers
                                 ? "int8"
                                 : strf("int8 in {} of {} layers", derived.converted, layers);
    const TuneTrial& trial = attempt(derived_entrant(form, derived, place));
    // With more layers in fp32 it would only be slower still.
    const bool is_hopeless =
        !trial.cost || (trial.outcome == "inaccurate" && trial.cost->median > cost_to_beat());
    return is_hopeless ? std::nullopt : trial.error_ratio;
  });
}

}  // namespace whereon::tools

// The lossy forms that a search with bounds tries, in each place.
#include "tools/tune/search.hpp"

#include <cmath>
#include <ranges>

#include "core/text.hpp"
#include "tools/tune/cost.hpp"

namespace whereon::tools {
namespace {

// The share of the budget in which a base-size model's layers are ranked by their error. A small
// model needs less.
constexpr double kForRanking = 0.05;
constexpr double kBaseSize = 400e6;
constexpr double kLeastForRanking = 0.3;
// A search that found no mix is repeated only where int8 has at most this share of the error.
constexpr double kClearlyCloser = 0.8;

std::string named_for(const std::string& form, const Place& place) {
  if (place.name.empty()) return form;
  return strf("{} {} {}", form, place.settings.precision ? "with" : "on", place.name);
}

Entrant derived_entrant(const std::string& form, const Derived& derived, const Place& place) {
  return {named_for(form, place), place.settings, Variant{Variant::Origin::derived, derived.file},
          derived.left};
}

Entrant mix_entrant(Recipes& recipes, const Derived& mix, const Place& place) {
  return derived_entrant(
      strf("int8 in {} of {} layers", mix.converted, recipes.whole("int8").converted), mix, place);
}

}  // namespace

// The model as named needs no deriving, so even a small budget gets as far as bf16.
void Search::try_forms() {
  std::vector<Place> working;
  for (Place& place : places_in(space_)) {
    if (try_as_named(place, working)) working.push_back(place);
  }
  for (Place& place : working) try_files(place);
  try_mixes(working);
}

// False if nothing can run there, or even the model as named is too inaccurate.
bool Search::try_as_named(Place& place, const std::vector<Place>& working) {
  const Settings& own = place.settings;
  const auto started_on = result_.trials.front().report.value().accelerator_registered();
  if (!own.backend && (!own.device || own.device == started_on)) return true;
  // Where a backend gains by bf16, it is no faster in fp32.
  const auto is_faster_twin = [&](const Place& other) {
    return own.backend && other.settings.backend == own.backend && other.cost < kBeyondDoubt;
  };
  if (std::ranges::any_of(working, is_faster_twin)) return true;
  const TuneTrial& trial =
      attempt({own.precision ? place.name : "fp32 on " + own.backend.value_or(*own.device), own});
  place.cost = trial.cost.value_or(Ratio()).median;
  return trial.cost && trial.outcome != "inaccurate";
}

void Search::try_files(Place& place) {
  // Most CPUs have no fp16 arithmetic, and widen such a model as they go.
  const bool suits_fp16 = !place.is_cpu || (space_.host.arch == "aarch64" && place.name.empty());
  with_recipes(named_for("int8", place), [&](Recipes& recipes) {
    place.int8 = attempt(derived_entrant("int8", recipes.whole("int8"), place));
  });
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
    if (!recipes_) make_room();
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

// A layer's error is much the same everywhere, so a mix is searched for where it will be fastest,
// and only tried in the other places. It runs its other layers as the place does, such as in bf16.
void Search::try_mixes(std::vector<Place> places) {
  std::erase_if(places, [](const Place& place) {
    return !place.int8 || place.int8->outcome != "inaccurate" || !place.int8->error_ratio;
  });
  std::ranges::stable_sort(
      places, {}, [](const Place& place) { return place.cost + place.int8->cost->median; });
  const Derived* mix = nullptr;
  double searched_at = HUGE_VAL;
  for (const Place& place : places) {
    const bool can_win = place.int8->cost->median < cost_to_beat();
    with_recipes(named_for("int8", place), [&](Recipes& recipes) {
      if (mix == nullptr && can_win && place.int8->error_ratio < searched_at * kClearlyCloser) {
        searched_at = place.int8->error_ratio.value();
        mix = search_mixes(recipes, place);
      } else if (mix != nullptr && (can_win || place.name.empty())) {  // or be the second choice
        attempt(mix_entrant(recipes, *mix, place));
      }
    });
  }
}

const Derived* Search::search_mixes(Recipes& recipes, const Place& place) {
  const std::size_t layers = recipes.whole("int8").converted;
  const double size = static_cast<double>(subject_.info.size_bytes) / kBaseSize;
  const Derived* passing = nullptr;
  // The costs of the last mix that met the bounds and of the last that did not.
  double slower = 0;
  double faster = 0;
  const auto judge = [&](const Derived& derived) -> std::optional<double> {
    const TuneTrial& trial =
        derived.converted == layers ? *place.int8 : attempt(mix_entrant(recipes, derived, place));
    if (!trial.cost) return std::nullopt;
    const bool passes = trial.outcome != "inaccurate";
    (passes ? slower : faster) = trial.cost->median;
    if (passes) passing = &derived;
    // The next would lie between the two.
    if ((passing != nullptr ? (slower + faster) / 2 : faster) >= cost_to_beat())
      return std::nullopt;
    make_room();
    return trial.error_ratio;
  };
  recipes.search(options_.budget * kForRanking * std::max(size, kLeastForRanking), judge);
  return passing;
}

// A stage lists the likeliest change last: `trim` after `split`, and the most threads.
void Search::refine(Stage stage) {
  const Entrant form = best_;
  const int threads = best_report().settings.intra_threads.value_or(0);
  const std::vector<Candidate> changes = stage(space_, best_report());
  for (const Candidate& change : std::views::reverse(changes)) {
    const auto& count = change.settings.intra_threads;
    if (form.name.empty() && count) return;  // threads alone are no form
    Entrant entrant = form;
    entrant.name = form.name.empty() ? change.name : form.name + ", " + change.name;
    entrant.change = overlay(form.change, change.settings);
    attempt(entrant);
    if (best_.name == entrant.name) {
      if (!count) return;
      continue;
    }
    std::erase_if(finalists_, [&](const Entrant& each) { return each.name == entrant.name; });
    if (count && *count < threads) return;  // fewer still would only be slower
  }
}

}  // namespace whereon::tools

#include "session/loaded_candidate.hpp"

#include <future>

#include "core/logging.hpp"
#include "model/numerics.hpp"
#include "os/process.hpp"
#include "providers/provider.hpp"
#include "providers/session_options.hpp"
#include "variants/variants.hpp"

namespace whereon::session {
namespace {

// Below this, starting a thread costs more than the digest.
constexpr std::uint64_t kDigestInParallelFrom = 1 << 20;

bool names_a_cache_option(std::string_view words, const Group& group) {
  return std::ranges::any_of(group, [&](const Step& step) {
    const auto* provider = providers::find(step.name);
    const auto is_named = [&](std::string_view key) { return mentions(words, key); };
    return provider != nullptr && (std::ranges::any_of(provider->cache_folder_options, is_named) ||
                                   std::ranges::any_of(provider->cache_switch_options, is_named));
  });
}

void store_engines(EngineCache& engines, cache::Use& use) try {
  engines.store(use);
  log_new_warnings(use.diagnostics);
} catch (const std::exception& error) {
  log(Level::warning, error.what());
}

}  // namespace

LoadedCandidate::LoadedCandidate(const variants::Variants& model, const Plan::Candidate& candidate,
                                 Group group)
    : candidate_(candidate),
      group_(std::move(group)),
      file_(model.file_of(candidate.variant.value())),
      declared_(model.named().info()),
      converts_(types_differ(declared_.inputs, file_.info().inputs) ||
                types_differ(declared_.outputs, file_.info().outputs)) {}

std::unique_ptr<LoadedCandidate> LoadedCandidate::load(const Route& route,
                                                       const variants::Variants& model,
                                                       const Plan::Candidate& candidate,
                                                       Group group) {
  std::unique_ptr<LoadedCandidate> loaded(new LoadedCandidate(model, candidate, std::move(group)));
  const model::ModelFile& file = loaded->file_;
  cache::Use use(route.resolved().request.settings);
  try {
    loaded->load_model(route, use);
    loaded->influences_.known.merge(loaded->batching_.emplace(route, *loaded).influences());
    loaded->digest_ = file.digest();
  } catch (const std::runtime_error&) {
    if (file.is_unchanged()) throw;
  }
  if (loaded->digest_.empty() || !file.is_unchanged()) throw model::ModelChanged(file.label());
  // A load leaves the parsed file, and the weights that were repacked, free in the heap.
  if (candidate.tuning.shrink_arena == true) os::release_free_memory();
  loaded->cache_ = std::move(use);
  loaded->may_overflow_ = candidate.variant->origin == Variant::Origin::sibling &&
                          route.resolved().request.precision == settings::Precision::automatic;
  if (loaded->engines_) loaded->engines_->forget_the_model();
  return loaded;
}

LoadedCandidate::~LoadedCandidate() {
  if (!model_) return;
  model_.reset();
  // Not by default: the next load would have to fault all that memory in again.
  if (candidate_.tuning.shrink_arena == true) os::release_free_memory();
  if (engines_ && cache_) store_engines(*engines_, *cache_);
}

void LoadedCandidate::load_model(const Route& route, cache::Use& use) {
  influences_ = route.backend().influences(file_.info());
  const bool is_default = backends::is_default(candidate_.backend);
  if (is_default && route.resolved().plan.cpu_allowed &&
      model::can_saturate(file_, route.resolved().host))
    candidate_.tuning.session_options.emplace(providers::kExactQuantised, "1");
  const settings::Request& request = route.resolved().request;
  const auto made_for = [&] { return route.cache_key(candidate_.tuning, influences_); };
  // The runtime would look for the optimised model's weights in that folder too.
  const auto names_a_folder = providers::weights_folder(request.settings.session_options);
  if (group_.empty() && backends::named(candidate_.backend).saves_optimised && !names_a_folder &&
      file_.info().format == "onnx" && !influences_.need_the_original &&
      influences_.unseen.empty() && !request.profiler_folder) {
    model_ = variants::load_optimised(route.backend(), {file_, {}, candidate_.tuning}, made_for,
                                      request.settings.cache == "write", use);
    if (model_) return;
  }
  if (influences_.unseen.empty())
    engines_ = EngineCache::prepare(route, made_for(), file_, group_, use);
  if (engines_) load_with_engines(route, use);
  if (!model_) load_file(route, group_);
  if (!model_->accelerators.empty()) group_ = model_->accelerators;
}

void LoadedCandidate::load_file(const Route& route, const Group& group) {
  // ONNX Runtime maps external weights. A write to them must be noticed, or else they are copied.
  const bool maps = backends::is_default(candidate_.backend) && !file_.info().external_data.empty();
  const auto copy = maps && !model::MappedWeights::can_watch(file_)
                        ? std::optional(file_.with_weights_inside())
                        : std::nullopt;
  // A runtime loads on one core, which leaves another for the digest.
  const bool parallel = file_.info().size_bytes >= kDigestInParallelFrom;
  auto digest = std::async(
      parallel ? std::launch::async | std::launch::deferred : std::launch::deferred, [&] {
        if (maps && !copy) weights_ = std::make_unique<model::MappedWeights>(file_);
        return file_.digest();
      });
  model_ = route.backend().load({.model = copy ? *copy : file_,
                                 .accelerators = group,
                                 .tuning = candidate_.tuning,
                                 .cpu_allowed = route.resolved().plan.cpu_allowed,
                                 .profiler_folder = route.resolved().request.profiler_folder});
  digest.get();
}

void LoadedCandidate::load_with_engines(const Route& route, cache::Use& use) {
  const bool was_given_engines = engines_->is_hit();
  try {
    load_file(route, engines_->group());
  } catch (const backends::Refusal& refusal) {
    // This version of the provider does not know the options. Python says so only as it loads.
    if (refusal.unregistered || names_a_cache_option(refusal.what(), group_)) {
      engines_.reset();
      use.report = {.status = "unused"};
      return;
    }
    if (!was_given_engines) throw;
    engines_->start_afresh();
    use.report.entry.reset();
    use.note_damage(refusal.what());
    load_file(route, engines_->group());
  }
  group_ = engines_->group();
  engines_->store(use);
}

CacheReport LoadedCandidate::cache_report() const {
  CacheReport report = cache_->report;
  if (engines_ && engines_->is_hit()) report.status = "hit";
  return report;
}

}  // namespace whereon::session

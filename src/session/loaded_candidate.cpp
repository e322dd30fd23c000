#include "session/loaded_candidate.hpp"

#include <cmath>
#include <future>
#include <list>
#include <mutex>

#include "core/logging.hpp"
#include "os/lifetime.hpp"
#include "os/process.hpp"
#include "providers/provider.hpp"
#include "variants/variants.hpp"

namespace whereon::session {
namespace {

// Below this, starting a thread costs more than the digest.
constexpr std::uint64_t kDigestInParallelFrom = 1 << 20;

DType type_of(const std::vector<ValueInfo>& values, const std::string& name) {
  return std::ranges::find(values, name, &ValueInfo::name)->dtype;
}

bool types_differ(const std::vector<ValueInfo>& ours, const std::vector<ValueInfo>& theirs) {
  return &ours != &theirs && std::ranges::any_of(ours, [&](const ValueInfo& value) {
    return contains(names_of(theirs), value.name) && value.dtype != type_of(theirs, value.name);
  });
}

// Between float32 and float16, the only difference that `Variants` lets through.
Tensor convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype || tensor.kind() != Tensor::Kind::tensor) return tensor;
  if (tensor.on_device()) {
    throw Error(ErrorCode::input,
                strf("{} is in device memory, where whereon cannot convert it to {}",
                     tensor.describe(), to_string(dtype)),
                {"the loaded fp16 model takes and returns float16"},
                {"open the fp16 file itself, or use precision fp32"});
  }
  Tensor result(dtype, tensor.shape());
  if (dtype == DType::float16) {
    std::ranges::transform(tensor.values<float>(), result.mutable_values<Float16>().begin(),
                           Float16::from);
    const auto overflows = [](float value) {
      return std::isfinite(value) && std::fabs(value) >= 65520;
    };
    if (std::ranges::any_of(tensor.values<float>(), overflows)) {
      log_new_warnings({{Level::warning, "fp16_overflow",
                         "an input has values beyond 65504, which become infinite in the fp16 "
                         "model; use precision fp32 to keep them"}});
    }
  } else {
    std::ranges::transform(tensor.values<Float16>(), result.mutable_values<float>().begin(),
                           [](Float16 value) { return static_cast<float>(value); });
  }
  return result;
}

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

// As it is destroyed, by the process that made it.
class EnginesToStore {
 public:
  EnginesToStore(std::unique_ptr<EngineCache> engines, cache::Use use)
      : engines_(std::move(engines)), use_(std::move(use)) {}
  EnginesToStore(const EnginesToStore&) = delete;
  EnginesToStore& operator=(const EnginesToStore&) = delete;
  ~EnginesToStore() {
    forks_ == os::forks() ? store_engines(*engines_, use_) : os::abandon(std::move(engines_));
  }

 private:
  std::shared_ptr<EngineCache> engines_;
  cache::Use use_;
  int forks_ = os::forks();
};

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
                                                       Group group, cache::Use& use) {
  std::unique_ptr<LoadedCandidate> loaded(new LoadedCandidate(model, candidate, std::move(group)));
  const model::ModelFile& file = loaded->file_;
  try {
    loaded->load_variant(route, use);
    if (!loaded->model_) return nullptr;
    loaded->digest_ = file.digest();
  } catch (const std::runtime_error&) {
    if (file.is_unchanged()) throw;
  }
  if (loaded->digest_.empty() || !file.is_unchanged()) throw model::ModelChanged(file.label());
  // A load leaves the parsed file, and the weights that were repacked, free in the heap.
  if (candidate.tuning.shrink_arena == true) os::release_free_memory();
  loaded->cache_ = std::move(use);
  return loaded;
}

LoadedCandidate::~LoadedCandidate() {
  if (!model_) return;
  model_.reset();
  // Not by default: the next load would have to fault all that memory in again.
  if (candidate_.tuning.shrink_arena == true) os::release_free_memory();
  if (engines_ && cache_) store_engines(*engines_, *cache_);
}

void LoadedCandidate::store_engines_at_exit() {
  if (!engines_) return;
  engines_->copy_the_model();
  static std::mutex mutex;
  static std::list<EnginesToStore> until_exit;
  const std::scoped_lock lock(mutex);
  until_exit.emplace_back(std::move(engines_), cache_.value());
}

void LoadedCandidate::load_variant(const Route& route, cache::Use& use) {
  influences_ = route.backend().influences(file_.info());
  const bool is_optimised = candidate_.variant->origin == Variant::Origin::optimised;
  if (is_optimised && (influences_.need_the_original || !influences_.unseen.empty() ||
                       route.resolved().request.profiler_folder))
    return;
  if (is_optimised) {
    model_ = variants::load_optimised(
        route.backend(), {file_, {}, candidate_.tuning},
        [&] { return route.cache_key(influences_); },
        route.resolved().request.settings.cache == "write", use);
    return;
  }
  if (influences_.unseen.empty())
    engines_ = EngineCache::prepare(route, file_, group_, influences_, use);
  if (engines_) load_with_engines(route, use);
  if (!model_) load_file(route, group_);
  if (!model_->accelerators.empty()) group_ = model_->accelerators;
}

void LoadedCandidate::load_file(const Route& route, const Group& group) {
  // A runtime loads on one core, which leaves another for the digest.
  const bool parallel = file_.info().size_bytes >= kDigestInParallelFrom;
  auto digest =
      std::async(parallel ? std::launch::async | std::launch::deferred : std::launch::deferred,
                 [this] { return file_.digest(); });
  model_ = route.backend().load({.model = file_,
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

void LoadedCandidate::run_converting(const Tensors& inputs, Tensors& outputs,
                                     const backends::RunControl& control) const {
  Tensors feeds;
  for (const auto& [name, tensor] : inputs) {
    feeds.add(name, convert(tensor, type_of(file_.info().inputs, name)));
  }
  Tensors results;
  for (const auto& output : outputs) results.add(output.name, {});
  model_->run(feeds, results, control);
  for (auto& [name, tensor] : outputs) {
    backends::deliver(convert(results[name], type_of(declared_.outputs, name)), tensor);
  }
}

}  // namespace whereon::session

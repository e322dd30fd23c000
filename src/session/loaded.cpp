#include "session/loaded.hpp"

#include <cmath>
#include <future>

#include "core/logging.hpp"
#include "os/process.hpp"
#include "session/optimised.hpp"

namespace whereon::session {
namespace {

// Below this, starting a thread costs more than the digest.
constexpr std::uint64_t kDigestInParallelFrom = 1 << 20;

DType type_of(const std::vector<ValueInfo>& values, const std::string& name) {
  return std::ranges::find(values, name, &ValueInfo::name)->dtype;
}

bool types_differ(const std::vector<ValueInfo>& ours, const std::vector<ValueInfo>& theirs) {
  return &ours != &theirs && std::ranges::any_of(ours, [&](const ValueInfo& value) {
    return value.dtype != type_of(theirs, value.name);
  });
}

// Between float32 and float16, the only difference that `Weights` lets through.
Tensor convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype || tensor.kind() != Tensor::Kind::tensor) return tensor;
  if (tensor.on_device()) {
    throw Error(ErrorCode::input,
                strf("{} is in a device's memory, where whereon cannot convert it to {}",
                     tensor.describe(), to_string(dtype)),
                {"the fp16 weights that are loaded take and return float16"},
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
                         "an input has values past 65504, which become infinite for the fp16 "
                         "weights; use precision fp32 to keep them"}});
    }
  } else {
    std::ranges::transform(tensor.values<Float16>(), result.mutable_values<float>().begin(),
                           [](Float16 value) { return static_cast<float>(value); });
  }
  return result;
}

}  // namespace

ModelChanged::ModelChanged(const std::string& label)
    : Error(ErrorCode::model, strf("{} changed while it was in use", label), {},
            {"open it again once it is completely written"}) {}

Loaded::Loaded(const Context& context, Group group, const std::vector<Device>& devices,
               const model::ModelFile& file, const ModelInfo& declared)
    : group_(std::move(group)),
      file_(&file),
      declared_(&declared),
      converts_(types_differ(declared.inputs, file.info().inputs) ||
                types_differ(declared.outputs, file.info().outputs)) {
  try {
    load(context, devices);
    digest_ = file.digest();
  } catch (const std::runtime_error&) {
    if (file.is_unchanged()) throw;
  }
  if (digest_.empty() || !file.is_unchanged()) throw ModelChanged(file.label());
  // A load leaves the parsed file, and the weights that were repacked, free in the heap.
  if (context.plan.tuning.shrink_arena == true) os::release_free_memory();
}

Loaded::~Loaded() {
  if (!engines_) return;
  engine_.reset();
  try {
    engines_->store(cache_);
    log_new_warnings(cache_.diagnostics);
  } catch (const std::exception& error) {
    log(Level::warning, error.what());
  }
}

void Loaded::load(const Context& context, const std::vector<Device>& devices) {
  if (const auto store = store_for(context)) {
    cache_.report.status = "unused";
    if (const auto reason = store->distrust()) {
      cache_.diagnostics.push_back(
          {Level::warning, "cache_unusable", strf("the cache is not used: {}", *reason)});
    } else if (!group_.empty()) {
      engines_ = Engines::prepare(context, *store, *file_, group_, devices, cache_);
    } else if (context.backend().can_save_optimised() && file_->info().format == "onnx") {
      engine_ = load_optimised(context, *store, *file_, cache_);
    }
  }
  if (engines_) load_with_engines(context);
  if (!engine_) load_as_it_is(context, group_);
}

void Loaded::load_as_it_is(const Context& context, const Group& group) {
  // A runtime loads on one core, which leaves another for the digest.
  const bool parallel = file_->info().size_bytes >= kDigestInParallelFrom;
  auto digest =
      std::async(parallel ? std::launch::async | std::launch::deferred : std::launch::deferred,
                 [this] { return file_->digest(); });
  engine_ = context.backend().load({*file_, group, context.plan.tuning, context.plan.cpu_allowed});
  digest.get();
}

void Loaded::load_with_engines(const Context& context) {
  const bool was_given_engines = engines_->is_hit();
  try {
    load_as_it_is(context, engines_->group());
  } catch (const backends::Refusal& refusal) {
    if (refusal.unregistered) {  // this version of the provider does not know the options
      engines_.reset();
      cache_.report = {.status = "unused"};
      return;
    }
    if (!was_given_engines) throw;
    engines_->start_afresh();
    cache_.report.entry.reset();
    cache_.note_damage(refusal.what());
    load_as_it_is(context, engines_->group());
  }
  group_ = engines_->group();
  engines_->store(cache_);
}

CacheReport Loaded::cache_report() const {
  CacheReport report = cache_.report;
  if (engines_ && engines_->is_hit()) report.status = "hit";
  return report;
}

void Loaded::run_converting(const Tensors& inputs, Tensors& outputs,
                            const backends::Wishes& wishes) const {
  Tensors feeds;
  for (const auto& [name, tensor] : inputs) {
    feeds.add(name, convert(tensor, type_of(file_->info().inputs, name)));
  }
  Tensors results;
  for (const auto& output : outputs) results.add(output.name, {});
  engine_->run(feeds, results, wishes);
  for (auto& [name, tensor] : outputs) {
    backends::deliver(convert(results[name], type_of(declared_->outputs, name)), tensor);
  }
}

}  // namespace whereon::session

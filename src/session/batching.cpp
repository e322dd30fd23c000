#include "session/batching.hpp"

#include "core/finally.hpp"
#include "model/numerics.hpp"
#include "providers/provider.hpp"
#include "session/loaded_candidate.hpp"

namespace whereon::session {
namespace {

batching::Batcher::Options options_for(const Route& route, const LoadedCandidate& loaded,
                                       const batching::Layout& layout) {
  const Settings& settings = route.resolved().request.settings;
  bool is_accelerated = false;
  bool compiles = loaded.candidate().backend == "openvino";
  for (const Step& step : loaded.group()) {
    const auto* provider = providers::find(step.name);
    is_accelerated = is_accelerated || route.device_of(step).kind != DeviceKind::cpu;
    compiles = compiles || provider == nullptr || provider->compiles;
  }
  // Where numbers are rounded more coarsely, a difference in the last bit can grow.
  const ModelInfo& file = loaded.file().info();
  const DType lowest = model::lowest_floating_type(file);
  const bool is_coarse = is_accelerated || route.tuning().precision ||
                         file.numerics().quantization || lowest == DType::float16 ||
                         lowest == DType::bfloat16;
  return {.splits = loaded.candidate().batching.value_or("off") != "off",
          .trims = loaded.candidate().batching == "trim" && layout.mask,
          .pads = settings.merge_runs == true && layout.mask,
          .sizing = batching::sizing_for(
              loaded.model().applied.intra_threads.value_or(route.resolved().host.cpus.allowed),
              is_accelerated, compiles),
          .tolerance = is_coarse ? 0.1 : 1e-3};
}

}  // namespace

Batching::Batching(const Route& route, const LoadedCandidate& loaded) : loaded_(loaded) {
  const Settings& settings = route.resolved().request.settings;
  if (loaded.candidate().batching.value_or("off") == "off" && settings.merge_runs != true) return;
  const backends::Influences& influences = loaded.influences();
  const batching::Proof& proof = proof_.emplace(
      influences.unseen.empty() && !influences.known.contains("initializers")
          ? batching::prove(loaded.file())
          : batching::Proof{std::nullopt, "the application's options may change the model"});
  if (!proof.layout) return;
  batcher_.emplace(loaded.declared(), *proof.layout, options_for(route, loaded, *proof.layout));
  if (settings.merge_runs == true) merger_.emplace(std::make_shared<batching::Merger>(*batcher_));
}

bool Batching::run(Call& call, Meter& meter) const {
  if (!batcher_) return false;
  if (!call.is_plain()) {
    batcher_->note_whole(
        "a call has more to it than arrays in and arrays out, as with an IO binding");
    return false;
  }
  auto batch = batcher_->read(*call.inputs());
  if (!batch) return false;
  batching::Merger* merger = !merger_ ? nullptr : &merger_->get([&](const auto& /*parents*/) {
    return std::make_shared<batching::Merger>(*batcher_);
  });
  const bool merges = merger != nullptr && merger->takes(*batch);
  if (!merges && !batcher_->changes(*batch)) return false;
  call.compute([&](const Tensors& inputs, Tensors& outputs, const backends::RunControl& control) {
    const os::InRuntime in_runtime;
    // In place of the one that the run counts as when it ends.
    const Finally discount([&] { meter.count_portions(-1); });
    const auto run = [&](const Tensors& feeds, Tensors& results) {
      if (control.stop != nullptr && control.stop->requested())
        throw backends::Refusal("the run was stopped");
      meter.count_portions(1);
      loaded_.run(feeds, results, control);
    };
    if (!merges) return batcher_->run(std::move(*batch), inputs, outputs, run);
    if (merger->run(*batch, inputs, outputs, control.stop, run)) meter.count_merged(1);
  });
  return true;
}

Entries Batching::influences() const {
  Entries entries;
  if (batcher_ && batcher_->options().splits)
    entries["batching"] = batcher_->options().trims ? "trim" : "split";
  if (merger_) entries["merge_runs"] = "true";
  return entries;
}

std::optional<Diagnostic> Batching::diagnostic() const {
  constexpr const char* kCode = "batching_unused";
  if (!proof_) return std::nullopt;
  if (!batcher_) return {{Level::warning, kCode, "every run goes whole: " + proof_->obstacle}};
  if (const auto why = batcher_->why_whole())
    return {{Level::warning, kCode, "runs have gone whole: " + *why}};
  if (loaded_.candidate().batching != "trim" || batcher_->options().trims) return std::nullopt;
  return {{Level::info, kCode, "batches are split, but their rows go whole: " + proof_->obstacle}};
}

}  // namespace whereon::session

#include "backends/ort/tuning.hpp"

#include "core/tuning_fields.hpp"
#include "providers/session_options.hpp"

namespace whereon::backends::ort {
namespace {

constexpr const char* kIntraSpin = "session.intra_op.allow_spinning";
constexpr const char* kInterSpin = "session.inter_op.allow_spinning";
constexpr const char* kStopSpinning = "session.force_spinning_stop";
constexpr const char* kSpinDuration = "session.intra_op.spin_duration_us";

// Threads that are stopped as a run ends must be woken for the next, which costs a small streaming
// model a tenth of its time. From 1.26 they can wait a while instead. That also holds within a run,
// where it costs a large model on many cores a fifth.
constexpr const char* kShortSpin = "500";
constexpr std::uint64_t kSmallModel = 4'000'000;

bool should_spin_briefly(const RuntimeInfo& runtime, const LoadRequest& request) {
  const Names numbers = split(runtime.version, '.');
  const Entries& raw = request.tuning.session_options;
  return request.tuning.idle_between_runs == true &&
         request.model.info().size_bytes < kSmallModel && !raw.contains(kStopSpinning) &&
         !raw.contains(kSpinDuration) &&
         (parse_integer(numbers.at(0)) > 1 || parse_integer(numbers.at(1)) >= 26);
}

// Those that whereon itself needs.
Entries entries_for(const RuntimeInfo& runtime, const LoadRequest& request) {
  Entries entries;
  const ModelInfo& info = request.model.info();
  // The runtime would go by the file's name.
  if (info.path && (info.format == "ort") != (lower(utf8(info.path->extension())) == ".ort"))
    entries["session.load_model_format"] = upper(info.format);
  if (records_placement(runtime, info)) entries["session.record_ep_graph_assignment_info"] = "1";
  if (!request.cpu_allowed) entries[kNoCpuFallback] = "1";
  if (should_spin_briefly(runtime, request)) entries[kSpinDuration] = kShortSpin;
  // Packing the weights is most of what is left of such a load. In parallel it peaks higher.
  if (request.optimised && request.tuning.shrink_arena != true)
    entries["session.prepack.enable_parallel"] = "1";
  if (request.save_optimised) {  // weights in a file of their own are mapped rather than parsed
    entries["session.optimized_model_external_initializers_file_name"] = "weights.bin";
    entries["session.optimized_model_external_initializers_min_size_in_bytes"] = "1024";
  }
  const auto& folder = request.model.external_folder();
  if (!request.model.info().path && folder && !request.model.info().external_data.empty()) {
    if (runtime.api_version < 21) {
      throw Error(
          ErrorCode::unavailable,
          "external weights that are not beside the model's file need ONNX Runtime 1.21 or newer",
          {}, {"upgrade the runtime"});
    }
    entries[providers::kWeightsFolder] = utf8(*folder);
  }
  return entries;
}

}  // namespace

bool records_placement(const RuntimeInfo& runtime, const ModelInfo& model) {
  return runtime.api_version >= kPlacementApi && model.format == "onnx";
}

Recipe recipe_for(const RuntimeInfo& runtime, const Plugins& plugins,
                  std::span<const Step> accelerators, const Tuning& tuning,
                  const LoadRequest* request) {
  if (tuning.opt_level == "layout" && runtime.api_version < 23) {
    throw Error(ErrorCode::unavailable, "opt_level layout needs ONNX Runtime 1.23 or newer",
                {strf("{} is ONNX Runtime {}", utf8(runtime.path), runtime.version)},
                {"use opt_level extended or all, or upgrade the runtime"});
  }
  Recipe recipe{tuning, request != nullptr ? entries_for(runtime, *request) : Entries()};
  const bool spins_briefly = recipe.entries.contains(kSpinDuration);
  recipe.entries.insert(tuning.session_options.begin(), tuning.session_options.end());
  const auto offer = [&](const char* key, std::optional<bool> value) {
    if (value) recipe.entries.emplace(key, *value ? "1" : "0");
  };
  offer(kIntraSpin, tuning.spin);
  offer(kInterSpin, tuning.spin);
  if (!spins_briefly) offer(kStopSpinning, tuning.idle_between_runs);
  for (const Step& step : accelerators) {
    recipe.accelerators.push_back(fit(step, runtime, plugins, tuning));
    const auto* provider = providers::find(step.name);
    if (provider != nullptr && provider->runs_serially) recipe.runs_serially = true;
  }
  if (recipe.runs_serially) recipe.tuning.parallel = recipe.tuning.memory_pattern = false;
  return recipe;
}

AppliedSettings accepted(const Tuning& tuning, const Entries& entries) {
  const auto sent = [&](const char* key) {
    return entries.contains(key) ? std::optional(entries.at(key) == "1") : std::nullopt;
  };
  const bool spins_briefly =
      entries.contains(kSpinDuration) && !tuning.session_options.contains(kSpinDuration);
  AppliedSettings applied;
  for_each_tuning_field([](const char*, auto& to, const auto& from) { to = from; }, applied,
                        tuning);
  if (applied.parallel && applied.inter_threads == 1) applied.parallel = false;
  applied.spin = sent(kIntraSpin);
  applied.idle_between_runs = spins_briefly ? true : sent(kStopSpinning);
  std::erase_if(applied.session_options,
                [&](const auto& entry) { return !entries.contains(entry.first); });
  return applied;
}

}  // namespace whereon::backends::ort

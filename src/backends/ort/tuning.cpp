#include "backends/ort/tuning.hpp"

#include "providers/provider.hpp"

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

bool should_spin_briefly(const Offerings& runtime, const Attempt& attempt) {
  const Names numbers = split(runtime.version, '.');
  const Entries& raw = attempt.tuning.session_options;
  return attempt.tuning.idle_between_runs == true &&
         attempt.model.info().size_bytes < kSmallModel && !raw.contains(kStopSpinning) &&
         !raw.contains(kSpinDuration) &&
         (parse_integer(numbers.at(0)) > 1 || parse_integer(numbers.at(1)) >= 26);
}

}  // namespace

void check_supported(const Offerings& runtime, const Tuning& tuning) {
  if (tuning.opt_level != "layout" || runtime.api_version >= 23) return;
  throw Error(ErrorCode::unavailable, "opt_level layout needs ONNX Runtime 1.23 or newer",
              {strf("{} is ONNX Runtime {}", utf8(runtime.path), runtime.version)},
              {"use opt_level extended or all, or upgrade the runtime"});
}

bool records_placement(const Offerings& runtime, const ModelInfo& model) {
  return runtime.api_version >= kPlacementApi && model.format == "onnx";
}

Entries entries_for(const Offerings& runtime, const Attempt& attempt) {
  Entries entries;
  const ModelInfo& info = attempt.model.info();
  // The runtime would go by the file's name.
  if (info.path && (info.format == "ort") != (lower(utf8(info.path->extension())) == ".ort"))
    entries["session.load_model_format"] = upper(info.format);
  if (records_placement(runtime, info)) entries["session.record_ep_graph_assignment_info"] = "1";
  if (!attempt.cpu_allowed) entries[kNoCpuFallback] = "1";
  if (should_spin_briefly(runtime, attempt)) entries[kSpinDuration] = kShortSpin;
  // Packing the weights is most of what is left of such a load. In parallel it peaks higher.
  if (attempt.is_optimised && attempt.tuning.shrink_arena != true)
    entries["session.prepack.enable_parallel"] = "1";
  if (attempt.save_optimised) {  // weights in a file of their own are mapped rather than parsed
    entries["session.optimized_model_external_initializers_file_name"] = "weights.bin";
    entries["session.optimized_model_external_initializers_min_size_in_bytes"] = "1024";
  }
  const auto& folder = attempt.model.external_folder();
  if (!attempt.model.info().path && folder && !attempt.model.info().external_data.empty()) {
    if (runtime.api_version < 21) {
      throw Error(
          ErrorCode::unavailable,
          "external weights that are not beside the model's file need ONNX Runtime 1.21 or newer",
          {}, {"upgrade the runtime"});
    }
    entries["session.model_external_initializers_file_folder_path"] = utf8(*folder);
  }
  return entries;
}

Entries session_entries(const Tuning& tuning, Entries own) {
  const bool spins_briefly = own.contains(kSpinDuration);
  own.insert(tuning.session_options.begin(), tuning.session_options.end());
  const auto offer = [&](const char* key, std::optional<bool> value) {
    if (value) own.emplace(key, *value ? "1" : "0");
  };
  offer(kIntraSpin, tuning.spin);
  offer(kInterSpin, tuning.spin);
  if (!spins_briefly) offer(kStopSpinning, tuning.idle_between_runs);
  return own;
}

AppliedSettings accepted(const Tuning& tuning, const Entries& entries) {
  const auto sent = [&](const char* key) {
    return entries.contains(key) ? std::optional(entries.at(key) == "1") : std::nullopt;
  };
  const bool spins_briefly =
      entries.contains(kSpinDuration) && !tuning.session_options.contains(kSpinDuration);
  AppliedSettings applied{.policy = tuning.policy,
                          .opt_level = tuning.opt_level,
                          .intra_threads = tuning.intra_threads,
                          .threads_decided_by = tuning.threads_decided_by,
                          .inter_threads = tuning.inter_threads,
                          .cpu_arena = tuning.cpu_arena,
                          .spin = sent(kIntraSpin),
                          .idle_between_runs = spins_briefly ? true : sent(kStopSpinning),
                          .shrink_arena = tuning.shrink_arena,
                          .session_options = tuning.session_options};
  std::erase_if(applied.session_options,
                [&](const auto& entry) { return !entries.contains(entry.first); });
  return applied;
}

bool runs_serially(std::span<const Step> accelerators) {
  return std::ranges::any_of(accelerators, [](const Step& step) {
    const auto* provider = providers::find(step.name);
    return provider != nullptr && provider->runs_serially;
  });
}

}  // namespace whereon::backends::ort

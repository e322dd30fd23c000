#include <whereon/timeline.hpp>

#include "cache/scratch.hpp"
#include "core/caller.hpp"
#include "session/state.hpp"

namespace whereon {
namespace {

constexpr std::size_t kWarmUpRounds = 2;
// The profiler keeps each node of each run, at a kilobyte apiece.
constexpr std::size_t kMostTimedRuns = 32;

}  // namespace

Timeline time_nodes(const fs::path& model, const std::vector<Tensors>& cases, double seconds,
                    const Settings& settings) {
  if (cases.empty()) throw Error(ErrorCode::input, "there are no inputs to time the model on");
  const auto scratch = cache::Scratch::temporary();
  settings::Layered layered = session::layer_over_process(settings, model);
  layered.profiler_folder = scratch.path();
  layered.settings.record.reset();
  session::State state(session::Runner::open(layered, model));
  Tensors outputs;
  const auto run_round = [&] {
    for (const Tensors& inputs : cases) state.run(inputs, outputs, /*has_buffers=*/false, {});
  };

  for (std::uint64_t moves = UINT64_MAX; moves != state.meter().stats().moves;) {
    moves = state.meter().stats().moves;
    for (std::size_t round = 0; round < kWarmUpRounds; ++round) run_round();
  }
  Timeline timeline{.report = state.runner().report()};
  backends::Profiler* profiler = state.runner().profiler();
  if (profiler == nullptr) {
    throw Error(ErrorCode::unavailable,
                strf("the {} backend has no profiler", timeline.report.backend), {},
                {strf("use {} or {}", spelled("backend", "ort"), spelled("backend", "openvino"))});
  }
  const Stats before = state.meter().stats();
  try {
    profiler->start();
    do {
      run_round();
      timeline.runs += cases.size();
      timeline.seconds = state.meter().stats().latency.seconds - before.latency.seconds;
    } while (timeline.seconds < seconds && timeline.runs + cases.size() <= kMostTimedRuns);
    if (state.meter().stats().moves != before.moves)
      throw backends::Refusal("the session moved to another provider meanwhile");
    profiler->finish(timeline);
  } catch (const backends::Refusal& refusal) {
    throw Error(ErrorCode::inference, "the model could not be profiled", {refusal.what()});
  }
  return timeline;
}

}  // namespace whereon

#include <whereon/tune.hpp>

#include "core/text.hpp"
#include "recording/recording.hpp"
#include "tools/tune/search.hpp"

namespace whereon {

TuneResult tune(const fs::path& model, const TuneOptions& options) {
  const std::string aim = one_of("aim", options.aim, {"latency", "throughput", "memory"});
  if (!(options.budget > 0)) throw Error(ErrorCode::config, "the budget must be above 0");
  tools::check_tolerance(options.tolerance);
  return tools::Search(model, options, aim).run();
}

std::vector<Tensors> recorded_inputs(const fs::path& recording, const fs::path& model) {
  Workload workload;
  tools::add_cases(workload, recording::cases_for(recording, model));
  return workload.inputs;
}

std::optional<Error> TunedRecording::failure() const {
  for (const TuneResult& result : models) {
    if (result.failure) return result.failure;
  }
  for (const auto& [model, error] : skipped) {
    if (error.code() == ErrorCode::output) return error;
  }
  return std::nullopt;
}

TunedRecording tune_recording(const fs::path& recording, const TuneOptions& options) {
  const auto models = recording::models_in(recording);
  if (models.empty()) {
    throw Error(ErrorCode::input, strf("{} is no recording", utf8(recording)), {},
                {"make one with python -m whereon --record FOLDER app.py"});
  }
  if (!options.workload.inputs.empty())
    throw Error(ErrorCode::config, "a recording has its own inputs", {},
                {"give the model in its place"});
  // A bound on one output is for the models that have it.
  TunedRecording result;
  ModelInfo all;
  std::vector<std::pair<fs::path, const recording::Recorded*>> intact;
  for (const auto& each : models) {
    try {
      append(all.outputs, inspect(intact.emplace_back(each.model(), &each).first).outputs);
    } catch (const Error& error) {
      result.skipped.emplace_back(each.copy, error);
    }
  }
  const auto bounds = intact.empty() ? std::vector<Bound>() : parse_bounds(options.accept, all);

  for (const auto& [model, recorded] : intact) {
    try {
      const ModelInfo info = inspect(recorded->model());
      TuneOptions own = options;
      tools::add_cases(own.workload, recorded->cases());
      own.accept.clear();
      for (const auto& bound : bounds) {
        if (!bound.output || contains(names_of(info.outputs), *bound.output))
          own.accept.push_back(bound.text);
      }
      if (own.accept.empty() && !bounds.empty())
        throw Error(ErrorCode::config, "no bound is for any of its outputs");
      result.models.push_back(tune(info.path.value(), own));
    } catch (const Error& error) {
      result.skipped.emplace_back(model, error);
    }
  }
  if (result.models.empty()) throw Error(result.skipped.front().second);
  return result;
}

}  // namespace whereon

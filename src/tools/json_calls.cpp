#include "tools/json_calls.hpp"

#include <whereon/profile.hpp>
#include <whereon/tune.hpp>

#include "core/text.hpp"
#include "os/output.hpp"
#include "recording/recording.hpp"
#include "tools/destinations.hpp"
#include "tools/doctor/doctor.hpp"
#include "tools/model_under_test.hpp"

namespace whereon::tools {
namespace {

class OptionReader {
 public:
  explicit OptionReader(const JsonCall& call) : call_(call) {
    if (!call.options.is_object())
      throw Error(ErrorCode::config, "the options must be a JSON object");
  }

  /// Leaves the default in `field` if the option is not given.
  template <class T>
  OptionReader& read(const char* key, T& field) {
    known_.emplace_back(key);
    const Json given = call_.options.value(key, Json());
    try {
      // The way back shows what the conversion would lose, such as a fraction or a sign.
      if (given.is_null() || (given.get_to(field), given.is_structured() || Json(field) == given))
        return *this;
    } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): the error follows
    }
    throw Error(ErrorCode::config, strf("{} cannot be {}", key, show(given)));
  }

  OptionReader& read(Workload& workload) {
    std::optional<fs::path> recording;
    read("recording", recording);
    if (recording) {
      add_cases(workload, recording::cases_for(*recording, call_.model.value()));
    } else {
      workload.inputs = call_.inputs;
    }
    return read("dims", workload.dims).read("shapes", workload.shapes).read("seed", workload.seed);
  }
  OptionReader& read(Tolerance& tolerance) {
    return read("tolerance", tolerance.relative).read("atol", tolerance.absolute);
  }
  OptionReader& read(Supervision& supervision) {
    supervision.progress = call_.progress;
    return read("time_limit", supervision.time_limit)
        .read("command", supervision.command)
        .read("python", supervision.python);
  }

  /// Refuses the options that were not read.
  void finish() const {
    for (const auto& [key, value] : call_.options.items()) {
      if (!contains(known_, key))
        throw Error(ErrorCode::config, strf("unknown option {}", quote(key)), {},
                    name_hints(key, known_));
    }
  }

 private:
  const JsonCall& call_;
  Names known_;
};

// Settings, among which "model" may name another file.
Candidate candidate_of(const std::string& name, Json settings) {
  Candidate candidate{name};
  if (settings.is_object() && settings.value("model", Json()).is_string()) {
    candidate.model = settings.at("model").get<fs::path>();
    settings.erase("model");
  }
  candidate.settings = Settings::from_json(dump(settings));
  return candidate;
}

template <class Result>
std::string answer(const JsonCall& call, const Result& result) {
  if (call.html != nullptr) *call.html = result.to_html();
  return result.to_json();
}

std::string call_tune(const fs::path& model, const JsonCall& call, OptionReader& given) {
  TuneOptions options{call.settings};
  given.read("accept", options.accept).read("accept_command", options.accept_command);
  if (options.is_lossy()) options.budget = kBudgetWithBounds;
  given.read("aim", options.aim)
      .read("budget", options.budget)
      .read("export_dir", options.export_dir)
      .read(options.workload)
      .read(options.tolerance)
      .read(options.supervision)
      .finish();
  return recording::models_in(model).empty() ? answer(call, tune(model, options))
                                             : answer(call, tune_recording(model, options));
}

// For `bench` and `profile`.
BenchOptions options_to_compare(const JsonCall& call, OptionReader& given) {
  BenchOptions options{call.settings};
  std::vector<std::pair<std::string, Json>> compare;
  given.read("compare", compare)
      .read("seconds", options.seconds)
      .read(options.workload)
      .read(options.supervision)
      .finish();
  for (const auto& [name, settings] : compare)
    options.compare.push_back(candidate_of(name, settings));
  return options;
}

std::string call_profile(const fs::path& model, const JsonCall& call, OptionReader& given) {
  std::optional<fs::path> trace;
  given.read("trace", trace);
  const auto options = options_to_compare(call, given);
  if (trace) {
    Destinations destinations(model, options.settings);
    destinations.spare(options.workload);
    for (const Candidate& candidate : options.compare) destinations.spare(candidate);
    destinations.check_file(*trace);
  }
  const auto result = profile_time(model, options);
  if (trace) os::write_file(*trace, result.to_trace());
  return answer(call, result);
}

}  // namespace

std::string call_tool(std::string_view tool, const JsonCall& call) {
  OptionReader given(call);
  const auto model = [&] {
    if (!call.model) throw Error(ErrorCode::config, strf("{} needs a model", tool));
    return *call.model;
  };
  if (tool == "bench") return answer(call, bench(model(), options_to_compare(call, given)));
  if (tool == "profile") return call_profile(model(), call, given);
  if (tool == "doctor") {
    doctor::Options options{call.settings, call.model};
    given.read("full", options.full).read(options.supervision).finish();
    return doctor::examine(options).to_json();
  }
  if (tool == "verify") {
    VerifyOptions options{.settings = call.settings, .expected = call.expected};
    Json reference;
    given.read("runs", options.runs)
        .read("accept", options.accept)
        .read("reference", reference)
        .read("save", options.save)
        .read(options.workload)
        .read(options.tolerance)
        .read(options.supervision)
        .finish();
    if (!reference.is_null()) options.reference = candidate_of("", reference);
    return verify(model(), options).to_json();
  }
  if (tool == "tune") return call_tune(model(), call, given);
  if (tool == "derive") {
    DeriveOptions options{.settings = call.settings};
    std::optional<fs::path> file;
    given.read("output", file)
        .read("precision", options.precision)
        .read("accept", options.accept)
        .read(options.workload)
        .read(options.supervision)
        .finish();
    if (!file) throw Error(ErrorCode::config, "derive needs the option output");
    return derive(model(), *file, options).to_json();
  }
  if (tool == "warm_cache") {
    WarmOptions options{call.settings};
    Workload workload;
    bool random = false;
    given.read("random", random).read(workload).read(options.supervision).finish();
    if (random || !workload.inputs.empty() || !workload.dims.empty() || !workload.shapes.empty())
      options.workload = workload;
    return warm_cache(model(), options).to_json();
  }
  bool tuned = false;
  if (tool != "stored_profile") given.read("tuned", tuned);
  given.finish();
  if (tool == "list_cache") return (tuned ? list_tuned : list_cache)(call.settings).to_json();
  if (tool == "clear_cache")
    return (tuned ? clear_tuned : clear_cache)(call.model, call.settings).to_json();
  if (tool != "stored_profile")
    throw Error(ErrorCode::config, strf("unknown tool {}", quote(tool)));
  const auto profile = stored_profile(model(), call.settings);
  return profile ? profile->settings.to_json() : "null";
}

}  // namespace whereon::tools

#include "tools/derive/recipes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.hpp"
#include "os/environments.hpp"
#include "os/output.hpp"
#include "recording/recording.hpp"

namespace whereon::tools {
namespace {

constexpr int kMostAttempts = 5;
// Of the allowed error, what an attempt aims at, and what is close enough to that.
constexpr double kAim = 0.9;
constexpr double kCloseEnough = 0.75;
constexpr std::size_t kLargestAnswer = 100'000'000;

// A share of the whole model's error, and the error ratio that it had.
struct Outcome {
  double share = 0;
  double ratio = 0;
};

// Where the line through both meets the aim, since the ratio may fall more slowly than the share.
double next_share(const Outcome& failing, const Outcome& other) {
  const double slope = (failing.ratio - other.ratio) / (failing.share - other.share);
  const double aimed =
      slope > 0 && std::isfinite(slope) ? failing.share - ((failing.ratio - kAim) / slope) : 0;
  const double least = other.share < failing.share ? other.share : 0;
  return std::clamp(aimed, std::lerp(least, failing.share, 0.1),
                    std::lerp(least, failing.share, 0.7));
}

// They are installed with the command, so that they are of its version.
fs::path recipes_of(const fs::path& command) {
  const fs::path home = fs::weakly_canonical(command).parent_path();
  std::vector<std::string> causes;
  for (const auto folder : split(WHEREON_BUNDLED_FOLDERS, ':')) {
    const fs::path recipes = (home / folder / "recipes").lexically_normal();
    if (is_file(recipes / "whereon_recipes/job.py")) return recipes;
    causes.push_back(strf("it is not {}", utf8(recipes)));
  }
  throw Error(ErrorCode::unavailable, "deriving a model needs whereon's folder recipes", causes,
              {"copy that folder from whereon's installation to one of these places"});
}

}  // namespace

void expect_derivable(const ModelInfo& model) {
  const auto refuse = [&](const std::string& why) {
    throw Error(ErrorCode::model, strf("{} is {}", utf8(model.path.value_or("the model")), why), {},
                {"give the model's fp32 ONNX file"});
  };
  if (model.numerics().quantization) refuse("already quantised");
  if (model.precision() == "fp16" || model.precision() == "bf16")
    refuse("already in " + *model.precision());
  if (model.format != "onnx") refuse("in ONNX Runtime's own format, which cannot be edited");
}

Recipes::Recipes(ModelUnderTest& subject, const std::vector<Tensors>& calibration, fs::path name)
    : subject_(&subject), scratch_(cache::Scratch::temporary()), name_(std::move(name)) {
  expect_derivable(subject.info);
  for (std::size_t i = 0; i < calibration.size(); ++i) {
    recording::write_case(scratch_.path() / strf("{:06}{}", i, recording::kCaseExtension),
                          calibration[i]);
  }
  const model::ModelFile& file = subject.file.value();
  model_ = file.info().path.value();
  if (file.reach() == model::Reach::plain) return;
  // Python's onnx follows neither links nor other names to the weights.
  model_ = scratch_.path() / "source/model.onnx";
  fs::create_directory(model_.parent_path());
  file.with_true_locations().copy_to(model_);
}

Json Recipes::answer_of(const fs::path& python) const {
  const fs::path answer = scratch_.path() / "answer.json";
  std::error_code ignored;
  fs::remove(answer, ignored);
  Entries environment = subject_->supervisor.environment;
  environment["_WHEREON_MODEL"] = utf8(model_);
  environment["ORT_DISABLE_TELEMETRY"] = "1";
  const fs::path recipes = recipes_of(subject_->supervisor.supervision.command.value());
  try {
    os::Child child(python, {"-B", utf8(recipes), utf8(scratch_.path())}, environment);
    while (child.exchange(kTickSeconds)) subject_->supervisor.tick();
    subject_->supervisor.tick();
    if (is_file(answer)) return Json::parse(read_file(answer, kLargestAnswer, ErrorCode::output));
    if (const auto crash = child.crash()) {
      return {{"causes", Json::array({strf("Python crashed ({})", *crash)})},
              {"hints", Json::array({"see that there is enough memory"})}};
    }
    return {{"unfit", quote(split(trim(child.printed()), '\n').back())}};
  } catch (const std::system_error& error) {
    return {{"unfit", error.code().message()}};
  }
}

const Derived& Recipes::derive(const std::string& precision, double error_share, double seconds) {
  const std::pair key(precision, error_share);
  if (made_.contains(key)) return made_.at(key);
  Supervisor& supervisor = subject_->supervisor;
  supervisor.doing =
      error_share < 1 ? "finding the layers that cause the error" : "deriving " + precision;
  const fs::path output = fs::path(strf("derived-{}", made_.size())) / name_;
  const Json job = {{"precision", precision},
                    {"error_share", error_share},
                    {"seconds", seconds},
                    {"output", output},
                    {"custom_ops", subject_->settings.custom_ops}};
  os::write_file(scratch_.path() / "job.json", dump(job));

  std::vector<std::string> causes;
  const auto& chosen = supervisor.supervision.python;
  for (const fs::path& python : chosen
                                    ? std::vector{*chosen}
                                    : os::python_programs(supervisor.supervision.command.value())) {
    const Json answer = answer_of(python);
    if (answer.contains("causes")) {
      causes.clear();
      for (const Json& cause : answer.at("causes"))
        causes.push_back(one_line(cause.get<std::string>()));
      throw Error(ErrorCode::model,
                  strf("cannot derive {} from {}", precision, utf8(subject_->model)), causes,
                  answer.at("hints").get<std::vector<std::string>>());
    }
    if (answer.contains("unfit")) {
      causes.push_back(strf("{}: {}", utf8(python), answer.at("unfit").get<std::string>()));
      continue;
    }
    Derived derived{scratch_.path() / output, answer.at("converted")};
    for (const Json& each : answer.at("left"))
      derived.left.push_back({each.at("name"), each.at("op"), each.at("reason")});
    return made_[key] = std::move(derived);
  }
  throw Error(ErrorCode::unavailable, "deriving a model needs a Python with onnx and onnxruntime",
              causes, {"pip install \"whereon[derive]\""});
}

const Derived& Recipes::whole(const std::string& precision) {
  const Derived& derived = derive(precision, 1, 0);
  if (derived.converted != 0) return derived;
  std::set<std::string> reasons;
  for (const LeftLayer& layer : derived.left)
    reasons.insert(strf("{}: {}", layer.op, layer.reason));
  throw Error(ErrorCode::model, strf("the model has no layer that can be in {}", precision),
              {reasons.begin(), reasons.end()});
}

void Recipes::search(double seconds,
                     const std::function<std::optional<double>(const Derived&)>& attempt,
                     const std::string& precision) {
  whole(precision);
  // The least share that has failed, and the largest that has passed or else the failure before.
  Outcome failing;
  Outcome other;
  bool has_passed = false;
  double share = 1;
  std::map<std::size_t, double> ratios;
  for (int attempts = 0; attempts < kMostAttempts; ++attempts) {
    const Derived& derived = derive(precision, share, seconds);
    if (derived.converted != 0 && !ratios.contains(derived.converted)) {
      const auto answer = attempt(derived);
      if (!answer) return;
      ratios[derived.converted] = *answer;
    }
    const double ratio = derived.converted == 0 ? 0 : ratios.at(derived.converted);
    if (ratio <= 1 && (share == 1 || ratio >= kCloseEnough)) return;
    has_passed = has_passed || ratio <= 1;
    if (!has_passed) other = failing;
    (ratio <= 1 ? other : failing) = {share, ratio};
    share = next_share(failing, other);
  }
}

}  // namespace whereon::tools

#include "tools/doctor/trial.hpp"

#include <cmath>

#include <whereon/whereon.hpp>

#include "core/json.hpp"
#include "core/text.hpp"
#include "os/process.hpp"
#include "tools/doctor/tiny_model.hpp"
#include "tools/elements.hpp"
#include "tools/inputs.hpp"

namespace whereon::tools::doctor {
namespace {

// Some faults show only from the second run on.
constexpr int kRuns = 3;

// Infinite where the shapes, the strings or the NaNs differ.
double difference(const Tensor& actual, const Tensor& expected) {
  if (actual.describe() != expected.describe()) return HUGE_VAL;
  if (expected.dtype() == DType::string) {
    return std::ranges::equal(actual.values<std::string>(), expected.values<std::string>())
               ? 0
               : HUGE_VAL;
  }
  double largest_gap = 0;
  double largest_value = 0;
  for (std::size_t i = 0; i < expected.size() * numbers_per_element(expected.dtype()); ++i) {
    const auto real = [i](const Tensor& tensor) {
      return std::visit([](auto value) { return static_cast<double>(value); }, load(tensor, i));
    };
    const double got = real(actual);
    const double wanted = real(expected);
    if (std::isfinite(wanted)) largest_value = std::max(largest_value, std::fabs(wanted));
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (!std::isfinite(got - wanted)) return HUGE_VAL;
    largest_gap = std::max(largest_gap, std::fabs(got - wanted));
  }
  return largest_value > 0 ? largest_gap / largest_value : largest_gap;
}

Tensors on_the_cpu(const fs::path& model, Settings settings, const Tensors& inputs,
                   const RunOptions& options) {
  settings.providers = {"cpu"};
  settings.precision = "auto";
  return Session::open(model, settings).run(inputs, options);
}

void run(const Json& trial, Settings settings, Json& answer) {
  const auto model = trial.contains("model")
                         ? std::optional(to_path(trial.at("model").get<std::string>()))
                         : std::nullopt;
  auto [bytes, inputs, expected] = tiny_model();
  if (!model) {
    settings.precision.reset();
    settings.fp16_model.reset();
  }
  const Session session =
      model ? Session::open(*model, settings)
            : Session::open(ModelBytes{std::as_bytes(std::span(bytes))}, settings);
  RunOptions options;
  if (model) {
    inputs = gather_inputs(session.model(), {.random = true});
    for (const auto& output : session.model().outputs) {
      if (output.dtype != DType::undefined) options.outputs.push_back(output.name);
    }
    expected = on_the_cpu(*model, settings, inputs, options);
  }
  double worst = 0;
  for (int i = 0; i < kRuns; ++i) {
    for (const auto& [name, tensor] : session.run(inputs, options))
      worst = std::max(worst, difference(tensor, expected[name]));
  }
  answer["report"] = Json::parse(session.report().to_json());
  answer["difference"] = worst;  // infinity becomes null
}

}  // namespace

std::string carry_out(std::string_view trial_text) {
  os::expect_to_crash();
  set_log_sink([](Level, std::string_view) {});
  const Json trial = parse_json(trial_text, ErrorCode::config);
  Json answer = Json::object();
  try {
    const Settings settings = Settings::from_json(dump(trial.at("settings")));
    const Report report = info(settings);
    answer["report"] = Json::parse(report.to_json());
    if (trial.contains("provider") &&
        report.accelerator_registered() == trial.at("provider").get<std::string>()) {
      run(trial, settings, answer);
    }
  } catch (const Error& error) {
    answer["error"] = Json::parse(error.to_json()).at("error");
  }
  return strf("{}{}\n", kAnswerMark, answer.dump());
}

}  // namespace whereon::tools::doctor

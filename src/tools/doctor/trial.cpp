#include "tools/doctor/trial.hpp"

#include <cmath>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/locate.hpp"
#include "tools/doctor/test_models.hpp"
#include "tools/model_under_test.hpp"
#include "tools/random_inputs.hpp"
#include "tools/verify/check.hpp"

namespace whereon::tools::doctor {
namespace {

// Some faults show only from the second run on.
constexpr int kRuns = 3;

Tensors outputs_on_the_cpu(const Supervisor& supervisor, const fs::path& model, Settings settings,
                           const Tensors& inputs) {
  settings.providers = {"cpu"};
  settings.precision = "auto";
  ChildSession child(supervisor);
  child.open(model, settings);
  child.give(inputs);
  return child.outputs_of(0);
}

double run_model(const Supervisor& supervisor, ChildSession& child, Settings settings,
                 const std::optional<fs::path>& model) {
  const TestModel own = convolution_model();
  Tensors inputs = own.inputs.front();
  Tensors expected = own.expected.front();
  if (model) {
    child.open(*model, settings);
    const model::ModelFile file = model::file_under(settings, *model);
    add_random_inputs(file.info(), model::rows_indexed_by_inputs(file), {}, 0, inputs = {});
    expected = outputs_on_the_cpu(supervisor, *model, settings, inputs);
  } else {
    if (settings.precision != "bf16") settings.precision.reset();
    settings.fp16_model.reset();
    child.open(std::string_view(own.bytes), settings);
  }
  child.give(inputs);
  return worst_of(child, {expected}, kRuns);
}

void judge_run(Finding& finding, const Report& report, double difference) {
  finding.nodes = nodes_of(report, finding.name);
  if (std::isfinite(difference)) finding.difference = difference;
  const double allowed = allowed_difference(report);
  finding.works = difference <= allowed;
  if (finding.works) return;
  finding.reason = "wrong_numbers";
  finding.causes.push_back(
      finding.difference ? strf("its results are off by {:.2g} of the largest value; {} is allowed",
                                difference, allowed)
                         : "its results differ from the reference in NaN, infinity or shape");
  finding.hints.emplace_back("avoid this provider, upgrade its driver, or try " +
                             spelled("precision", "fp32"));
}

}  // namespace

double difference(const Tensor& actual, const Tensor& expected) {
  OutputCheck check;
  compare(actual, expected, {}, 1, check);
  return check.problem ? HUGE_VAL : check.relative_error.value_or(check.absolute_error.value_or(0));
}

double worst_of(ChildSession& child, const std::vector<Tensors>& expected, int rounds) {
  double worst = 0;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < expected.size(); ++index) {
      for (const auto& [name, tensor] : child.outputs_of(index))
        worst = std::max(worst, difference(tensor, expected[index][name]));
    }
  }
  return worst;
}

std::optional<std::pair<std::size_t, std::size_t>> nodes_of(const Report& report,
                                                            const std::string& provider) {
  if (!report.model || !report.model->placement) return std::nullopt;
  std::size_t own = 0;
  std::size_t all = 0;
  for (const ProviderNodes& share : *report.model->placement) {
    all += share.nodes;
    own += share.provider == provider ? share.nodes : 0;
  }
  return own != 0 ? std::optional(std::pair(own, all)) : std::nullopt;
}

double allowed_difference(const Report& report) {
  return std::max(0.02, report.settings.precision ? tolerance_for(report, {}) : 0);
}

Reply try_in_child(const Supervisor& supervisor, const Settings& settings,
                   const std::optional<std::string>& provider,
                   const std::optional<fs::path>& model) {
  ChildSession child(supervisor);
  std::optional<Report> registered;
  try {
    registered = child.info(settings);
    // A refusal of bf16 is no provider's failure, and only opening a model brings it out.
    const bool opens_anyway = settings.precision == "bf16" && registered->runtime;
    if (!provider || (registered->accelerator_registered() != provider && !opens_anyway))
      return {registered};
    const double worst = run_model(supervisor, child, settings, model);
    return {.report = child.report(), .difference = worst};
  } catch (const CrashOrHang& lost) {
    return {.report = registered,
            .failure = Finding{.reason = lost.timed_out ? "timed_out" : "crashed",
                               .causes = lost.causes(),
                               .hints = lost.hints()}};
  } catch (const Error& error) {
    const bool in_run = error.code() == ErrorCode::inference;
    if (model && !in_run && error.code() != ErrorCode::unavailable) throw;
    Finding finding{.reason = in_run ? "run_failed" : "load_failed",
                    .causes = error.causes(),
                    .hints = error.hints()};
    finding.causes.insert(finding.causes.begin(), error.message());
    return {.report = registered, .failure = finding};
  }
}

Finding judge(const std::string& name, const Reply& reply) {
  Finding finding = reply.failure.value_or(Finding());
  finding.name = name;
  if (reply.failure || !reply.report) return finding;
  const auto& providers = reply.report->providers;
  const auto provider = std::ranges::find(providers, name, &ProviderReport::name);
  if (provider == providers.end()) {
    finding.reason = "not_in_runtime";
    finding.causes.emplace_back("neither the runtime nor a plugin offers it");
  } else if (const auto& failure = provider->failure) {
    finding.reason = to_string(failure->reason);
    finding.causes = failure->causes;
    finding.hints = failure->hints;
  } else {
    finding.device = provider->device;
    judge_run(finding, *reply.report, reply.difference.value_or(HUGE_VAL));
  }
  return finding;
}

}  // namespace whereon::tools::doctor

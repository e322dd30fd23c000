#include <whereon/verify.hpp>

#include <cmath>

#include <whereon/model.hpp>

#include "core/text.hpp"
#include "registry/backends.hpp"
#include "tools/verify/check.hpp"

namespace whereon {
namespace tools {
namespace {

constexpr double kFullTolerance = 1e-3;
constexpr double kHalfTolerance = 1e-2;

double tolerance_for(const Report& report) {
  const auto& precision = report.model.value().precision;
  const bool uses_tf32 = std::ranges::any_of(
      report.providers, [](const ProviderReport& each) { return each.device.tf32 == true; });
  return uses_tf32 || precision == "fp16" || precision == "bf16" ? kHalfTolerance : kFullTolerance;
}

// A file that holds one tensor need not name it.
Reference from_stored(const std::vector<Tensors>& stored, const ModelUnderTest& subject) {
  if (stored.size() != subject.cases.size()) {
    throw Error(ErrorCode::config,
                strf("there are stored outputs for {}, but inputs for {}",
                     count_of(stored.size(), "case"), subject.cases.size()),
                {}, {"give the inputs that the outputs were computed from"});
  }
  const Names known = names_of(subject.info.outputs);
  for (const Tensors& tensors : stored) {
    if (tensors.empty()) throw Error(ErrorCode::input, "the stored outputs hold no tensor");
    for (const auto& [name, tensor] : tensors) {
      if (!contains(known, name)) throw not_in_model("output", name, known);
    }
  }
  return {stored};
}

void add_caveats(Verification& result, const Reference& reference, const ModelUnderTest& subject) {
  const auto warn = [&](const char* code, std::string message) {
    result.diagnostics.push_back({Level::warning, code, std::move(message)});
  };
  if (!reference.unsteady.empty()) {
    warn(
        "not_deterministic",
        strf("{} differs from run to run even on the CPU; give inputs that turn its randomness off",
             join(reference.unsteady)));
  }
  const auto precision =
      reference.report ? reference.report->model.value().precision : std::nullopt;
  if (precision == "fp16" || precision == "bf16") {
    warn("reference_not_fp32",
         strf("the reference also has {} weights; give the fp32 model, and this as --fp16-model",
              *precision));
  }
  if (reference.report && !backends::is_default(reference.report->backend)) {
    warn("reference_not_independent", strf("there is no ONNX Runtime, so {} is compared with "
                                           "itself; give stored outputs with --expect",
                                           reference.report->backend));
  }
  for (const auto& output : subject.info.outputs) {
    if (!contains(names_of(result.outputs), output.name))
      warn("output_not_checked", strf("the output {} was not compared", quote(output.name)));
  }
  for (const OutputCheck& check : result.outputs) {
    if (check.nans != 0 && !check.problem)
      warn("nan_in_reference", strf("{} and the reference both contain NaN", quote(check.name)));
  }
}

}  // namespace

void check_tolerance(const Tolerance& tolerance) {
  for (const double value : {tolerance.relative.value_or(0), tolerance.absolute}) {
    if (!std::isfinite(value) || value < 0)
      throw Error(ErrorCode::config, strf("a tolerance must be 0 or more, not {}", value));
  }
}

Reference on_the_cpu(const ModelUnderTest& subject) {
  ChildSession child = subject.start(subject.reference_settings());
  Reference reference;
  for (std::size_t index = 0; index < subject.cases.size(); ++index) {
    const Tensors& first = reference.outputs.emplace_back(child.outputs_of(index));
    for (const auto& [name, tensor] : child.outputs_of(index)) {
      OutputCheck again;
      compare(tensor, first[name], {kFullTolerance}, 2, again);
      if (again.problem && !contains(reference.unsteady, name)) reference.unsteady.push_back(name);
    }
  }
  reference.report = child.report();
  return reference;
}

Verification check_against(const Reference& reference, const ModelUnderTest& subject,
                           const Settings& settings, int runs, const Tolerance& tolerance) {
  Verification result{
      .cases = subject.cases, .runs = runs, .tolerance = tolerance, .reference = reference.report};
  for (std::size_t index = 0; index < subject.cases.size(); ++index) {
    for (const auto& output : reference.outputs[index])
      result.outputs.push_back({output.name, index});
  }
  ChildSession child = subject.start(settings);
  for (int run = 1; run <= runs; ++run) {
    for (std::size_t index = 0; index < subject.cases.size(); ++index) {
      const Tensors actual = child.outputs_of(index);
      // After a run, because that may have moved the session.
      if (!result.tolerance.relative) result.tolerance.relative = tolerance_for(child.report());
      for (OutputCheck& check : result.outputs) {
        if (check.case_index == index)
          compare(actual[check.name], reference.outputs[index][check.name], result.tolerance, run,
                  check);
      }
    }
  }
  result.report = child.report();
  child.close();
  return result;
}

}  // namespace tools

Verification verify(const fs::path& model, const VerifyOptions& options) {
  using namespace tools;
  if (options.runs < 1) throw Error(ErrorCode::config, "runs must be at least 1");
  check_tolerance(options.tolerance);
  Workload workload = options.workload;
  // Stored outputs are of one size, which must not be guessed.
  if (!options.expected.empty() && workload.inputs.empty()) workload.inputs.emplace_back();
  ModelUnderTest subject(model, options.settings, workload, options.supervision);

  subject.supervisor.doing = "computing the reference";
  const Reference reference =
      options.expected.empty() ? on_the_cpu(subject) : from_stored(options.expected, subject);
  subject.supervisor.doing = "comparing";
  subject.supervisor.done = 0.5;
  Verification result =
      check_against(reference, subject, subject.settings, options.runs, options.tolerance);
  if (result.outputs.empty())
    throw Error(ErrorCode::model, "the model has no output that whereon can compare");
  add_caveats(result, reference, subject);
  return result;
}

std::optional<Error> Verification::failure() const {
  std::vector<std::string> causes;
  for (const OutputCheck& check : outputs) {
    if (!check.problem) continue;
    causes.push_back(strf("{} in run {} on {}: {}", quote(check.name),
                          check.first_failed_run.value(), cases[check.case_index].label,
                          *check.problem));
  }
  if (causes.empty()) return std::nullopt;
  return Error(
      ErrorCode::mismatch,
      strf("the outputs on {} differ from the reference", join(report.active())), causes,
      {"try --precision fp32 or another device; if the error is harmless, raise --tolerance"});
}

}  // namespace whereon

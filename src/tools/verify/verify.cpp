#include <whereon/verify.hpp>

#include <cmath>

#include <whereon/host.hpp>
#include <whereon/model.hpp>

#include "accuracy/judge.hpp"
#include "accuracy/saved_outputs.hpp"
#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/locate.hpp"
#include "model/numerics.hpp"
#include "providers/session_options.hpp"
#include "registry/backends.hpp"
#include "tools/destinations.hpp"
#include "tools/verify/check.hpp"

namespace whereon {
namespace tools {
namespace {

constexpr std::size_t kCasesRunTwice = 8;
constexpr double kFullTolerance = 1e-3;
constexpr double kHalfTolerance = 1e-2;
// bf16 keeps 8 bits of a number, where fp16 keeps 11.
constexpr double kBf16Tolerance = 5e-2;
// One different rounding moves a quantised value by a whole step, and each layer widens that. The
// fused and the unfused form of an int8 MiniLM differ by up to 0.11.
constexpr double kUnfusedTolerance = 0.2;
constexpr double kFusedTolerance = 5e-2;

bool names_only_a_runtime(const Candidate& asked) {
  Settings rest = asked.settings;
  for (const auto& backend : backends::all()) (rest.*backend.library).reset();
  return !asked.model && rest.to_json() == Settings().to_json() &&
         rest.to_json() != asked.settings.to_json();
}

// The model as it is written, without the runtime's rewriting. Only a rewriting keeps a quantised
// model's sums from saturating, though, and some models do not load without one.
Reference most_trustworthy(const ModelUnderTest& subject, const Candidate& asked) {
  const auto under = [&](const Settings& settings) {
    return compute_reference(subject, {overlay(settings, settings_of(asked)), asked.model});
  };
  if (names_only_a_runtime(asked)) return under(subject.settings);
  const Settings plain = subject.reference_settings();
  if (plain.backend || asked.settings.backend) return under(plain);
  Settings settings = plain;
  settings.opt_level = "none";
  if (model::can_saturate(model::file_under(plain, asked.model.value_or(subject.model)),
                          Host::current())) {
    settings.opt_level = "extended";
    settings.session_options[providers::kExactQuantised] = "1";
  }
  try {
    return under(settings);
  } catch (const Error&) {
    return under(plain);
  }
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
         strf("the reference also has {} weights; give the fp32 model, and this as {}", *precision,
              spelled("fp16_model")));
  }
  if (reference.report && !backends::is_default(reference.report->backend)) {
    warn("reference_not_independent",
         strf("there is no ONNX Runtime, so {} is compared with "
              "itself; give stored outputs with {}",
              reference.report->backend, by_caller("--expect", "expected")));
  } else if (reference.report &&
             reference.report->model->fingerprint == result.report.model->fingerprint) {
    warn("reference_not_independent",
         "these settings compute the model exactly as the reference does, so it is compared with "
         "itself; give "
         "stored outputs with " +
             by_caller("--expect", "expected"));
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

void check_saving(const fs::path& model, const VerifyOptions& options) {
  Destinations destinations(model, options.settings, /*reads_saved_outputs=*/false);
  destinations.spare(options.workload);
  if (options.reference) destinations.spare(*options.reference);
  destinations.check_file(options.save.value());
}

void save(ModelUnderTest& subject, const VerifyOptions& options, const Report& verified) {
  subject.supervisor.doing = "saving the outputs";
  const Reference own = compute_reference(subject, subject.settings);
  const Report& report = own.report.value();
  subject.expect_unchanged();
  if (report.model.value().digest != verified.model.value().digest)  // its fp16 or tuned form
    throw model::ModelChanged(utf8(verified.model->path.value_or(subject.model)));
  const Tolerance tolerance{
      options.tolerance.relative.value_or(tolerance_for(report, std::nullopt)),
      options.tolerance.absolute};
  SavedOutputs{report.model.value().fingerprint,
               tolerance,
               options.accept,
               subject.inputs,
               own.outputs,
               subject.mask()}
      .write(options.save.value());
}

}  // namespace

void check_tolerance(const Tolerance& tolerance) {
  for (const double value : {tolerance.relative.value_or(0), tolerance.absolute}) {
    if (!std::isfinite(value) || value < 0)
      throw Error(ErrorCode::config, strf("a tolerance must be 0 or more, not {}", value));
  }
}

double tolerance_for(const Report& report, const std::optional<Settings>& reference) {
  const ModelReport& model = report.model.value();
  const Numerics& numerics = model.numerics.value();
  if (numerics.quantization && reference && reference->opt_level &&
      reference->opt_level != report.settings.opt_level) {
    if (numerics.quantization != "weights")
      return reference->opt_level == "none" ? kUnfusedTolerance : kFusedTolerance;
    if (!report.settings.precision) return kHalfTolerance;
  }
  if (report.settings.precision == "bf16") return kBf16Tolerance;
  const bool uses_tf32 = std::ranges::any_of(
      report.providers, [](const ProviderReport& each) { return each.device.tf32 == true; });
  return uses_tf32 || numerics.compute == "fp16" || model.precision == "fp16" ||
                 model.precision == "bf16"
             ? kHalfTolerance
             : kFullTolerance;
}

Reference compute_reference(const ModelUnderTest& subject, const Contender& how) {
  ChildSession child = subject.start(how);
  Reference reference{.settings = how.settings, .model = how.model};
  for (std::size_t index = 0; index < subject.cases.size(); ++index) {
    const Tensors& first = reference.outputs.emplace_back(child.outputs_of(index));
    if (index >= kCasesRunTwice) continue;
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
                           const Settings& settings, const Thoroughness& how) {
  Verification result{.cases = subject.cases,
                      .runs = how.runs,
                      .tolerance = how.tolerance,
                      .reference = reference.report,
                      .accept = texts_of(how.bounds)};
  ChildSession child = subject.start(settings);
  const bool has_bounds = !how.bounds.empty();
  const Tensors first = child.outputs_of(0);
  // After a run, because that may have moved the session.
  if (!result.tolerance.relative && !has_bounds)
    result.tolerance.relative = tolerance_for(child.report(), reference.settings);
  Judge judge(reference.outputs, real_tokens(subject.inputs, subject.mask()), how.bounds,
              result.tolerance, reference.unsteady);
  for (int run = 1; run <= how.runs; ++run) {
    for (std::size_t index = 0; index < subject.cases.size(); ++index)
      judge.add(run == 1 && index == 0 ? first : child.outputs_of(index));
    if (!result.missed.empty()) continue;
    result.accuracy = judge.accuracy();
    if (!has_bounds) continue;
    result.missed = judge.judge(/*for_other_inputs=*/false).missed;
    result.diagnostics = judge.caveats();
  }
  result.outputs = judge.checks();
  if (!has_bounds) try_other_values(reference, subject, child, how, result);
  result.report = child.report();
  child.close();
  return result;
}

}  // namespace tools

Verification verify(const fs::path& model, const VerifyOptions& options) {
  using namespace tools;
  if (options.runs < 1) throw Error(ErrorCode::config, "runs must be at least 1");
  check_tolerance(options.tolerance);
  if (options.reference && !options.expected.empty())
    throw Error(ErrorCode::config, "give either stored outputs or a reference, not both");
  if (!options.accept.empty() && (options.tolerance.relative || options.tolerance.absolute > 0))
    throw Error(ErrorCode::config, "give either bounds or a tolerance, not both");
  if (options.save) check_saving(model, options);

  Workload workload = options.workload;
  // Stored outputs are of one size, which must not be guessed.
  if (!options.expected.empty() && workload.inputs.empty()) workload.inputs.emplace_back();
  ModelUnderTest subject(model, options.settings, workload, options.supervision);
  expect_nothing(subject.settings);
  const std::vector<Bound> bounds = parse_bounds(options.accept, subject.info);

  subject.supervisor.doing = "computing the reference";
  const Reference reference =
      options.expected.empty() ? most_trustworthy(subject, options.reference.value_or(Candidate()))
                               : from_stored(options.expected, subject);
  subject.supervisor.doing = "comparing";
  subject.supervisor.done = 0.5;
  Verification result =
      check_against(reference, subject, subject.settings,
                    {options.runs, options.tolerance, options.supervision.time_limit, bounds});
  if (result.outputs.empty())
    throw Error(ErrorCode::model, "the model has no output that whereon can compare");
  add_caveats(result, reference, subject);
  if (options.save && !result.failure()) {
    save(subject, options, result.report);
    result.saved = options.save;
  }
  return result;
}

std::optional<Error> Verification::failure() const {
  std::vector<std::string> causes = missed;
  for (const OutputCheck& check : outputs) {
    if (!check.problem) continue;
    if (mentions(join(missed), strf("{} {}", quote(check.name), kNotComparable))) continue;
    causes.push_back(strf("{} in run {} on {}: {}", quote(check.name),
                          check.first_failed_run.value(), cases[check.case_index].label,
                          *check.problem));
  }
  if (causes.empty() && !outputs.empty() &&
      std::ranges::none_of(outputs, &OutputCheck::is_informative)) {
    return Error(ErrorCode::mismatch,
                 "nothing was compared: every output is empty, zero, infinite or NaN", {},
                 {"give real inputs with -i FILE"});
  }
  if (causes.empty()) return std::nullopt;
  if (std::ranges::all_of(causes,
                          [](const std::string& cause) { return mentions(cause, kNotComparable); }))
    return Error(ErrorCode::mismatch, "the outputs cannot be compared with the reference", causes);
  std::vector<std::string> hints;
  if (accept.empty()) {
    hints = {
        strf("try {} or another device; if the error is harmless, raise {} or set a bound with {}",
             spelled("precision", "fp32"), spelled("tolerance"), spelled("accept"))};
  } else if (report.model && report.model->tuned) {
    hints = {"tune the model again, on these inputs and with these bounds"};
  }
  return Error(ErrorCode::mismatch,
               strf("the outputs on {} differ from the reference", join(report.active())), causes,
               hints);
}

}  // namespace whereon

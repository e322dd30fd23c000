#include "session/expected_outputs.hpp"

#include "accuracy/judge.hpp"
#include "report/fingerprint.hpp"
#include "session/signature.hpp"

namespace whereon::session {
namespace {

constexpr std::size_t kMostProblems = 5;

Tensors run_case(const LoadedCandidate& loaded, const Tensors& inputs, const Tensors& expected) {
  const Signature signature(loaded.declared());
  signature.check_inputs(inputs);
  const Names names = names_of(expected);
  Tensors outputs;
  signature.name_outputs({names.begin(), names.end()}, outputs);
  loaded.run(inputs, outputs, {});
  return outputs;
}

// Returns the problems.
std::vector<std::string> run_cases(const SavedOutputs& saved, const LoadedCandidate& loaded,
                                   ExpectedOutputsReport& found) {
  Judge judge(saved.outputs, real_tokens(saved.inputs, saved.mask),
              parse_bounds(saved.accept, loaded.declared()), saved.tolerance);
  for (const Tensors& inputs : saved.inputs)
    judge.add(run_case(loaded, inputs, saved.outputs[found.cases_run++]));
  std::vector<std::string> problems;
  for (const OutputCheck& check : judge.checks()) {
    found.absolute_error = std::max(found.absolute_error, check.absolute_error);
    found.relative_error = std::max(found.relative_error, check.relative_error);
    if (check.cosine) found.cosine = std::min(found.cosine.value_or(1), *check.cosine);
    if (check.problem && problems.size() < kMostProblems) {
      problems.push_back(
          strf("{} in case {}: {}", quote(check.name), check.case_index + 1, *check.problem));
    }
  }
  if (!saved.accept.empty()) append(problems, judge.judge(/*for_other_inputs=*/false).missed);
  return problems;
}

}  // namespace

ExpectedOutputsReport check_outputs(const Resolved& resolved, const LoadedCandidate& loaded,
                                    const Report& report) {
  const SavedOutputs& saved = resolved.expected.value();
  ExpectedOutputsReport found{resolved.request.settings.expect_outputs.value()};
  if (!saved.fingerprint.empty()) found.fingerprint = saved.fingerprint;
  if (!report.model.value().fingerprint.empty() &&
      has_fingerprint(report, resolved.host, saved.fingerprint))
    return found;

  std::vector<std::string> problems;
  try {
    problems = run_cases(saved, loaded, found);
  } catch (const Error& error) {
    throw Error(ErrorCode::mismatch,
                strf("the cases in {} do not fit this model", utf8(found.file)), {error.message()},
                {"give the file that was saved for this model"});
  }
  if (problems.empty()) return found;
  throw Error(
      ErrorCode::mismatch,
      strf("the outputs on {} differ from those in {}", join(report.active()), utf8(found.file)),
      problems,
      {"undo the change, or recompute your stored results and save the outputs again with whereon "
       "verify --save"});
}

}  // namespace whereon::session

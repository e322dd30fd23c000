#include "session/expected_outputs.hpp"

#include "accuracy/compare.hpp"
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
  Tensors outputs = signature.outputs_named({names.begin(), names.end()});
  loaded.run(inputs, outputs, {});
  return outputs;
}

// Returns the problems.
std::vector<std::string> run_cases(const SavedOutputs& saved, const LoadedCandidate& loaded,
                                   ExpectedOutputsReport& found) {
  const auto bounds = parse_bounds(saved.accept, loaded.declared());
  std::vector<std::string> problems;
  Judge judge(bounds.empty() ? std::vector<Tensors>() : saved.outputs);
  OutputCheck worst;
  for (const Tensors& inputs : saved.inputs) {
    const Tensors& expected = saved.outputs[found.cases_run++];
    const Tensors actual = run_case(loaded, inputs, expected);
    if (!bounds.empty()) judge.add(actual);
    for (const auto& [name, tensor] : expected) {
      compare(actual[name], tensor, bounds.empty() ? saved.tolerance : kAnyError, 1, worst);
      const auto problem = std::exchange(worst.problem, std::nullopt);
      if (problem && problems.size() < kMostProblems)
        problems.push_back(strf("{} in case {}: {}", quote(name), found.cases_run, *problem));
    }
  }
  found.absolute_error = worst.absolute_error;
  found.relative_error = worst.relative_error;
  found.cosine = worst.cosine;
  if (!bounds.empty()) append(problems, judge.judge(bounds, /*for_other_inputs=*/false).missed);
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

#include "tools/verify/exam.hpp"

#include <set>

#include "core/hash.hpp"
#include "core/text.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kLeastCases = 6;
constexpr std::size_t kMostToCalibrate = 24;
constexpr std::size_t kMostToJudge = 256;

// A case that is there twice could both calibrate and judge.
std::vector<std::size_t> distinct_among(const std::vector<Tensors>& inputs) {
  std::set<std::string> seen;
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (seen.insert(hash_hex(encode({{}, inputs[i]}))).second) indices.push_back(i);
  }
  return indices;
}

void expect_real_inputs(const ModelUnderTest& subject, std::size_t distinct, std::size_t needed) {
  const std::vector<std::string> ways{
      "record real ones with python -m whereon --record calls app.py, and give -i calls",
      "or give a folder with a .npz file for each case"};
  for (const Case& each : subject.cases) {
    if (each.made_up.empty()) continue;
    throw Error(ErrorCode::config, "made-up inputs say nothing about accuracy",
                {strf("no file gives {}", join(each.made_up))}, ways);
  }
  if (distinct >= needed) return;
  throw Error(ErrorCode::config, "there are too few cases to calibrate on some and judge on others",
              {strf("{} different ones are needed, and there {} {}", needed,
                    distinct == 1 ? "is" : "are", distinct)},
              ways);
}

}  // namespace

Exam::Exam(ModelUnderTest& subject, const std::vector<std::string>& accept)
    : bounds(parse_bounds(accept, subject.info)), subject_(&subject) {
  std::vector<std::size_t> judging = distinct_among(subject.inputs);
  expect_real_inputs(subject, judging.size(), bounds.empty() ? 1 : kLeastCases);
  const auto calibrating =
      bounds.empty() ? judging
                     : spread_over(judging, std::min(judging.size() / 2, kMostToCalibrate));
  for (const std::size_t index : calibrating) calibration.push_back(subject.inputs[index]);
  if (!bounds.empty())
    std::erase_if(judging, [&](std::size_t index) { return contains(calibrating, index); });
  subject.keep_cases(spread_over(judging, kMostToJudge));

  subject.supervisor.doing = "computing the reference";
  reference_ = compute_reference(subject, subject.reference_settings());
  if (!bounds.empty() && !reference_.unsteady.empty()) {
    throw Error(ErrorCode::input, "the model's accuracy cannot be measured",
                {strf("{} differs from run to run", join(reference_.unsteady))},
                {"give inputs that turn its randomness off"});
  }
  Judge judge;
  for (const Tensors& outputs : reference_.outputs) judge.add(outputs, outputs);
  caveats = judge.caveats(bounds);
}

Exam::Marks Exam::take(const Contender& form) const {
  ChildSession child = subject_->start(form);
  Judge judge;
  for (std::size_t index = 0; index < subject_->cases.size(); ++index)
    judge.add(child.outputs_of(index), reference_.outputs[index]);
  return {judge.accuracy(), judge.judge(bounds, /*for_other_inputs=*/true), child.report()};
}

}  // namespace whereon::tools

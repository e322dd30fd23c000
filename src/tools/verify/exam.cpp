#include "tools/verify/exam.hpp"

#include <numeric>
#include <set>

#include "core/case_proto.hpp"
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
    if (seen.insert(hash_hex(encode_case(inputs[i]))).second) indices.push_back(i);
  }
  return indices;
}

void expect_real_inputs(const ModelUnderTest& subject, std::size_t distinct, std::size_t needed) {
  const std::vector<std::string> ways{
      "record real ones with whereon exec --record calls -- python app.py, and give -i calls",
      "or give a folder with a .npz file for each case"};
  for (const Case& each : subject.cases) {
    if (each.made_up.empty()) continue;
    throw Error(ErrorCode::config, "made-up inputs say nothing about accuracy",
                {each.source.empty() ? strf("no file gives {}", join(each.made_up))
                                     : strf("{} lacks {}", each.source, join(each.made_up))},
                ways);
  }
  if (distinct >= needed) return;
  throw Error(ErrorCode::config, "there are too few cases to calibrate on some and judge on others",
              {strf("{} different ones are needed, and there {} {}", needed,
                    distinct == 1 ? "is" : "are", distinct)},
              ways);
}

// The last, and then the middle, the quarters, the eighths and so on.
std::vector<std::size_t> ever_finer(const std::vector<std::size_t>& items) {
  std::vector<std::size_t> order{items.back()};
  for (std::size_t count = 1; order.size() < items.size(); count *= 2) {
    for (const std::size_t item : spread_over(items, count)) {
      if (!contains(order, item)) order.push_back(item);
    }
  }
  return order;
}

}  // namespace

Exam::Exam(ModelUnderTest& subject, const std::vector<std::string>& accept, bool keeps_apart)
    : bounds(parse_bounds(accept, subject.info)), subject_(&subject) {
  keeps_apart = keeps_apart || !bounds.empty();
  std::vector<std::size_t> others = distinct_among(subject.inputs);
  expect_real_inputs(subject, others.size(), keeps_apart ? kLeastCases : 1);
  const auto calibrating =
      keeps_apart ? spread_over(others, std::min(others.size() / 2, kMostToCalibrate)) : others;
  for (const std::size_t index : calibrating) calibration.push_back(subject.inputs[index]);
  if (keeps_apart)
    std::erase_if(others, [&](std::size_t index) { return contains(calibrating, index); });
  others = spread_over(others, kMostToJudge);
  std::vector<std::size_t> judging = subject.by_size();
  std::erase_if(judging, [&](std::size_t index) { return !contains(others, index); });
  judging = ever_finer(judging);
  // The others run too, so that one that does not suit the model is found here, and named.
  std::vector<std::size_t> first(judging.size());
  std::iota(first.begin(), first.end(), 0);
  if (keeps_apart) append(judging, calibrating);
  subject.keep_cases(judging);
  subject.supervisor.doing = "computing the reference";
  Reference reference = compute_reference(subject, subject.reference_settings());
  subject.keep_cases(first);
  reference.outputs.resize(first.size());

  Judge itself = judge_.emplace(reference.outputs, real_tokens(subject.inputs, subject.mask()),
                                bounds, Tolerance(), reference.unsteady);
  for (const Tensors& outputs : reference.outputs) itself.add(outputs);
  if (const Judgement best = itself.judge(false); !best.is_comparable) {
    throw Error(ErrorCode::input, "the model's accuracy cannot be measured", best.missed,
                {reference.unsteady.empty() ? "give more cases, since only half of them judge; or "
                                              "name the output that the bound is for"
                                            : "give inputs that turn its randomness off"});
  }
  caveats = itself.caveats();
}

Judge Exam::take(const Contender& form) const {
  ChildSession child = subject_->start(form);
  Judge judge = new_judge();
  for (std::size_t index = 0; index < subject_->cases.size(); ++index)
    judge.add(child.outputs_of(index));
  return judge;
}

}  // namespace whereon::tools

#include <whereon/derive.hpp>

#include "core/text.hpp"
#include "model/locate.hpp"
#include "tools/derive/recipes.hpp"
#include "tools/destinations.hpp"
#include "tools/verify/exam.hpp"

namespace whereon {

Derivation derive(const fs::path& model, const fs::path& file, const DeriveOptions& options) {
  using namespace tools;
  constexpr double kSecondsToRank = 45;
  const std::string precision = one_of("precision to derive", options.precision, {"int8", "fp16"});
  expect_derivable(model::header_of(model));
  Destinations destinations(model, options.settings, /*reads_saved_outputs=*/false,
                            /*reads_siblings=*/false);
  destinations.spare(options.workload);
  destinations.check_file(file);
  ModelUnderTest subject(model, options.settings, options.workload, options.supervision);
  const Exam exam(subject, options.accept);
  Recipes recipes(subject, exam.calibration, file.filename());

  Settings settings = overlay(subject.settings, {.precision = "auto", .cache = "off"});
  if (!settings.device && settings.providers.empty()) settings.device = "cpu";
  settings.fp16_model.reset();
  expect_nothing(settings);
  std::optional<Derivation> best;
  std::optional<Judgement> closest;
  const auto attempt = [&](const Derived& derived) {
    subject.supervisor.doing = "measuring the accuracy";
    const Judge judge = exam.take({settings, derived.file});
    const Judgement judgement = judge.judge(/*for_other_inputs=*/true);
    if (!closest || judgement.error_ratio < closest->error_ratio) closest = judgement;
    if (judgement.missed.empty() && (!best || derived.converted > best->converted)) {
      best = {derived.file,         precision,        derived.converted,
              derived.left,         judge.accuracy(), texts_of(exam.bounds),
              subject.cases.size(), judge.caveats()};
    }
    return std::optional(judgement.error_ratio);
  };
  if (exam.bounds.empty()) {
    attempt(recipes.whole(precision));
  } else {
    recipes.search(kSecondsToRank, attempt, precision);
  }
  if (!best) {
    throw Error(ErrorCode::mismatch,
                strf("no {} form {}, so none is written", precision,
                     closest.value().is_comparable ? "is accurate enough"
                                                   : "can be compared with the original"),
                closest.value().missed,
                {"accept more error, or let whereon tune --accept try other forms too"});
  }
  const model::ModelFile result(best->file);
  for (const auto& name : result.info().external_data)
    destinations.check_file(file.parent_path() / to_path(name));
  subject.expect_unchanged();
  result.copy_to(file);
  best->file = file;
  return *best;
}

}  // namespace whereon

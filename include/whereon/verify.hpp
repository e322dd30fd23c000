#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <whereon/bench.hpp>
#include <whereon/error.hpp>
#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include <whereon/workload.hpp>

namespace whereon {

/// A floating output passes if no element is off by more than `absolute` plus `relative` times the
/// reference's largest magnitude. Values on a far larger scale than an element, such as masked
/// logits, do not count for that element, along whichever axis they lie. Other types are allowed
/// `absolute` alone.
struct Tolerance {
  /// By default 0.001; 0.01 where the session computes in half precision or TF32; 0.05 for a model
  /// that quantises its activations.
  std::optional<double> relative{};
  double absolute = 0;
};

struct VerifyOptions {
  Settings settings{};
  Workload workload{};
  /// Stored outputs for each case, used instead of the fp32 outputs on the CPU.
  std::vector<Tensors> expected{};
  /// Some faults show only from the second run on.
  int runs = 3;
  Tolerance tolerance{};
  Supervision supervision{};
  /// Bounds such as "cosine=0.998" or "OUTPUT:argmax=0.99", which judge in place of the tolerance.
  std::vector<std::string> accept{};
  /// The model or the settings of the reference, if not this model in fp32 on the CPU. Given only
  /// another runtime's library, the reference keeps all of the other `settings`.
  std::optional<Candidate> reference{};
  /// If the outputs pass, this file receives them and their inputs, for `expect_outputs`.
  std::optional<std::filesystem::path> save{};
};

/// One output of one case, at its worst over the runs. A figure is empty where it has no meaning.
struct OutputCheck {
  std::string name{};
  std::size_t case_index = 0;
  /// Why the output fails; empty if it passes.
  std::optional<std::string> problem{};
  /// Counted from 1.
  std::optional<int> first_failed_run{};
  std::optional<double> absolute_error{};
  /// The absolute error divided by the reference's largest magnitude.
  std::optional<double> relative_error{};
  /// The largest error of an element divided by its reference value, if that is not zero.
  std::optional<double> elementwise_error{};
  std::optional<double> cosine{};
  std::size_t nans = 0;
  std::size_t infinities = 0;
  /// False if the reference is empty, or all zero, infinite or NaN, so that agreeing proves
  /// nothing.
  bool is_informative = true;
};

struct WHEREON_API Verification {
  std::vector<Case> cases{};
  std::vector<OutputCheck> outputs{};
  int runs = 0;
  /// The tolerance that was applied.
  Tolerance tolerance{};
  Report report{};
  /// Empty where the reference was stored outputs.
  std::optional<Report> reference{};
  std::vector<Diagnostic> diagnostics{};
  std::vector<std::string> accept{};
  /// For each output, over all cases.
  std::vector<Accuracy> accuracy{};
  /// How it falls short of each bound that it does not meet.
  std::vector<std::string> missed{};
  /// The file that the outputs were saved to.
  std::optional<std::filesystem::path> saved{};

  /// The `mismatch` error that names the outputs that fail, or says that none is informative.
  /// Empty if all pass.
  std::optional<Error> failure() const;
  std::string to_json() const;
};

/// Compares the outputs under `settings` with the reference's. Wrong numbers are a result, not an
/// exception; a crash or a hang is an `inference` error.
WHEREON_API Verification verify(const std::filesystem::path& model,
                                const VerifyOptions& options = {});

}  // namespace whereon

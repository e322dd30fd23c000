#pragma once

#include <span>

#include <whereon/tensor.hpp>

#include "accuracy/bounds.hpp"

namespace whereon {

struct Judgement {
  /// Empty if all bounds hold.
  std::vector<std::string> missed{};
  /// The error as a multiple of what the tightest bound allows, in squared terms, in which the
  /// errors of layers add up. Infinite where no bound could hold.
  double error_ratio = 0;
};

/// Collects how far outputs are from the reference's, case by case.
class Judge {
 public:
  void add(const Tensors& actual, const Tensors& expected);

  std::vector<Accuracy> accuracy() const;
  /// `for_other_inputs` adds a margin, from how much the cases differ among themselves.
  Judgement judge(const std::vector<Bound>& bounds, bool for_other_inputs) const;
  /// Of the bounds that say less of these outputs than they seem to.
  std::vector<Diagnostic> caveats(const std::vector<Bound>& bounds) const;

 private:
  struct Tally {
    double vectors = 0;
    double cosine_loss = 0;
    double worst_loss = 0;
    double disagreements = 0;
    double squared_error = 0;
    double squared_size = 0;
    /// What those two would be on average, going by the vectors that only just escaped.
    double likely_cosine_loss = 0;
    double likely_disagreements = 0;
  };
  struct Output {
    std::string name;
    std::vector<Tally> cases{};
    /// What fails under any bound.
    std::optional<std::string> broken{};
    bool has_lone_numbers = false;
  };

  static void add_value(const Tensor& actual, const Tensor& expected, Output& output);
  static void add_vectors(const Tensor& actual, const Tensor& expected, Output& output);
  static void add_vector(std::span<const double> got, std::span<const double> wanted,
                         Output& output);
  static std::optional<double> loss_of(const Output& output, Metric metric, bool with_margin);
  static Accuracy accuracy_of(const Output& output);

  std::vector<Output> outputs_;
};

}  // namespace whereon

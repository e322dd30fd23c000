#pragma once

#include <span>

#include <whereon/verify.hpp>

#include "accuracy/bounds.hpp"
#include "accuracy/parts.hpp"
#include "accuracy/rows.hpp"

namespace whereon {

inline constexpr const char* kNotComparable = "cannot be compared";

struct Judgement {
  /// Empty if all bounds hold.
  std::vector<std::string> missed{};
  /// The error as a multiple of what the tightest bound allows, in squared terms, in which the
  /// errors of layers add up. Infinite where no bound could hold.
  double error_ratio = 0;
  /// False if an output is random, differs from the reference's in its shape, or has too few rows
  /// for its bound.
  bool is_comparable = true;
};

/// Collects how far outputs are from the reference's, case by case. A bound must hold for a whole
/// output and for each of its `Parts`, and a figure is that of the worst. The tolerance is a bound
/// on each element, and counts where there are no others.
class Judge {
 public:
  /// The reference's outputs and the `real_tokens` of each case, and the names of the outputs that
  /// differ from run to run.
  Judge(std::vector<Tensors> expected, std::vector<Tensor> real, std::vector<Bound> bounds,
        const Tolerance& tolerance = {}, const std::vector<std::string>& random = {});

  /// The outputs of the next case. After the last one, another run begins, with figures of its own.
  void add(const Tensors& actual);

  /// Each output of each case, at its worst over the runs.
  const std::vector<OutputCheck>& checks() const { return checks_; }
  std::vector<Accuracy> accuracy() const;
  /// `for_other_inputs` adds a margin, from how much the cases differ among themselves. Neighbours
  /// are judged only after the last case.
  Judgement judge(bool for_other_inputs) const;
  /// Of the bounds that say less of these outputs than they seem to. Without bounds, of the outputs
  /// that cannot be compared.
  std::vector<Diagnostic> caveats() const;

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
    /// The rows whose neighbours were compared, and the sum of the shares that they lost.
    double rows = 0;
    double lost_neighbours = 0;

    void add_vector(std::span<const double> got, std::span<const double> wanted);
  };
  /// One for each case.
  using Tallies = std::vector<Tally>;
  struct Output {
    std::string name;
    Parts parts;
    bool is_random = false;
    Tallies whole{};
    std::vector<Tallies> by_part{};
    /// Of the means of the rows' tokens.
    Tallies pooled{};
    bool has_tokens = false;
    /// The rows of both sides, and the case that each is from.
    std::vector<Row> got_rows{};
    std::vector<Row> wanted_rows{};
    std::vector<std::size_t> row_cases{};
    /// How many floating tensors were added.
    std::size_t tensors = 0;
    /// Why it cannot be compared.
    std::optional<std::string> incomparable{};
    bool has_stray_nan = false;
    bool has_lone_numbers = false;

    /// Of its rows, if they agree in it.
    std::optional<std::size_t> width() const;
  };
  /// How far a figure is from perfect, and the part where that is, unless it is the whole's.
  struct Loss {
    double value;
    const Parts::Part* part = nullptr;
  };

  static void add_labels(const Tensor& actual, const Tensor& expected, Tally& tally);
  static void add_vectors(const Tensor& actual, const Tensor& expected, Output& output);
  static void add_rows(const Tensor& actual, const Tensor& expected, const Tensor& real,
                       Output& output);
  static void compare_neighbours(Output& output);
  static std::optional<double> loss_of(const Tallies& cases, Metric metric, bool with_margin);
  static std::optional<Loss> worst_loss(const Output& output, Metric metric, bool with_margin);
  static Accuracy accuracy_of(const Output& output);

  std::vector<Tensors> expected_;
  std::vector<Tensor> real_;
  std::vector<Bound> bounds_;
  Tolerance tolerance_;
  std::size_t added_ = 0;
  std::vector<OutputCheck> checks_;
  std::vector<Output> outputs_;
};

}  // namespace whereon

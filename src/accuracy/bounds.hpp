#pragma once

#include <whereon/model.hpp>
#include <whereon/report.hpp>

namespace whereon {

enum class Metric { cosine, worst_cosine, error, argmax };

struct Bound {
  /// As in "logits:argmax=0.99".
  std::string text;
  /// Empty for every output.
  std::optional<std::string> output;
  Metric metric;
  double value;

  bool covers(const std::string& name) const { return !output || output == name; }
};

/// Throws a `config` error.
std::vector<Bound> parse_bounds(const std::vector<std::string>& texts, const ModelInfo& model);
std::vector<std::string> texts_of(const std::vector<Bound>& bounds);

/// As in "cosine 0.9991 (worst 0.973)".
std::string figure_text(const Accuracy& accuracy, Metric metric);
/// The figures that the bounds are about, each of its worst output. Without bounds, the cosine and
/// the error.
std::string accuracy_text(const std::vector<Accuracy>& accuracy,
                          const std::vector<std::string>& accept);

}  // namespace whereon

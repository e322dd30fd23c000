#pragma once

#include <whereon/model.hpp>
#include <whereon/report.hpp>

namespace whereon {

enum class Metric { cosine, worst_cosine, error, argmax, pooled_cosine, neighbours };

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
/// What a user of each output will notice: how often the top class of scores stays, and how many of
/// an embedding's neighbours do. Where the output's name does not tell which it is, both.
std::vector<std::string> effects_of(const std::vector<Accuracy>& accuracy);

}  // namespace whereon

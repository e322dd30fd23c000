#pragma once

#include <map>
#include <vector>

#include <whereon/tensor.hpp>

namespace whereon {

/// The magnitude that an element's error is judged by. That is the tensor's largest, unless the
/// element lies among far smaller values: beside masked logits, or in a row or column of scores
/// beside coordinates.
class Scales {
 public:
  explicit Scales(const Tensor& reference);

  double of(std::size_t index, double magnitude) const;

 private:
  void find_tiers(const std::map<int, double>& largest_by_exponent);

  /// The largest magnitude of each group of values, the smallest group first.
  std::vector<double> tiers_;
  /// The largest magnitudes along the last axis, and across it.
  std::vector<double> rows_;
  std::vector<double> columns_;
};

}  // namespace whereon

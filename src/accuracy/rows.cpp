#include "accuracy/rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "accuracy/parts.hpp"

namespace whereon {
namespace {

// The work grows with the square of this.
constexpr std::size_t kMostRowsCompared = 1000;
// Rows that are equally near, such as those of a repeated text, may come in any order.
constexpr double kEquallyNear = 1e-9;

Row of_length_one(Row row) {
  std::ranges::replace_if(row, [](double value) { return !std::isfinite(value); }, 0);
  const double length = std::sqrt(std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0));
  for (double& value : row) value = length > 0 ? value / length : 0;
  return row;
}

// Between each two of the chosen rows. No row is near itself.
std::vector<Row> cosines_among(const std::vector<Row>& rows,
                               const std::vector<std::size_t>& chosen) {
  std::vector<Row> units;
  std::vector<Row> cosines(chosen.size(), Row(chosen.size(), -HUGE_VAL));
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Row& own = units.emplace_back(of_length_one(rows[chosen[i]]));
    for (std::size_t j = 0; j < i; ++j) {
      cosines[i][j] = cosines[j][i] =
          std::transform_reduce(own.begin(), own.end(), units[j].begin(), 0.0);
    }
  }
  return cosines;
}

// The nearest first.
std::vector<std::size_t> nearest_in(const Row& cosines) {
  std::vector<std::size_t> order(cosines.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + kNeighbours, std::greater(),
                            [&](std::size_t i) { return cosines[i]; });
  order.resize(kNeighbours);
  return order;
}

}  // namespace

std::vector<Tensor> real_tokens(const std::vector<Tensors>& cases,
                                const std::optional<TokenMask>& mask) {
  std::vector<Tensor> all(mask ? cases.size() : 0);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Tensor* given = cases[i].find(mask->input);
    if (given == nullptr || given->kind() != Tensor::Kind::tensor ||
        given->dtype() == DType::string)
      continue;
    std::vector<double> values = reals_of(*given);
    for (double& value : values) value = value == mask->real ? 1 : 0;
    all[i] = Tensor(std::move(values), given->shape());
  }
  return all;
}

std::vector<Row> rows_of(const Tensor& tensor, const Tensor& real) {
  const Shape& shape = tensor.shape();
  if (shape.empty() || shape.size() > 3 || tensor.size() == 0) return {};
  const auto width = static_cast<std::size_t>(shape.back());
  const auto tokens = static_cast<std::size_t>(shape.size() == 3 ? shape[1] : 1);
  const bool is_masked = shape.size() == 3 && real.shape() == Shape{shape[0], shape[1]};
  const std::vector<double> values = reals_of(tensor);
  const std::vector<double> weights =
      is_masked ? reals_of(real) : std::vector<double>(values.size() / width, 1);

  std::vector<Row> rows;
  for (std::size_t first = 0; first < weights.size(); first += tokens) {
    Row mean(width);
    double count = 0;
    for (std::size_t token = first; token < first + tokens; ++token) {
      if (weights[token] == 0) continue;
      count += 1;
      for (std::size_t i = 0; i < width; ++i) mean[i] += values[(token * width) + i];
    }
    for (double& value : mean) value /= count;
    if (count > 0) rows.push_back(std::move(mean));
  }
  return rows;
}

std::vector<std::optional<double>> neighbours_kept(const std::vector<Row>& actual,
                                                   const std::vector<Row>& expected) {
  std::vector<std::size_t> chosen(std::min(expected.size(), kMostRowsCompared));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = i * expected.size() / chosen.size();
  const std::vector<Row> before = cosines_among(expected, chosen);
  const std::vector<Row> after = cosines_among(actual, chosen);

  std::vector<std::optional<double>> shares(expected.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const double least = before[i][nearest_in(before[i]).back()] - kEquallyNear;
    const auto kept = std::ranges::count_if(nearest_in(after[i]),
                                            [&](std::size_t j) { return before[i][j] >= least; });
    shares[chosen[i]] = static_cast<double>(kept) / kNeighbours;
  }
  return shares;
}

}  // namespace whereon

#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/tensor.hpp>

// An output as a search index sees it: one vector for each row of a batch.
namespace whereon {

inline constexpr std::size_t kNeighbours = 10;
/// With fewer, every other row is a neighbour.
inline constexpr std::size_t kLeastRows = kNeighbours + 2;

/// The input that tells real tokens from padding, and its value at a real one.
struct TokenMask {
  std::string input{};
  double real = 1;
};

/// For each case, 1 at each real token and 0 at the others. None without a mask.
std::vector<Tensor> real_tokens(const std::vector<Tensors>& cases,
                                const std::optional<TokenMask>& mask);

using Row = std::vector<double>;

/// The rows of a floating tensor. With three axes, each is the mean of its tokens, or of the real
/// ones if `real` fits. None with more axes.
std::vector<Row> rows_of(const Tensor& tensor, const Tensor& real);

/// For each row, the share of its nearest rows in `expected`, by cosine, that are so in `actual`.
/// Of very many rows, an even sample stands for all, and the others have no figure.
std::vector<std::optional<double>> neighbours_kept(const std::vector<Row>& actual,
                                                   const std::vector<Row>& expected);

}  // namespace whereon

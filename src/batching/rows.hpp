#pragma once

#include <whereon/tensor.hpp>

#include "batching/proof.hpp"

// The rows of one run's real tensors.
namespace whereon::batching {

struct TokenCounts {
  std::uint64_t real = 0;
  std::uint64_t padding = 0;
};

/// None where the mask is missing or on a device.
TokenCounts count_tokens(const Mask& mask, const Tensors& inputs);

/// The tokens of a row that must be computed.
struct Span {
  std::int64_t start = 0;
  std::int64_t length = 0;
};

struct Batch {
  /// The tokens in each row; 0 for a layout without a mask.
  std::int64_t length = 0;
  /// One for each row. All are whole for a mask with values that are neither real nor padding.
  std::vector<Span> spans{};
  /// Whether each token is masked. Empty if none is.
  std::vector<bool> is_masked{};
  /// No row's result depends on `length`.
  bool takes_any_length = false;
  /// The elements of a row along its free axes, whether those are tokens or not.
  double extent = 1;

  std::size_t rows() const { return spans.size(); }
};

/// Empty if the tensors do not fit the layout, or have no rows.
std::optional<Batch> read_batch(const Layout& layout, const ModelInfo& model,
                                const Tensors& inputs);

/// A tensor of zeros like `tensor`, with other numbers of rows and, if it has that axis, of tokens.
Tensor zeros_like(const Tensor& tensor, std::size_t token_axis, std::size_t rows,
                  std::int64_t length);

struct Place {
  std::size_t row = 0;
  std::int64_t token = 0;
};

/// Copies `length` tokens of one row, or all of the row if `token_axis` is 0.
void copy_row(const Tensor& from, Place source, Tensor& to, Place target, std::size_t token_axis,
              std::int64_t length);

/// Some tokens of one row of a run's inputs or outputs.
struct Excerpt {
  const Tensors* tensors;
  std::size_t row;
  Span span;
};

/// Tensors with these rows, padded to the longest. One without a place is that of the first.
Tensors gather(const Layout::Places& places, const std::vector<Excerpt>& rows,
               const std::optional<Mask>& mask = {});

void zero_masked_tokens(const Batch& batch, Tensor& output, std::size_t token_axis);

}  // namespace whereon::batching

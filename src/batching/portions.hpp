#pragma once

#include "batching/rows.hpp"

// Which rows run together. This is arithmetic alone.
namespace whereon::batching {

struct Sizing {
  /// The elements that the largest value of a portion may have.
  double budget = 0;
  /// The runtime pays for each new shape.
  bool prefers_few_lengths = false;
};

/// Sized for a CPU's caches and threads, or for an accelerator, which needs far more to be busy.
Sizing sizing_for(int threads, bool is_accelerated, bool compiles);

struct Portion {
  std::vector<std::size_t> rows{};
  std::int64_t length = 0;
};

/// How many rows of that many tokens fit a portion; at least 1.
std::size_t rows_that_fit(const Layout& layout, const Sizing& sizing, const Batch& batch,
                          std::int64_t length);

/// Groups the rows by the lengths of their spans, with the least work in all. The longest come
/// first, so that the runtime's memory has its size at once.
std::vector<Portion> plan_portions(const Layout& layout, const Sizing& sizing, const Batch& batch);

}  // namespace whereon::batching

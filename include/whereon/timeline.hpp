#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include <whereon/tensor.hpp>

namespace whereon {

/// One node at work. Times are in seconds, and count from the start of the first timed run.
struct NodeSpan {
  std::string name{};
  std::string op{};
  std::string provider{};
  double start = 0;
  double seconds = 0;
  std::int64_t thread = 0;
};

/// What a runtime's profiler saw.
struct Timeline {
  std::vector<NodeSpan> spans{};
  /// The runtime gives only each node's mean time. The spans are then those, one after another.
  bool is_averaged = false;
  std::size_t runs = 0;
  /// Of all those runs together.
  double seconds = 0;
  Report report{};
};

/// Opens the model in this process, warms it up on `cases`, and then times them in turn for about
/// `seconds`. Throws an `unavailable` error if the backend has no profiler.
WHEREON_API Timeline time_nodes(const std::filesystem::path& model,
                                const std::vector<Tensors>& cases, double seconds = 2,
                                const Settings& settings = {});

}  // namespace whereon

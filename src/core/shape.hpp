#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <whereon/dtype.hpp>

namespace whereon {

inline constexpr std::size_t kMostDimensions = 64;

/// Empty if a dimension is negative or the product is beyond any memory.
std::optional<std::size_t> element_count(std::span<const std::int64_t> shape);

/// The memory that `count` elements take.
std::size_t storage_bytes(DType dtype, std::size_t count);

/// "[1,384]".
std::string shape_text(std::span<const std::int64_t> shape);

}  // namespace whereon

#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include <whereon/tensor.hpp>

// The numbers in a tensor of any numeric type, one at a time.
namespace whereon {

using Number = std::variant<std::int64_t, std::uint64_t, double>;

inline double to_double(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

/// 2 for the complex types, whose parts are indexed as numbers of their own; else 1.
std::size_t numbers_per_element(DType dtype);

Number load(const Tensor& tensor, std::size_t index);

/// Rounds to a floating type. False, and nothing stored, for a value that the type cannot hold:
/// a fraction for an integer, or anything out of range.
bool store(Tensor& tensor, std::size_t index, Number value);

}  // namespace whereon

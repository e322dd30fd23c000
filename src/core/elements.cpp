#include "core/elements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

namespace whereon {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int number_bits(DType dtype) {
  return bit_width(dtype) / static_cast<int>(numbers_per_element(dtype));
}
bool is_real(DType dtype) { return is_floating(dtype) || numbers_per_element(dtype) == 2; }
bool is_signed(DType dtype) { return to_string(dtype).starts_with("int"); }
std::uint64_t low_bits(int count) {
  return count == 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

// Where a number's bits lie; packed types share bytes.
struct Slot {
  Slot(DType dtype, std::size_t index) {
    const auto bits = static_cast<std::size_t>(number_bits(dtype));
    byte = index * bits / 8;
    shift = index * bits % 8;
    length = (shift + bits + 7) / 8;
    mask = low_bits(number_bits(dtype));
  }

  std::uint64_t word(const Tensor& tensor) const {
    std::uint64_t value = 0;
    std::memcpy(&value, static_cast<const char*>(tensor.data()) + byte, length);
    return value;
  }

  std::size_t byte;
  std::size_t shift;
  std::size_t length;
  std::uint64_t mask;
};

// The floating types of 16 bits and fewer.
struct SmallFloat {
  enum class Specials : std::uint8_t { ieee, nan_is_all_ones, nan_is_minus_zero, none };

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  static SmallFloat of(DType dtype) {
    using enum Specials;
    // clang-format off
    switch (dtype) {
      case DType::float16: return {5, 10, 15, ieee};
      case DType::bfloat16: return {8, 7, 127, ieee};
      case DType::float8e4m3fn: return {4, 3, 7, nan_is_all_ones};
      case DType::float8e4m3fnuz: return {4, 3, 8, nan_is_minus_zero};
      case DType::float8e5m2: return {5, 2, 15, ieee};
      case DType::float8e5m2fnuz: return {5, 2, 16, nan_is_minus_zero};
      case DType::float8e8m0: return {8, 0, 127, nan_is_all_ones};
      case DType::float6e2m3: return {2, 3, 1, none};
      case DType::float6e3m2: return {3, 2, 3, none};
      default: return {2, 1, 1, none};
    }
    // clang-format on
  }

  // float8e8m0 is a bare exponent: no sign, no zero, no subnormals.
  bool is_bare_exponent() const { return mantissa_bits == 0; }
  std::uint64_t sign_bit() const { return std::uint64_t{1} << (exponent_bits + mantissa_bits); }
  std::uint64_t top_exponent() const { return low_bits(exponent_bits) << mantissa_bits; }

  double decode(std::uint64_t bits) const {
    const std::uint64_t magnitude = bits & (sign_bit() - 1);
    if ((specials == Specials::nan_is_minus_zero && bits == sign_bit()) ||
        (specials == Specials::nan_is_all_ones && magnitude == sign_bit() - 1) ||
        (specials == Specials::ieee && magnitude > top_exponent())) {
      return kNan;
    }
    const auto exponent = static_cast<int>(magnitude >> mantissa_bits);
    const double fraction =
        std::ldexp(static_cast<double>(bits & low_bits(mantissa_bits)), -mantissa_bits);
    double value = exponent == 0 && !is_bare_exponent() ? std::ldexp(fraction, 1 - bias)
                                                        : std::ldexp(1 + fraction, exponent - bias);
    if (specials == Specials::ieee && magnitude == top_exponent()) value = HUGE_VAL;
    return (bits & sign_bit()) != 0 ? -value : value;
  }

  std::optional<std::uint64_t> encode(double value) const {
    std::uint64_t bits = sign_bit() - 1;
    if (std::isnan(value)) {
      if (specials == Specials::nan_is_minus_zero) bits = sign_bit();
      return std::isnan(decode(bits)) ? std::optional(bits) : std::nullopt;
    }
    if (is_bare_exponent() && value < std::ldexp(1, -bias)) return std::nullopt;
    bits = top_exponent();
    if (std::isfinite(value)) {
      // Counting steps from the smallest exponent lets rounding carry into the next one.
      const int lowest = is_bare_exponent() ? -bias : 1 - bias;
      const int exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
      const double steps = std::nearbyint(std::ldexp(std::fabs(value), mantissa_bits - exponent));
      bits = (static_cast<std::uint64_t>(exponent - lowest) << mantissa_bits) +
             static_cast<std::uint64_t>(steps) - (is_bare_exponent() ? 1 : 0);
    }
    if (bits >= sign_bit() || std::fpclassify(decode(bits)) == FP_NAN ||
        std::isinf(decode(bits)) != std::isinf(value)) {
      return std::nullopt;
    }
    const bool has_no_minus_zero = specials == Specials::nan_is_minus_zero && bits == 0;
    return std::signbit(value) && !has_no_minus_zero ? bits | sign_bit() : bits;
  }
};

std::optional<std::uint64_t> encode_real(DType dtype, double value) {
  if (number_bits(dtype) == 64) return std::bit_cast<std::uint64_t>(value);
  if (number_bits(dtype) < 32) return SmallFloat::of(dtype).encode(value);
  constexpr double kRoundsToInfinity = 0x1.ffffffp127;
  if (std::isfinite(value) && std::fabs(value) >= kRoundsToInfinity) return std::nullopt;
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

std::optional<std::uint64_t> encode_integer(DType dtype, Number value) {
  if (const auto* real = std::get_if<double>(&value)) {
    // Past 2^53 a number written with a fraction or an exponent has lost digits already.
    if (*real != std::trunc(*real) || std::fabs(*real) > 0x1p53) return std::nullopt;
    value = static_cast<std::int64_t>(*real);
  }
  const auto* whole = std::get_if<std::int64_t>(&value);
  const auto bits =
      whole != nullptr ? static_cast<std::uint64_t>(*whole) : std::get<std::uint64_t>(value);
  const std::uint64_t most =
      dtype == DType::boolean ? 1 : low_bits(bit_width(dtype) - (is_signed(dtype) ? 1 : 0));
  const bool fits =
      whole != nullptr && *whole < 0 ? is_signed(dtype) && ~bits <= most : bits <= most;
  return fits ? std::optional(bits) : std::nullopt;
}

}  // namespace

std::size_t numbers_per_element(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128 ? 2 : 1;
}

Number load(const Tensor& tensor, std::size_t index) {
  const DType dtype = tensor.dtype();
  const Slot slot(dtype, index);
  const std::uint64_t bits = (slot.word(tensor) >> slot.shift) & slot.mask;
  const int width = number_bits(dtype);
  if (is_real(dtype)) {
    if (width == 64) return std::bit_cast<double>(bits);
    if (width == 32) return double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
    return SmallFloat::of(dtype).decode(bits);
  }
  if (!is_signed(dtype)) return bits;
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

bool store(Tensor& tensor, std::size_t index, Number value) {
  const DType dtype = tensor.dtype();
  const auto bits =
      is_real(dtype) ? encode_real(dtype, to_double(value)) : encode_integer(dtype, value);
  if (!bits) return false;
  const Slot slot(dtype, index);
  const std::uint64_t word =
      (slot.word(tensor) & ~(slot.mask << slot.shift)) | ((*bits & slot.mask) << slot.shift);
  std::memcpy(static_cast<char*>(tensor.mutable_data()) + slot.byte, &word, slot.length);
  return true;
}

}  // namespace whereon

#include <whereon/dtype.hpp>

#include <array>
#include <bit>
#include <cmath>

namespace whereon {
namespace {

struct Traits {
  std::string_view name;
  int bits;
};

// In the order of ONNX's numbers.
constexpr auto kTraits = std::to_array<Traits>({
    {"undefined", 0},      {"float32", 32},     {"uint8", 8},          {"int8", 8},
    {"uint16", 16},        {"int16", 16},       {"int32", 32},         {"int64", 64},
    {"string", 0},         {"bool", 8},         {"float16", 16},       {"float64", 64},
    {"uint32", 32},        {"uint64", 64},      {"complex64", 64},     {"complex128", 128},
    {"bfloat16", 16},      {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8}, {"uint4", 4},        {"int4", 4},           {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},        {"int2", 2},           {"float6e2m3", 6},
    {"float6e3m2", 6},
});

const Traits& traits(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  return kTraits[index < kTraits.size() ? index : 0];
}

}  // namespace

std::string_view to_string(DType dtype) { return traits(dtype).name; }

int bit_width(DType dtype) { return traits(dtype).bits; }

bool is_floating(DType dtype) {
  return dtype == DType::bfloat16 || to_string(dtype).starts_with("float");
}

Float16 Float16::from(float value) {
  const auto raw = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = raw & 0x7fffffffU;
  std::uint32_t half = 0;
  if (std::isnan(value)) {
    half = 0x7e00;
  } else if (std::fabs(value) >= 65520.0F) {
    half = 0x7c00;
  } else if (std::fabs(value) < 0x1p-14F) {  // subnormal: a whole number of 2^-24
    half = static_cast<std::uint32_t>(std::nearbyint(std::fabs(value) * 0x1p24F));
  } else {
    const std::uint32_t tie_to_even = 0xfffU + ((magnitude >> 13) & 1U);
    half = (magnitude - ((127U - 15U) << 23) + tie_to_even) >> 13;
  }
  return {static_cast<std::uint16_t>(((raw >> 16) & 0x8000U) | half)};
}

Float16::operator float() const {
  const std::uint32_t exponent = (bits >> 10) & 0x1fU;
  const std::uint32_t mantissa = bits & 0x3ffU;
  const std::uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + 127 - 15;
  const float magnitude = exponent == 0
                              ? static_cast<float>(mantissa) * 0x1p-24F
                              : std::bit_cast<float>((wide_exponent << 23) | (mantissa << 13));
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

}  // namespace whereon

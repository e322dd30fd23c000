#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>

#include <whereon/export.hpp>

namespace whereon {

/// ONNX's tensor element types, with ONNX's numbers.
enum class DType : std::int32_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  complex64 = 14,
  complex128 = 15,
  bfloat16 = 16,
  float8e4m3fn = 17,
  float8e4m3fnuz = 18,
  float8e5m2 = 19,
  float8e5m2fnuz = 20,
  uint4 = 21,
  int4 = 22,
  float4e2m1 = 23,
  float8e8m0 = 24,
  uint2 = 25,
  int2 = 26,
  float6e2m3 = 27,
  float6e3m2 = 28,
};

/// "float32", "bool", "string" and so on; "undefined" for a type that whereon does not know.
WHEREON_API std::string_view to_string(DType dtype);

/// Bits of one element; 0 for strings and unknown types. Types under 8 bits are packed, the first
/// element in the lowest bits.
WHEREON_API int bit_width(DType dtype);

WHEREON_API bool is_floating(DType dtype);

/// An IEEE 754 half-precision number.
struct WHEREON_API Float16 {
  std::uint16_t bits = 0;

  /// Rounds to the nearest half, ties to even.
  static Float16 from(float value);
  explicit operator float() const;
};

/// The element type that a C++ type stands for.
template <class T>
inline constexpr DType dtype_of = DType::undefined;
// clang-format off
template <> inline constexpr DType dtype_of<float> = DType::float32;
template <> inline constexpr DType dtype_of<double> = DType::float64;
template <> inline constexpr DType dtype_of<Float16> = DType::float16;
template <> inline constexpr DType dtype_of<std::int8_t> = DType::int8;
template <> inline constexpr DType dtype_of<std::int16_t> = DType::int16;
template <> inline constexpr DType dtype_of<std::int32_t> = DType::int32;
template <> inline constexpr DType dtype_of<std::int64_t> = DType::int64;
template <> inline constexpr DType dtype_of<std::uint8_t> = DType::uint8;
template <> inline constexpr DType dtype_of<std::uint16_t> = DType::uint16;
template <> inline constexpr DType dtype_of<std::uint32_t> = DType::uint32;
template <> inline constexpr DType dtype_of<std::uint64_t> = DType::uint64;
template <> inline constexpr DType dtype_of<bool> = DType::boolean;
template <> inline constexpr DType dtype_of<std::string> = DType::string;
template <> inline constexpr DType dtype_of<std::complex<float>> = DType::complex64;
template <> inline constexpr DType dtype_of<std::complex<double>> = DType::complex128;
// clang-format on

template <class T>
concept Element = dtype_of<T> != DType::undefined;

}  // namespace whereon

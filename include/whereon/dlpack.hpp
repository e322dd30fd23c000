#pragma once

// Tensors to and from DLPack, without copying, on the CPU or a device. This is the one header that
// needs another library's: DLPack 1.0 or newer.
#include <dlpack/dlpack.h>

#include <array>
#include <memory>
#include <string>
#include <utility>

#include <whereon/error.hpp>
#include <whereon/tensor.hpp>

namespace whereon {
namespace detail {

inline constexpr auto kDlpackCodes = std::to_array<std::pair<DType, DLDataTypeCode>>({
    {DType::float16, kDLFloat},
    {DType::float32, kDLFloat},
    {DType::float64, kDLFloat},
    {DType::int8, kDLInt},
    {DType::int16, kDLInt},
    {DType::int32, kDLInt},
    {DType::int64, kDLInt},
    {DType::uint8, kDLUInt},
    {DType::uint16, kDLUInt},
    {DType::uint32, kDLUInt},
    {DType::uint64, kDLUInt},
    {DType::bfloat16, kDLBfloat},
    {DType::boolean, kDLBool},
    {DType::complex64, kDLComplex},
    {DType::complex128, kDLComplex},
});

}  // namespace detail

/// Views a dense, row-major DLPack tensor. `owner`, if given, lives as long as any copy.
inline Tensor from_dlpack(const DLTensor& source, std::shared_ptr<void> owner = {}) {
  Shape shape(source.shape, source.shape + source.ndim);
  std::int64_t count = 1;
  bool dense = true;
  for (auto axis = shape.size(); axis-- > 0; count *= shape[axis]) {
    dense =
        dense && (source.strides == nullptr || shape[axis] == 1 || source.strides[axis] == count);
  }
  if (!dense && count != 0) {
    throw Error(ErrorCode::input, "the DLPack tensor is not contiguous", {},
                {"make it contiguous"});
  }
  for (const auto& [dtype, code] : detail::kDlpackCodes) {
    if (code != source.dtype.code || bit_width(dtype) != source.dtype.bits ||
        source.dtype.lanes != 1)
      continue;
    const auto type = source.device.device_type;
    const bool on_host = type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
    return Tensor::borrow(dtype, std::move(shape),
                          static_cast<char*>(source.data) + source.byte_offset,
                          static_cast<std::size_t>(count) * source.dtype.bits / 8, std::move(owner))
        .located_at(on_host ? Location()
                            : Location{static_cast<Location::Type>(type), source.device.device_id});
  }
  throw Error(ErrorCode::input, "the DLPack tensor has a type that whereon does not take");
}

/// Shares the tensor's memory until the consumer calls the result's `deleter`.
inline DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) {
  struct Export {
    DLManagedTensorVersioned managed;
    Tensor tensor;
    Shape strides;
  };
  for (const auto& [dtype, code] : detail::kDlpackCodes) {
    if (dtype != tensor.dtype()) continue;
    auto* held = new Export{{}, tensor, Shape(tensor.shape().size(), 1)};
    for (auto axis = held->strides.size(); axis-- > 1;) {
      held->strides[axis - 1] = held->strides[axis] * tensor.shape()[axis];
    }
    held->managed = {
        {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
        held,
        [](DLManagedTensorVersioned* self) { delete static_cast<Export*>(self->manager_ctx); },
        tensor.writable() ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY,
        {const_cast<void*>(tensor.data()),
         {static_cast<DLDeviceType>(tensor.location().type), tensor.location().id},
         static_cast<std::int32_t>(held->strides.size()),
         {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bit_width(dtype)), 1},
         const_cast<std::int64_t*>(held->tensor.shape().data()),
         held->strides.data(),
         0}};
    return &held->managed;
  }
  throw Error(ErrorCode::output, tensor.describe() + " cannot be given to DLPack");
}

}  // namespace whereon

// The field numbers are those of onnx.proto.
#include "tools/doctor/trial.hpp"

#include <algorithm>

#include "core/protobuf.hpp"
#include "core/tensor_proto.hpp"

namespace whereon::tools::doctor {
namespace {

using protobuf::field;

constexpr std::int64_t kChannels = 4;
constexpr std::int64_t kSide = 8;
constexpr std::int64_t kKernel = 3;
constexpr std::int64_t kOut = kSide - kKernel + 1;

// Small multiples of 1/8, which even half precision holds exactly.
Tensor pattern(const Shape& shape, std::size_t stride) {
  Tensor tensor(DType::float32, shape);
  std::size_t i = 0;
  for (float& value : tensor.mutable_values<float>())
    value = (static_cast<float>(++i * stride % 13) - 6) / 8;
  return tensor;
}

std::string declaration(std::string_view name, const Tensor& like) {
  std::string dimensions;
  for (const auto size : like.shape()) dimensions += field(1, field(1, size));
  return field(1, name) +
         field(2, field(1, field(1, static_cast<int>(DType::float32)) + field(2, dimensions)));
}

std::string node(std::string_view op, std::initializer_list<std::string_view> inputs,
                 std::string_view output) {
  std::string bytes;
  for (const auto input : inputs) bytes += field(1, input);
  return field(1, bytes + field(2, output) + field(3, output) + field(4, op));
}

std::string initializer(const NamedTensor& item) {
  std::string bytes;
  write_pb(item, [&](std::string_view piece) { bytes += piece; });
  return field(5, bytes);
}

Tensor compute(const Tensor& x, const Tensor& kernels, const Tensor& matrix) {
  const auto at = [](const Tensor& tensor, std::int64_t index) {
    return tensor.values<float>()[static_cast<std::size_t>(index)];
  };
  Tensor y(DType::float32, {1, kChannels, kOut, kOut});
  for (std::int64_t cell = 0; cell < kChannels * kOut * kOut; ++cell) {
    const std::int64_t column = cell % kOut;
    const std::int64_t row = cell / kOut % kOut;
    float sum = 0;
    constexpr std::int64_t kTaps = kChannels * kKernel * kKernel;
    for (std::int64_t tap = 0; tap < kTaps; ++tap) {
      const std::int64_t line =
          (tap / (kKernel * kKernel) * kSide) + row + (tap / kKernel % kKernel);
      sum += at(x, (line * kSide) + column + (tap % kKernel)) *
             at(kernels, (cell / (kOut * kOut) * kTaps) + tap);
    }
    for (std::int64_t to = 0; to < kOut; ++to) {
      y.mutable_values<float>()[static_cast<std::size_t>(cell - column + to)] +=
          std::max(sum, 0.0F) * at(matrix, (column * kOut) + to);
    }
  }
  return y;
}

}  // namespace

TinyModel tiny_model() {
  const Tensor x = pattern({1, kChannels, kSide, kSide}, 5);
  const Tensor kernels = pattern({kChannels, kChannels, kKernel, kKernel}, 7);
  const Tensor matrix = pattern({kOut, kOut}, 3);
  const Tensor y = compute(x, kernels, matrix);
  const std::string graph = node("Conv", {"x", "kernels"}, "features") +
                            node("Relu", {"features"}, "active") +
                            node("MatMul", {"active", "matrix"}, "y") + field(2, "tiny") +
                            initializer({"kernels", kernels}) + initializer({"matrix", matrix}) +
                            field(11, declaration("x", x)) + field(12, declaration("y", y));
  return {field(1, 8) + field(7, graph) + field(8, field(2, 13)), {{"x", x}}, {{"y", y}}};
}

}  // namespace whereon::tools::doctor

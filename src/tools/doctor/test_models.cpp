#include "tools/doctor/test_models.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/building.hpp"

namespace whereon::tools::doctor {
namespace {

using model::declared_tensor;

constexpr std::int64_t kChannels = 4;
constexpr std::int64_t kSide = 8;
constexpr std::int64_t kKernel = 3;
constexpr std::int64_t kOut = kSide - kKernel + 1;
constexpr std::int64_t kWidth = 16;
constexpr std::int64_t kFree = -1;

// Small multiples of 1/8, which even half precision holds exactly.
Tensor pattern(const Shape& shape, std::size_t stride) {
  Tensor tensor(DType::float32, shape);
  std::size_t i = 0;
  for (float& value : tensor.mutable_values<float>())
    value = (static_cast<float>(++i * stride % 13) - 6) / 8;
  return tensor;
}

std::string model_of(model::NewGraph graph, const Shape& input, const Shape& output) {
  graph.inputs = {declared_tensor("x", input)};
  graph.outputs = {declared_tensor("y", output)};
  return model::build_model(graph);
}

template <class Compute>
TestModel with_cases(std::string name, std::string bytes, const std::vector<Tensor>& inputs,
                     const Compute& compute) {
  TestModel model{std::move(name), std::move(bytes), {}, {}};
  for (const Tensor& x : inputs) {
    model.inputs.push_back({{"x", x}});
    model.expected.push_back({{"y", compute(x)}});
  }
  return model;
}

template <class Function>
Tensor mapped(const Tensor& tensor, const Function& function) {
  Tensor result = tensor.clone();
  for (float& value : result.mutable_values<float>()) value = function(value);
  return result;
}

Tensor relu(const Tensor& tensor) {
  return mapped(tensor, [](float value) { return std::max(value, 0.0F); });
}

// Of two matrices, or of one and the other's transpose.
Tensor product(const Tensor& left, const Tensor& right, bool transposes = false) {
  const auto inner = static_cast<std::size_t>(left.shape()[1]);
  const std::size_t columns = right.size() / inner;
  Tensor result(DType::float32, {left.shape()[0], static_cast<std::int64_t>(columns)});
  for (std::size_t cell = 0; cell < result.size(); ++cell) {
    const std::size_t column = cell % columns;
    for (std::size_t i = 0; i < inner; ++i) {
      result.mutable_values<float>()[cell] +=
          left.values<float>()[(cell / columns * inner) + i] *
          right.values<float>()[transposes ? (column * inner) + i : (i * columns) + column];
    }
  }
  return result;
}

Tensor softmax(const Tensor& scores) {
  Tensor result = mapped(scores, [](float value) { return std::exp(value); });
  const auto width = static_cast<std::size_t>(scores.shape()[1]);
  for (std::size_t start = 0; start < result.size(); start += width) {
    const auto row = result.mutable_values<float>().subspan(start, width);
    const float sum = std::accumulate(row.begin(), row.end(), 0.0F);
    for (float& value : row) value /= sum;
  }
  return result;
}

Tensor convolved(const Tensor& x, const Tensor& kernels, const Tensor& matrix) {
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

TestModel attention_model() {
  const Shape shape{kSide, kWidth};
  const Tensor to_query =
      mapped(pattern({kWidth, kWidth}, 3), [](float value) { return value / 4; });
  const Tensor to_value = pattern({kWidth, kWidth}, 7);
  const model::NewGraph graph{.nodes = {{"MatMul", {"x", "to_query"}, {"query"}},
                                        {"MatMul", {"x", "to_value"}, {"value"}},
                                        {"Transpose", {"x"}, {"key"}},
                                        {"MatMul", {"query", "key"}, {"scores"}},
                                        {"Softmax", {"scores"}, {"weights"}},
                                        {"MatMul", {"weights", "value"}, {"y"}}},
                              .weights = {{"to_query", to_query}, {"to_value", to_value}}};
  return with_cases("attention", model_of(graph, shape, shape),
                    {pattern(shape, 5), pattern(shape, 2)}, [&](const Tensor& x) {
                      return product(softmax(product(product(x, to_query), x, true)),
                                     product(x, to_value));
                    });
}

TestModel half_model() {
  const Shape shape{kSide, kWidth};
  const Tensor matrix = pattern({kWidth, kWidth}, 3);
  Tensor half(DType::float16, matrix.shape());
  std::ranges::transform(matrix.values<float>(), half.mutable_values<Float16>().begin(),
                         Float16::from);
  const model::NewGraph graph{.nodes = {model::cast_node("x", DType::float16, "small"),
                                        {"MatMul", {"small", "matrix"}, {"sums"}},
                                        {"Relu", {"sums"}, {"active"}},
                                        model::cast_node("active", DType::float32, "y")},
                              .weights = {{"matrix", half}}};
  return with_cases("fp16", model_of(graph, shape, shape), {pattern(shape, 5), pattern(shape, 2)},
                    [&](const Tensor& x) { return relu(product(x, matrix)); });
}

// Two turns of a product, and then a branch on the sign of the input's sum.
TestModel control_flow_model() {
  const Shape shape{kSide, kWidth};
  const Tensor matrix = pattern({kWidth, kWidth}, 3);
  const model::NewGraph body{
      .nodes = {{"Identity", {"go"}, {"goes_on"}}, {"MatMul", {"state", "matrix"}, {"next"}}},
      .inputs = {declared_tensor("turn", {}, DType::int64),
                 declared_tensor("go", {}, DType::boolean), declared_tensor("state", shape)},
      .outputs = {declared_tensor("goes_on", {}, DType::boolean), declared_tensor("next", shape)}};
  const auto branch = [&](const char* attribute, const char* op) {
    return model::graph_attribute(attribute, {.nodes = {{op, {"looped"}, {op}}},
                                              .outputs = {declared_tensor(op, shape)},
                                              .name = attribute});
  };
  Tensor yes(DType::boolean, {});
  yes.mutable_values<bool>()[0] = true;
  const model::NewGraph graph{
      .nodes = {{"Loop", {"turns", "yes", "x"}, {"looped"}, {model::graph_attribute("body", body)}},
                {"ReduceSum", {"x"}, {"sum"}, {model::integer_attribute("keepdims", 0)}},
                {"Greater", {"sum", "zero"}, {"is_positive"}},
                {"If",
                 {"is_positive"},
                 {"y"},
                 {branch("then_branch", "Relu"), branch("else_branch", "Neg")}}},
      .weights = {{"matrix", matrix},
                  {"turns", Tensor(std::vector<std::int64_t>{2}, {})},
                  {"yes", yes},
                  {"zero", Tensor(DType::float32, {})}}};
  const auto shifted = [&](float by) {
    return mapped(pattern(shape, 5), [by](float value) { return value + by; });
  };
  return with_cases("control_flow", model_of(graph, shape, shape),
                    {shifted(0.25F), shifted(-0.25F)}, [&](const Tensor& x) {
                      const Tensor looped = product(product(x, matrix), matrix);
                      const auto values = x.values<float>();
                      return std::accumulate(values.begin(), values.end(), 0.0F) > 0
                                 ? relu(looped)
                                 : mapped(looped, std::negate());
                    });
}

}  // namespace

TestModel convolution_model() {
  const Shape shape{1, kChannels, kSide, kSide};
  const Tensor kernels = pattern({kChannels, kChannels, kKernel, kKernel}, 7);
  const Tensor matrix = pattern({kOut, kOut}, 3);
  const model::NewGraph graph{.nodes = {{"Conv", {"x", "kernels"}, {"features"}},
                                        {"Relu", {"features"}, {"active"}},
                                        {"MatMul", {"active", "matrix"}, {"y"}}},
                              .weights = {{"kernels", kernels}, {"matrix", matrix}}};
  return with_cases("convolution", model_of(graph, shape, {1, kChannels, kOut, kOut}),
                    {pattern(shape, 5), pattern(shape, 2)},
                    [&](const Tensor& x) { return convolved(x, kernels, matrix); });
}

TestModel dynamic_model() {
  const Shape shape{kFree, kWidth};
  const Tensor matrix = pattern({kWidth, kWidth}, 3);
  const model::NewGraph graph{
      .nodes = {{"MatMul", {"x", "matrix"}, {"sums"}}, {"Relu", {"sums"}, {"y"}}},
      .weights = {{"matrix", matrix}}};
  const auto compute = [&](const Tensor& x) { return relu(product(x, matrix)); };
  const Tensor first = pattern({3, kWidth}, 5);
  return with_cases("dynamic_shapes", model_of(graph, shape, shape),
                    {first, compute(first), pattern({1, kWidth}, 2), pattern({37, kWidth}, 7)},
                    compute);
}

std::vector<TestModel> all_test_models() {
  return {convolution_model(), attention_model(), dynamic_model(), half_model(),
          control_flow_model()};
}

}  // namespace whereon::tools::doctor

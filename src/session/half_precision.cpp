#include "session/half_precision.hpp"

#include <cmath>

#include "core/logging.hpp"
#include "core/text.hpp"

namespace whereon::session {
namespace {

DType type_of(const std::vector<ValueInfo>& values, const std::string& name) {
  return std::ranges::find(values, name, &ValueInfo::name)->dtype;
}

bool is_beyond_fp16(float value) { return std::isfinite(value) && std::fabs(value) >= 65520; }

// Between float32 and float16, the only difference that `Variants` lets through.
Tensor convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype || tensor.kind() != Tensor::Kind::tensor) return tensor;
  if (tensor.on_device()) {
    throw Error(ErrorCode::input,
                strf("{} is in device memory, where whereon cannot convert it to {}",
                     tensor.describe(), to_string(dtype)),
                {"the loaded fp16 model takes and returns float16"},
                {"open the fp16 file itself, or use precision fp32"});
  }
  Tensor result(dtype, tensor.shape());
  if (dtype == DType::float16) {
    std::ranges::transform(tensor.values<float>(), result.mutable_values<Float16>().begin(),
                           Float16::from);
  } else {
    std::ranges::transform(tensor.values<Float16>(), result.mutable_values<float>().begin(),
                           [](Float16 value) { return static_cast<float>(value); });
  }
  return result;
}

// The first of the tensors with such a value.
template <class Test>
const NamedTensor* first_with(const Tensors* tensors, const Test& test) {
  if (tensors == nullptr) return nullptr;
  for (const NamedTensor& each : *tensors) {
    const Tensor& tensor = each.tensor;
    if (tensor.kind() != Tensor::Kind::tensor || tensor.on_device()) continue;
    const auto as_float = [](Float16 value) { return static_cast<float>(value); };
    if ((tensor.dtype() == DType::float32 && std::ranges::any_of(tensor.values<float>(), test)) ||
        (tensor.dtype() == DType::float16 &&
         std::ranges::any_of(tensor.values<Float16>(), test, as_float)))
      return &each;
  }
  return nullptr;
}

}  // namespace

bool types_differ(const std::vector<ValueInfo>& ours, const std::vector<ValueInfo>& theirs) {
  return &ours != &theirs && std::ranges::any_of(ours, [&](const ValueInfo& value) {
    return contains(names_of(theirs), value.name) && value.dtype != type_of(theirs, value.name);
  });
}

void run_converting(const backends::LoadedModel& model, const ModelInfo& declared,
                    const ModelInfo& file, const Tensors& inputs, Tensors& outputs,
                    const backends::RunControl& control) {
  Tensors feeds;
  for (const auto& [name, tensor] : inputs)
    feeds.add(name, convert(tensor, type_of(file.inputs, name)));
  Tensors results;
  for (const auto& output : outputs) results.add(output.name, {});
  model.run(feeds, results, control);
  for (auto& [name, tensor] : outputs)
    backends::deliver(convert(results[name], type_of(declared.outputs, name)), tensor);
}

void check_range(Call& call, bool may_leave) {
  const NamedTensor* input = first_with(call.inputs(), is_beyond_fp16);
  if (input == nullptr) return;
  if (may_leave)
    throw Overflow(strf("the input {} has values that fp16 cannot hold", quote(input->name)));
  log_new_warnings({{Level::warning, "fp16_overflow",
                     "an input has values beyond 65504, which become infinite in the fp16 "
                     "model; use precision fp32 to keep them"}});
}

void expect_finite_outputs(Call& call) {
  const auto is_not_finite = [](float value) { return !std::isfinite(value); };
  const NamedTensor* output = first_with(call.outputs(), is_not_finite);
  if (output != nullptr && first_with(call.inputs(), is_not_finite) == nullptr)
    throw Overflow(strf("the output {} is not finite in fp16", quote(output->name)));
}

}  // namespace whereon::session

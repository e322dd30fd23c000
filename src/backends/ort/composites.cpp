#include "backends/ort/values.hpp"

#include "core/type_name.hpp"
#include "model/building.hpp"

namespace whereon::backends::ort {
namespace {

// The C API makes no sequence without an item, but the operator SequenceEmpty does.
Owned<OrtValue> empty_sequence(const Runtime& runtime, DType dtype) {
  if (dtype == DType::undefined)
    throw Error(ErrorCode::input, "a sequence of maps cannot be empty");
  const auto of_type = model::integer_attribute("dtype", static_cast<int>(dtype));
  const std::string model = model::build_model(
      {.nodes = {{"SequenceEmpty", {}, {"s"}, {of_type}}},
       .outputs = {{.name = "s", .type = strf("sequence<{}>", to_string(dtype))}}});

  const OrtApi& api = *runtime.api;
  const auto options = runtime.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
  runtime.check(api.SetIntraOpNumThreads(options.get(), 1));
  const auto session = runtime.make(api.ReleaseSession, api.CreateSessionFromArray, runtime.env,
                                    model.data(), model.size(), options.get());
  const char* name = "s";
  return runtime.make(api.ReleaseValue, api.Run, session.get(), nullptr, nullptr, nullptr,
                      std::size_t{0}, &name, std::size_t{1});
}

}  // namespace

Owned<OrtValue> to_composite_value(const Runtime& runtime, const Tensor& value,
                                   std::string_view type) {
  if (value.kind() == Tensor::Kind::tensor) return to_value(runtime, value, runtime.cpu_memory);
  const std::string_view inner = TypeName(type).inner;
  if (value.items().empty()) return empty_sequence(runtime, TypeName(inner).dtype);
  std::vector<Owned<OrtValue>> owned;
  std::vector<const OrtValue*> parts;
  for (const Tensor& item : value.items())
    parts.push_back(owned.emplace_back(to_composite_value(runtime, item, inner)).get());
  return runtime.make(runtime.api->ReleaseValue, runtime.api->CreateValue, parts.data(),
                      parts.size(),
                      value.kind() == Tensor::Kind::map ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE);
}

Tensor from_any_value(const Runtime& runtime, Owned<OrtValue> value) {
  const OrtApi& api = *runtime.api;
  if (!value || runtime.ask<int>(api.HasValue, value.get()) == 0) return {};
  const auto type = runtime.ask<ONNXType>(api.GetValueType, value.get());
  // An optional output may be an input's own memory.
  if (type == ONNX_TYPE_TENSOR) return to_tensor(runtime, std::move(value)).clone();

  const auto count = runtime.ask<std::size_t>(api.GetValueCount, value.get());
  std::vector<Tensor> items;
  for (std::size_t i = 0; i < count; ++i) {
    items.push_back(
        from_any_value(runtime, runtime.make(api.ReleaseValue, api.GetValue, value.get(),
                                             static_cast<int>(i), runtime.allocator())));
  }
  return type == ONNX_TYPE_MAP ? Tensor::map(items.at(0), items.at(1))
                               : Tensor::sequence(std::move(items));
}

}  // namespace whereon::backends::ort

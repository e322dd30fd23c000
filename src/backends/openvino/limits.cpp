#include "backends/openvino/limits.hpp"

#include <utility>

#include "backends/openvino/values.hpp"

namespace whereon::backends::openvino {
namespace {

// Going by ONNX's node tests.
bool is_ignored(std::string_view mode) {
  const bool is_window = mode.starts_with("Attention with ") && mentions(mode, "_window_size=");
  return (is_window && !mode.ends_with("=-1")) ||
         contains(Names{"Resize with antialias=1", "Resize with exclude_outside=1",
                        "Resize with keep_aspect_ratio_policy=not_larger",
                        "Resize with keep_aspect_ratio_policy=not_smaller",
                        "RoiAlign with mode=max", "SpaceToDepth with mode=CRD"},
                  mode);
}

template <class T>
void expect_small(const std::string& name, const Tensor& input) {
  for (const T value : input.values<T>()) {
    if (std::in_range<std::int32_t>(value)) continue;
    throw Refusal(
        strf("{} holds {}, but OpenVINO computes with integers of 32 bits", quote(name), value));
  }
}

}  // namespace

void expect_suitable(const model::ModelFile& file, const Tuning& tuning) {
  const ModelInfo& model = file.info();
  expect_onnx(model);
  bool has_doubles =
      model.weight_bytes.contains(DType::float64) || model.casts.contains(DType::float64);
  for (const auto* values : {&model.inputs, &model.outputs}) {
    for (const ValueInfo& value : *values) {
      type_of(value);
      const auto is_empty = [](const Dimension& each) { return each.size == 0; };
      if (value.shape && std::ranges::any_of(*value.shape, is_empty) &&
          model.ops.contains("MatMul"))
        throw Refusal(strf("{} is always empty, which can crash OpenVINO", quote(value.name)));
      has_doubles = has_doubles || value.dtype == DType::float64;
    }
  }
  if (has_doubles && !tuning.precision)
    throw Refusal("the model uses float64, which OpenVINO would compute in float32");
  if (const auto mode = std::ranges::find_if(file.modes(), is_ignored); mode != file.modes().end())
    throw Refusal(strf("OpenVINO would compute {} wrongly", *mode));
}

void expect_32_bits(const std::string& name, const Tensor& input) {
  if (input.dtype() == DType::int64) expect_small<std::int64_t>(name, input);
  if (input.dtype() == DType::uint64) expect_small<std::uint64_t>(name, input);
  if (input.dtype() == DType::uint32) expect_small<std::uint32_t>(name, input);
}

}  // namespace whereon::backends::openvino

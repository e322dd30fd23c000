#include "model/numerics.hpp"

#include "core/text.hpp"
#include "core/type_name.hpp"
#include "model/graph.hpp"

namespace whereon {
namespace {

bool has_operator(const ModelInfo& model, const Names& beginnings) {
  return std::ranges::any_of(model.ops, [&](const auto& op) {
    return std::ranges::any_of(beginnings, [&](auto start) { return op.first.starts_with(start); });
  });
}

bool is_dynamic(const ModelInfo& model) { return has_operator(model, {"DynamicQuantize"}); }

// As `derive` writes it: each row is scaled by its own extremes.
bool scales_rows(const ModelInfo& model) {
  return std::ranges::all_of(Names{"MatMulIntegerToFloat", "ReduceMin", "Reciprocal"},
                             [&](auto op) { return has_operator(model, {op}); });
}

bool computes_quantised(const ModelInfo& model) {
  return has_operator(model, {"QuantizeLinear", "QLinear", "QGemm", "QAttention", "QOrdered",
                              "MatMulInteger", "ConvInteger"});
}

}  // namespace

Numerics ModelInfo::numerics() const {
  Numerics form{.batch_dependent = is_dynamic(*this)};
  for (const auto& [dtype, bytes] : weight_bytes)
    form.weights[is_floating(dtype) ? *precision_name(dtype) : std::string(to_string(dtype))] =
        bytes;
  if (form.batch_dependent || scales_rows(*this)) {
    form.quantization = "dynamic";
  } else if (computes_quantised(*this)) {
    form.quantization = "static";
  } else if (has_operator(*this, {"DequantizeLinear", "MatMulNBits", "MatMulBnb4", "MatMulFpQ4",
                                  "GatherBlockQuantized", "QMoE"})) {
    form.quantization = "weights";
  }
  return form;
}

std::optional<std::string> Numerics::describe(const std::optional<std::string>& precision) const {
  if (!quantization) return precision;
  const auto is_small = [](const auto& entry) {
    const Names small{"int2", "int4", "int8", "fp4", "fp6", "fp8"};
    return std::ranges::any_of(small, [&](auto type) { return mentions(entry.first, type); }) &&
           entry.first != "fp64";
  };
  std::uint64_t most = 0;
  for (const auto& entry : weights) most = std::max(most, is_small(entry) ? entry.second : 0);
  std::vector<std::string> types;
  for (const auto& entry : weights) {  // not those that only hold a few zero points
    if (is_small(entry) && entry.second * 10 >= most) types.push_back(entry.first);
  }
  return strf("{}{}{}", join(types, " and "), types.empty() ? "" : ", ",
              quantization == "weights"   ? "quantised weights"
              : quantization == "dynamic" ? "dynamically quantised"
                                          : "statically quantised");
}

DType model::lowest_floating_type(const ModelInfo& model) {
  for (const DType dtype : {DType::bfloat16, DType::float16, DType::float32, DType::float64}) {
    const auto has_it = [&](const ValueInfo& value) { return value.dtype == dtype; };
    if (model.weight_bytes.contains(dtype) || model.casts.contains(dtype) ||
        std::ranges::any_of(model.inputs, has_it) || std::ranges::any_of(model.outputs, has_it))
      return dtype;
  }
  return DType::undefined;
}

bool model::can_saturate(const ModelFile& model, const Host& host) {
  const ModelInfo& info = model.info();
  const auto& features = host.cpus.instruction_set;
  if (!info.weight_bytes.contains(DType::int8) || !contains(features, "avx2") ||
      std::ranges::any_of(features, [](const auto& name) { return mentions(name, "vnni"); }))
    return false;
  // The runtime makes signed activations unsigned, where the model quantises them itself.
  const bool has_unsigned_activations =
      is_dynamic(info) || has_operator(info, {"QuantizeLinear"}) ||
      (computes_quantised(info) &&
       (info.casts.contains(DType::uint8) ||
        std::ranges::find(info.inputs, DType::uint8, &ValueInfo::dtype) != info.inputs.end()));
  return has_unsigned_activations && has_wide_int8_weights(model);
}

}  // namespace whereon

#include <whereon/model.hpp>

#include "core/json.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"
#include "model/locate.hpp"
#include "model/model_file.hpp"

namespace whereon {

void to_json(Json& json, const Dimension& dimension) {
  json = dimension.size || dimension.name.empty() ? Json(dimension.size) : Json(dimension.name);
}

void to_json(Json& json, const ValueInfo& value) {
  json = {{"name", value.name},
          {"dtype", value.type},
          {"shape", value.shape},
          {"optional", value.optional}};
}

std::string ValueInfo::describe() const {
  if (!shape) return type;
  std::vector<std::string> sizes;
  for (const auto& [size, label] : *shape) {
    sizes.push_back(size ? strf("{}", *size) : label.empty() ? "?" : label);
  }
  return strf("{}[{}]", type, join(sizes, ","));
}

DType model::precision_of(const ModelInfo& model) {
  DType heaviest = DType::undefined;
  std::uint64_t most = 0;
  for (const auto& [dtype, bytes] : model.weight_bytes) {
    if (is_floating(dtype) && bytes > most) {
      heaviest = dtype;
      most = bytes;
    }
  }
  return heaviest;
}

std::vector<std::string> model::foreign_domains(const ModelInfo& model) {
  const Names standard{"ai.onnx",
                       "ai.onnx.ml",
                       "ai.onnx.training",
                       "ai.onnx.preview",
                       "ai.onnx.preview.training",
                       "com.microsoft",
                       "com.microsoft.nchwc",
                       "com.microsoft.experimental",
                       "com.ms.internal.nhwc",
                       "org.pytorch.aten"};
  std::vector<std::string> domains;
  for (const auto& [domain, version] : model.opsets) {
    if (!contains(standard, domain)) domains.push_back(domain);
  }
  return domains;
}

std::optional<std::string> ModelInfo::precision() const {
  return precision_name(model::precision_of(*this));
}

std::string ModelInfo::to_json() const {
  Json weights = Json::object();
  for (const auto& [dtype, bytes] : weight_bytes) weights[std::string(to_string(dtype))] = bytes;
  const Numerics form = numerics();
  const auto opset = opsets.find("ai.onnx");
  return dump({{"schema", 1},
               {"path", path},
               {"size_bytes", size_bytes},
               {"format", format},
               {"ir_version", ir_version},
               {"opset", opset != opsets.end() ? Json(opset->second) : Json()},
               {"opsets", opsets},
               {"producer", producer},
               {"producer_version", producer_version},
               {"graph_name", graph_name},
               {"domain", domain},
               {"description", description},
               {"version", version},
               {"metadata", metadata},
               {"inputs", inputs},
               {"outputs", outputs},
               {"ops", ops},
               {"precision", precision()},
               {"weights", weights},
               {"numerics",
                {{"weights", form.weights},
                 {"quantization", form.quantization},
                 {"batch_dependent", form.batch_dependent}}},
               {"external_data", external_data}});
}

ModelInfo inspect(const fs::path& model) {
  return model::ModelFile(model::locate(model).model).info();
}

ModelInfo inspect(const ModelBytes& model) { return model::ModelFile(model).info(); }

}  // namespace whereon

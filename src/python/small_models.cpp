// The models that the drop-in gives the installed onnxruntime in place of the application's.
#include "core/json.hpp"
#include "model/building.hpp"
#include "python/bindings.hpp"

namespace whereon::python {
namespace {

nb::bytes python_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

// Each is a name, a type's number and a shape, in which a size is a number, a name or null.
std::vector<ValueInfo> declarations_in(const Json& list) {
  std::vector<ValueInfo> values;
  for (const Json& each : list) {
    std::vector<Dimension> shape;
    for (const Json& size : each.at(2)) {
      Dimension& dimension = shape.emplace_back();
      if (size.is_number()) dimension.size = size.get<std::int64_t>();
      if (size.is_string()) dimension.name = size.get<std::string>();
    }
    values.push_back({each.at(0).get<std::string>(), static_cast<DType>(each.at(1).get<int>())});
    if (!shape.empty()) values.back().shape = shape;  // a scalar and an unknown rank look alike
  }
  return values;
}

}  // namespace

void bind_small_models(nb::module_& module) {
  module.def("one_node_model", [](const std::string& op, std::int64_t opset) {
    return python_bytes(model::build_model({.nodes = {{op, {"x"}, {"y"}}},
                                            .inputs = {model::declared_tensor("x", {1})},
                                            .outputs = {model::declared_tensor("y", {1})}},
                                           {.opset = opset}));
  });
  module.def("outline_model", [](const std::string& description) {
    const Json json = Json::parse(description);
    return python_bytes(model::build_outline({.inputs = declarations_in(json.at("inputs")),
                                              .outputs = declarations_in(json.at("outputs")),
                                              .name = json.at("graph_name"),
                                              .description = json.at("graph_description")},
                                             {.producer = json.at("producer_name"),
                                              .domain = json.at("domain"),
                                              .version = json.at("version"),
                                              .description = json.at("description"),
                                              .metadata = json.at("custom_metadata_map")}));
  });
}

}  // namespace whereon::python

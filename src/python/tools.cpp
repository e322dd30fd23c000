// doctor, bench, verify, tune and the cache, for whereon/_tools.py.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "model/locate.hpp"
#include "python/bindings.hpp"
#include "tools/json_calls.hpp"

namespace whereon::python {
namespace {

// Not through text, which has no infinity.
Json to_json(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::dict>(value)) {
    Json table = Json::object();
    for (const auto& [key, item] : nb::borrow<nb::dict>(value))
      table[nb::str(key).c_str()] = to_json(item);
    return table;
  }
  if (std::int64_t whole = 0; nb::hasattr(value, "__index__") && nb::try_cast(value, whole))
    return whole;
  if (std::uint64_t large = 0; nb::isinstance<nb::int_>(value) && nb::try_cast(value, large))
    return large;
  if (!nb::isinstance<nb::sequence>(value)) {
    double real = 0;
    return nb::try_cast(value, real) ? Json(real) : Json(nb::repr(value).c_str());
  }
  Json list = Json::array();
  for (const nb::handle item : value) list.push_back(to_json(item));
  return list;
}

std::pair<std::string, std::string> call_with_arrays(
    const std::string& tool, const std::optional<nb::bytes>& model, const std::string& settings,
    const nb::dict& options, const nb::list& inputs, const nb::list& expected,
    nb::handle progress) {
  std::string html;
  tools::JsonCall call{
      .settings = Settings::from_json(settings), .options = to_json(options), .html = &html};
  if (model) call.model = path_of(*model);
  std::vector<nb::object> owners;
  const ModelInfo info =
      inputs.empty() && expected.empty() ? ModelInfo() : model::header_of(call.model.value());
  for (const nb::handle each : inputs) call.inputs.push_back(to_tensors(each, info.inputs, owners));
  for (const nb::handle each : expected)
    call.expected.push_back(to_tensors(each, info.outputs, owners));
  // Python runs its signal handlers only when it is asked to, and Ctrl-C is one.
  call.progress = [progress](std::string_view doing, double done) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(std::string(doing), done);
  };
  const Unlocked released;
  std::string json = tools::call_tool(tool, call);
  return {std::move(json), html};
}

}  // namespace

void bind_tools(nb::module_& module) {
  module.def("call_tool", call_with_arrays, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace whereon::python

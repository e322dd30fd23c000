#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "backends/ort/wheels.hpp"
#include "core/caller.hpp"
#include "core/text.hpp"
#include "model/external.hpp"
#include "os/environments.hpp"
#include "providers/provider.hpp"
#include "python/bindings.hpp"
#include "tools/words/summary.hpp"

namespace whereon::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (PyErr_CheckSignals() != 0) return;  // Ctrl-C would interrupt the making of the exception
    const nb::object exception = to_exception(error);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

// Nothing at `debug`: the runtime's own threads log there, and must not wait for the GIL.
void log_to_python(Level level, std::string_view message) {
  if (level == Level::debug) return;
  const nb::gil_scoped_acquire locked;
  nb::module_::import_("logging").attr("getLogger")("whereon").attr(
      level == Level::info ? "info" : "warning")("%s", printable(message));
}

void bind_settings(nb::module_& module) {
  module.def("overlay", [](const std::string& base, const std::string& top) {
    return overlay(Settings::from_json(base), Settings::from_json(top)).to_json();
  });
  module.def("setting_names", [] {
    const auto keys = setting_keys();
    Names names = names_of(keys);
    names.emplace_back("models");
    return std::vector<std::string>(names.begin(), names.end());
  });
  module.def("accelerator_names", accelerator_names);
  module.def("canonical_name",
             [](const std::string& name) { return providers::canonical_name(name); });
}

}  // namespace

nb::object to_exception(const Error& error) {
  return nb::module_::import_("whereon._errors")
      .attr("from_json")(error.to_json(), dynamic_cast<const Cancelled*>(&error) != nullptr,
                         dynamic_cast<const model::UntrustedModel*>(&error) != nullptr);
}

}  // namespace whereon::python

NB_MODULE(_core, module) {
  using namespace whereon;
  using namespace whereon::python;
  nb::set_leak_warnings(false);  // applications keep sessions until they exit
  nb::register_exception_translator(translate);
  set_log_sink(log_to_python);
  set_caller(Caller::person);

  module.attr("version") = std::string(version());
  module.attr("package_folders_variable") = os::kPackageFoldersVariable;
  module.def("set_package_folders", [](const std::vector<nb::bytes>& folders) {
    std::vector<fs::path> paths(folders.size());
    std::ranges::transform(folders, paths.begin(), path_of);
    os::set_python_package_folders(std::move(paths));
  });
  module.def(
      "info",
      [](const std::string& settings) { return info(Settings::from_json(settings)).to_json(); },
      nb::call_guard<Unlocked>());
  module.def(
      "plan",
      [](const std::string& json, const std::optional<nb::bytes>& file,
         const std::optional<nb::bytes>& model) {
        const Settings settings = Settings::from_json(json);
        const Host host = file ? Host::load(path_of(*file)) : Host::current();
        return (model ? plan_for(path_of(*model), settings, host) : plan(settings, host)).to_json();
      },
      nb::arg(), nb::arg().none(), nb::arg().none() = nb::none());
  module.def("inspect", [](const nb::bytes& model, bool is_path) {
    return std::visit([](const auto& each) { return inspect(each).to_json(); },
                      source_of(model, is_path));
  });
  module.def("summary", [](const std::string& report) {
    return tools::summary(Report::from_json(report), Host::current(), /*may_colour=*/false);
  });
  module.def("summary_line", [](const std::string& report) {
    return tools::summary_line(Report::from_json(report));
  });
  module.def("wheel_problems", [] {
    std::vector<std::pair<std::string, std::string>> found;
    for (const auto& [code, message, command] : backends::ort::wheel_problems({}))
      found.emplace_back(message, command);
    return found;
  });
  bind_watching(module);
  bind_device_tensor(module);
  bind_tools(module);
  bind_settings(module);
  bind_session(module);
  bind_drop_in(module);
  bind_small_models(module);
}

// A session's counts, and the status of this process.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <system_error>

#include "core/logging.hpp"
#include "python/bindings.hpp"
#include "tools/watch.hpp"

namespace whereon::python {
namespace {

using EncodedPath = std::optional<nb::bytes>;

// The flags are pairs of a name and a value. Returns the variables to set.
std::vector<std::pair<std::string, nb::bytes>> watch_application(
    const std::vector<std::pair<std::string, nb::bytes>>& flags,
    const std::vector<nb::bytes>& program, const nb::bytes& command) {
  tools::Launching launching{.launcher = {"python", "-m", "whereon"}};
  for (const auto& [name, value] : flags) {
    const std::string text = utf8(path_of(value));
    launching.flags.push_back("--" + name);
    if (name == "verbose") {
      launching.is_verbose = true;
      continue;
    }
    launching.flags.push_back(text);
    if (name == "report" || name == "metrics") {
      (name == "report" ? launching.report : launching.metrics) = path_of(value);
    } else {
      launching.settings.set(name, text);
    }
  }
  for (const nb::bytes& word : program) launching.program.push_back(utf8(path_of(word)));
  std::vector<std::pair<std::string, nb::bytes>> variables;
  for (const auto& [name, value] :
       tools::watch(tools::checked(launching), path_of(command), /*outlives_program=*/false))
    variables.emplace_back(name, nb::bytes(value.data(), value.size()));
  return variables;
}

void start_collecting(const EncodedPath& folder) {
  if (status::board_for(status::kCollector) != nullptr) return;
  try {
    if (folder) {
      auto* shared = new status::Board(path_of(*folder) / "whereon-2.status", /*may_create=*/true);
      return status::use_board(status::kCollector, *shared);
    }
  } catch (const std::system_error& error) {
    log(Level::warning, strf("the metrics are of this process alone, because {} cannot be used: {}",
                             utf8(path_of(*folder)), error.code().message()));
  }
  status::use_board(status::kCollector, *new status::Board);
}

}  // namespace

void bind_watching(nb::module_& module) {
  status::board_for(status::kLauncher);  // the keeper waits for a process from now on
  nb::class_<PyMeter>(module, "Meter")
      .def(nb::init<>())
      .def("stats", [](const PyMeter& self) { return self.meter->stats().to_json(); })
      .def("labels", [](const PyMeter& self) { return self.meter->labels(); })
      .def("is_closed", [](const PyMeter& self) { return self.meter->is_closed(); })
      .def("count_move", [](const PyMeter& self) { self.meter->count_move(); })
      .def("note_unmanaged", [](const PyMeter& self, const nb::bytes& model, bool is_path) {
        self.meter->name_model(source_of(model, is_path));
        self.meter->note(std::nullopt);
      });
  module.def("watch", watch_application);
  module.def("settings_to_install", [](const std::string& given) {
    return tools::settings_to_install(Settings::from_json(given)).to_json();
  });
  module.def("conclude", tools::conclude, nb::call_guard<Unlocked>());
  module.def("start_collecting", start_collecting, nb::arg().none());
  module.def(
      "metrics",
      [] { return status::metrics_text(status::board_for(status::kCollector)->snapshot()); },
      nb::call_guard<Unlocked>());
}

}  // namespace whereon::python

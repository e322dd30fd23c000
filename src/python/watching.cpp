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

std::optional<fs::path> path_if_any(const EncodedPath& encoded) {
  return encoded ? std::optional(path_of(*encoded)) : std::nullopt;
}

void start_collecting(const EncodedPath& folder) {
  if (status::board_for(status::kCollector) != nullptr) return;
  try {
    if (folder) {
      auto* shared = new status::Board(path_of(*folder) / "whereon-1.status", /*may_create=*/true);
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
        if (is_path) self.meter->name_model(path_of(model));
        self.meter->note(std::nullopt);
      });
  module.attr("status_variable") = status::kBoardVariable;
  module.def(
      "watch",
      [](const EncodedPath& report, const EncodedPath& metrics, bool is_verbose,
         const nb::bytes& command) {
        const std::string address = utf8(tools::watch(
            {path_if_any(report), path_if_any(metrics), !report, is_verbose}, path_of(command)));
        return nb::bytes(address.data(), address.size());
      },
      nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("conclude", tools::conclude, nb::call_guard<Unlocked>());
  module.def("start_collecting", start_collecting, nb::arg().none());
  module.def(
      "metrics",
      [] { return status::metrics_text(status::board_for(status::kCollector)->snapshot()); },
      nb::call_guard<Unlocked>());
}

}  // namespace whereon::python

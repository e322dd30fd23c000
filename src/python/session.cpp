#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

class PySession {
 public:
  PySession(nb::bytes model, bool is_path, const std::string& settings)
      : model_(std::move(model)),
        path_(is_path ? std::optional(path_of(model_)) : std::nullopt),
        bytes_(bytes_of(model_)),
        settings_(Settings::from_json(settings)),
        sessions_((Unlocked(), open())) {}

  nb::dict run(nb::handle inputs, std::optional<std::vector<std::string>> names,
               std::optional<double> time_limit, const Cancellation* cancellation) {
    const Session& current = session();
    std::vector<nb::object> owners;
    const Tensors feeds = to_tensors(inputs, current.model().inputs, owners);
    RunOptions options{.time_limit = time_limit};
    if (cancellation != nullptr) options.cancellation = *cancellation;
    if (names) options.outputs = std::move(*names);
    Tensors outputs;
    {
      const Unlocked unlocked;
      outputs = current.run(feeds, options);
    }
    nb::dict arrays;
    for (auto& [name, tensor] : outputs)
      arrays[nb::str(name.data(), name.size())] = to_array(std::move(tensor));
    return arrays;
  }

  // A child opens it anew here, where the bytes of a model in memory are still at hand.
  const Session& session() {
    return in_this_process(sessions_, [this] { return open(); });
  }

 private:
  std::shared_ptr<Session> open() const {
    return std::make_shared<Session>(path_ ? Session::open(*path_, settings_)
                                           : Session::open(bytes_, settings_));
  }

  nb::bytes model_;
  std::optional<fs::path> path_;
  ModelBytes bytes_;
  Settings settings_;
  os::PerProcess<Session> sessions_;
};

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<Cancellation>(module, "Cancellation",
                           "Stops the runs it was passed to, from any thread.")
      .def(nb::init<>())
      .def("cancel", &Cancellation::cancel)
      .def_prop_ro("is_cancelled", &Cancellation::is_cancelled);
  nb::class_<PySession>(module, "Session")
      .def(nb::init<nb::bytes, bool, const std::string&>())
      .def("run", &PySession::run, nb::arg("inputs"), nb::arg("outputs") = nb::none(),
           nb::kw_only(), nb::arg("time_limit") = nb::none(),
           nb::arg("cancellation").none() = nb::none(),
           "Runs the model on a dict of arrays, and returns the named outputs, or all of them.")
      .def("_report", [](PySession& self) { return self.session().report().to_json(); })
      .def("_model", [](PySession& self) { return self.session().model().to_json(); });
}

}  // namespace whereon::python

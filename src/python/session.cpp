#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

class PySession {
 public:
  PySession(nb::bytes model, bool is_path, const std::string& settings)
      : model_(std::move(model)), state_(open_runner(model_, is_path, settings, {})) {}

  nb::dict run(nb::handle inputs, std::optional<std::vector<std::string>> names,
               std::optional<double> time_limit, const Cancellation* cancellation) {
    std::vector<nb::object> owners;
    const Tensors feeds = to_tensors(inputs, model().inputs, owners);
    RunOptions options{.time_limit = time_limit};
    if (cancellation != nullptr) options.cancellation = *cancellation;
    if (names) options.outputs = std::move(*names);
    Tensors outputs;
    try {
      backends::Stop* stop = stop_for_ctrl_c();
      const Unlocked unlocked;
      outputs = state_.run(feeds, options, stop);
    } catch (const Error&) {
      obey_signals();
      throw;
    }
    nb::dict arrays;
    for (auto& [name, tensor] : outputs)
      arrays[nb::str(name.data(), name.size())] = to_array(std::move(tensor));
    return arrays;
  }

  const ModelInfo& model() const { return state_.original().model(); }
  std::string report() { return state_.runner().report().to_json(); }

 private:
  nb::bytes model_;
  session::State state_;
};

}  // namespace

std::shared_ptr<session::Runner> open_runner(const nb::bytes& model, bool is_path,
                                             const std::string& settings,
                                             session::Embedding embedding,
                                             const std::optional<std::string>& needs_default) {
  const auto path = is_path ? std::optional(path_of(model)) : std::nullopt;
  const ModelBytes bytes = bytes_of(model);
  const Unlocked unlocked;
  auto request = session::request_for(Settings::from_json(settings));
  if (needs_default) request = planner::settle(request, Host::current(), needs_default);
  embedding.keeps_bytes = true;
  return path ? session::Runner::open(request, *path, embedding)
              : session::Runner::open(request, bytes, embedding);
}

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
      .def("_report", &PySession::report, nb::call_guard<Unlocked>())
      .def("_model", [](PySession& self) { return self.model().to_json(); });
}

}  // namespace whereon::python

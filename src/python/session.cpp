#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <pthread.h>

#include <algorithm>

#include "python/bindings.hpp"

namespace whereon::python {
namespace {

int forks = 0;

class PySession {
 public:
  PySession(nb::bytes model, bool is_path, const std::string& settings)
      : model_(std::move(model)), is_path_(is_path), settings_(Settings::from_json(settings)) {
    session();
  }
  PySession(const PySession&) = delete;
  PySession& operator=(const PySession&) = delete;
  ~PySession() { abandon_if_forked(); }

  nb::dict run(nb::handle inputs, std::optional<std::vector<std::string>> names) {
    const Session& open = session();
    std::vector<nb::object> owners;
    const Tensors feeds = to_tensors(inputs, open.model().inputs, owners);
    RunOptions options;
    if (names) options.outputs = std::move(*names);
    Tensors outputs;
    {
      const nb::gil_scoped_release unlocked;
      outputs = open.run(feeds, options);
    }
    nb::dict arrays;
    for (auto& [name, tensor] : outputs)
      arrays[nb::str(name.data(), name.size())] = to_array(std::move(tensor));
    return arrays;
  }

  // A child has none of its parent's threads, so it chooses and loads again.
  const Session& session() {
    abandon_if_forked();
    if (!session_) {
      const auto path = is_path_ ? std::optional(path_of(model_)) : std::nullopt;
      const ModelBytes bytes = bytes_of(model_);
      std::unique_ptr<Session> opened;
      {
        const nb::gil_scoped_release unlocked;
        opened = std::make_unique<Session>(path ? Session::open(*path, settings_)
                                                : Session::open(bytes, settings_));
      }
      if (!session_) session_ = std::move(opened);  // unless another thread was first
    }
    return *session_;
  }

 private:
  // Destroying the parent's session would wait for threads that do not exist here.
  void abandon_if_forked() {
    if (forks_seen_ == forks) return;
    [[maybe_unused]] const Session* abandoned = session_.release();
    forks_seen_ = forks;
  }

  nb::bytes model_;
  bool is_path_;
  Settings settings_;
  int forks_seen_ = forks;
  std::unique_ptr<Session> session_;
};

}  // namespace

void bind_session(nb::module_& module) {
  ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
  nb::class_<PySession>(module, "Session")
      .def(nb::init<nb::bytes, bool, const std::string&>())
      .def("run", &PySession::run, nb::arg("inputs"), nb::arg("outputs") = nb::none(),
           "Runs the model on a dict of arrays, and returns the named outputs, or all of them.")
      .def("_report", [](PySession& self) { return self.session().report().to_json(); })
      .def("_model", [](PySession& self) { return self.session().model().to_json(); });
}

}  // namespace whereon::python

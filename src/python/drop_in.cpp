// Hands the installed onnxruntime package to the walk as one more backend.
#include <nanobind/stl/shared_ptr.h>

#include "backends/ort/hosted.hpp"
#include "python/bindings.hpp"
#include "session/runner.hpp"

namespace whereon::python {
namespace {

namespace ort = backends::ort;
using session::Runner;

// A Python object that C++ may copy and drop without holding the GIL.
using Held = std::shared_ptr<nb::object>;

Held hold(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire locked;
            delete held;
          }};
}

// The call that this thread is making on whichever session the walk picks.
thread_local nb::handle* current_call = nullptr;

// Python's side answers a refusal with whereon._backend.Refusal; all else passes through as it is.
template <class Call>
auto in_python(const Call& call) {
  const nb::gil_scoped_acquire locked;
  try {
    return call();
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("whereon._backend").attr("Refusal"))) throw;
    backends::Refusal refusal(nb::cast<std::string>(error.value().attr("words")));
    refusal.blames_input = nb::cast<bool>(error.value().attr("blames_input"));
    throw backends::Refusal(refusal);
  }
}

ort::HostedLoad loader(const Held& load) {
  return [load](const std::string& request) {
    return in_python([&] {
      const nb::object answer = (*load)(request);
      const Held session = hold(answer[0]);
      return ort::HostedSession{nb::cast<std::string>(answer[1]),
                                [session] { in_python([&] { (*current_call)(*session); }); }};
    });
  };
}

std::shared_ptr<Runner> open(const nb::bytes& model, bool is_path, const std::string& settings,
                             const std::string& description, nb::object load) {
  const ort::HostedRuntime runtime{
      description, [](const std::string& name, const std::string& library) {
        return in_python([&] {
          return nb::cast<std::string>(
              nb::module_::import_("whereon._backend").attr("register_plugin")(name, library));
        });
      }};
  const auto request = session::request_for(Settings::from_json(settings));
  if (!backends::is_default(request.backend))
    throw Error(ErrorCode::config, "InferenceSession needs the ort backend");
  const session::RuntimeOpener opener =
      [runtime, load_on = loader(hold(std::move(load)))](const backends::Libraries& libraries) {
        return ort::open_hosted(runtime, load_on, libraries);
      };
  const auto path = is_path ? std::optional(path_of(model)) : std::nullopt;
  const ModelBytes bytes = bytes_of(model);
  const Unlocked unlocked;
  return path ? Runner::open(request, *path, opener)
              : std::make_shared<Runner>(request, bytes, opener);
}

// A run on no tensors, under the same rules of fallback as any.
void call(Runner& runner, nb::handle action) {
  current_call = &action;
  const Unlocked unlocked;
  Tensors none;
  runner.run({}, none, {});
}

}  // namespace

void bind_drop_in(nb::module_& module) {
  nb::class_<Runner>(module, "Runner")
      .def_static("open", open)
      .def("call", call)
      .def("report", [](const Runner& self) { return self.report().to_json(); });
  using PerProcess = os::PerProcess<nb::object>;
  nb::class_<PerProcess>(module, "PerProcess")
      .def("__init__", [](PerProcess* self,
                          nb::object value) { new (self) PerProcess(hold(std::move(value))); })
      .def("get", [](PerProcess& self, nb::handle make) -> nb::object {
        return in_this_process(self, [&] {
          const nb::gil_scoped_acquire locked;
          return hold(make());
        });
      });
}

}  // namespace whereon::python

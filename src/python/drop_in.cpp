// Hands the installed onnxruntime package to the walk as one more backend.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "backends/ort/hosted.hpp"
#include "os/denormals.hpp"
#include "os/locale.hpp"
#include "os/process.hpp"
#include "python/bindings.hpp"

namespace whereon::python {
namespace {

namespace ort = backends::ort;
using session::State;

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

void compute(nb::handle session, const ModelInfo& model, const Tensors& inputs, Tensors& outputs) {
  nb::dict feeds;
  nb::list names;
  for (const auto& [name, tensor] : inputs) feeds[name.c_str()] = to_array(tensor);
  for (const NamedTensor& output : outputs) names.append(output.name);
  std::vector<nb::object> owners;
  const nb::object answer = session.attr("compute")(names, feeds);
  const Tensors results = to_tensors(answer, model.outputs, owners);
  for (auto& [name, tensor] : outputs) tensor = results[name].clone();
}

ort::HostedOptions options_of(nb::object loader) {
  return {
      nb::cast<std::string>(loader.attr("description")),
      [load = hold(std::move(loader))](const std::string& request,
                                       std::span<const std::byte> bytes) {
        return in_python([&] {
          // A view, because the bytes may be a large model that Python has already.
          const auto view = nb::steal(PyMemoryView_FromMemory(
              const_cast<char*>(bytes.empty() ? "" : reinterpret_cast<const char*>(bytes.data())),
              std::ssize(bytes), PyBUF_READ));
          const nb::object answer = (*load)(request, view);
          const Held session = hold(answer[0]);
          return ort::HostedSession{
              nb::cast<std::string>(answer[1]),
              [session] { in_python([&] { (*current_call)(*session); }); },
              [session](const ModelInfo& model, const Tensors& inputs, Tensors& outputs) {
                in_python([&] { compute(*session, model, inputs, outputs); });
              }};
        });
      }};
}

session::Embedding embedding_for(const std::string& description, nb::object loader) {
  const ort::HostedRuntime runtime{
      description,
      [](const std::string& name, const std::string& library) {
        in_python([&] {
          nb::module_::import_("whereon._backend").attr("register_plugin")(name, library);
        });
      },
      [] {
        return in_python([] {
          return nb::cast<std::string>(nb::module_::import_("whereon._backend").attr("devices")());
        });
      }};
  return {.opener =
              [runtime, options = options_of(loader)](const backends::Libraries& libraries) {
                return ort::open_hosted(runtime, options, libraries);
              },
          .before_other_backend =
              [held = hold(std::move(loader))](const ModelInfo& model) {
                const std::string path = utf8(model.path.value_or(""));
                in_python([&] { held->attr("make_outline")(nb::bytes(path.data(), path.size())); });
                os::release_free_memory();
              }};
}

// Makes a run under the same rules of fallback as any. onnxruntime takes no tensors from it, and
// calls `action`.
template <class Run>
void with_action(nb::handle action, const Run& run) {
  struct Restorer {  // the action may call another session
    nb::handle* outer;
    ~Restorer() { current_call = outer; }
  };
  const Restorer restorer{std::exchange(current_call, &action)};
  const Unlocked unlocked;
  run();
}

void call(State& state, nb::handle action) {
  Tensors none;
  with_action(action, [&] { state.runner().run({}, none, {}); });
}

void move_and_call(State& state, const std::string& why, nb::handle action) {
  with_action(action, [&] { state.runner().run_on_default(why); });
}

// Empty if onnxruntime has taken the run over.
nb::list run(State& state, const std::vector<std::string>& names, nb::handle feeds,
             nb::handle action) {
  std::vector<nb::object> owners;
  const Tensors inputs = to_tensors(feeds, state.original().model().inputs, owners);
  state.signature().check_inputs(inputs);
  Tensors outputs = state.signature().outputs_named(names);
  with_action(action, [&] { state.runner().run(inputs, outputs, {}); });
  nb::list arrays;
  for (auto& [name, tensor] : outputs) {
    if (tensor.kind() != Tensor::Kind::none) arrays.append(to_array(std::move(tensor)));
  }
  return arrays;
}

// A run that onnxruntime has made without the core.
void record(State& state, nb::handle feeds) {
  recording::Recorder* recorder = state.runner().recorder();
  const auto ticket = recorder != nullptr ? recorder->draw() : std::nullopt;
  if (!ticket) return;
  std::vector<nb::object> owners;
  const nb::object arrays = nb::module_::import_("whereon._opened").attr("as_arrays")(feeds);
  const Tensors inputs = to_tensors(arrays, state.original().model().inputs, owners);
  const Unlocked unlocked;
  recorder->keep(*ticket, inputs);
}

}  // namespace

void bind_drop_in(nb::module_& module) {
  nb::class_<State>(module, "Runner")
      .def("__init__",
           [](State* self, const nb::bytes& model, bool is_path, const std::string& settings,
              const std::string& description, nb::object loader, const PyMeter& counts) {
             const auto why = nb::cast<std::optional<std::string>>(loader.attr("why_onnxruntime"));
             session::Embedding embedding = embedding_for(description, std::move(loader));
             embedding.meter = counts.meter;
             new (self) State(open_runner(model, is_path, settings, std::move(embedding), why));
           })
      .def("call", call)
      .def("run", run, nb::arg(), nb::arg().none(), nb::arg())
      .def("record", record)
      .def_prop_ro("records", [](State& self) { return self.original().recorder() != nullptr; })
      .def("move_and_call", move_and_call)
      .def(
          "report", [](State& self) { return self.runner().report().to_json(); },
          nb::call_guard<Unlocked>());
  module.def("with_denormals_as_zero", [](nb::handle action) {
    const os::Denormals denormals(true);
    return action();
  });
  module.def("with_decimal_point", [](nb::handle action) {
    const os::DecimalPoint decimal_point;
    return action();
  });
  module.def("digest",
             [](const nb::bytes& bytes) { return hash_hex({bytes.c_str(), bytes.size()}); });
}

}  // namespace whereon::python

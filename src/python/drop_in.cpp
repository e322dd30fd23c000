// Hands the installed onnxruntime package to the walk as one more backend.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "backends/ort/hosted.hpp"
#include "os/denormals.hpp"
#include "os/locale.hpp"
#include "os/process.hpp"
#include "python/bindings.hpp"
#include "session/application.hpp"

namespace whereon::python {
namespace {

namespace ort = backends::ort;
using session::State;

// Python's side answers a refusal with whereon._backend.Refusal; all else passes through as it is.
template <class Call>
auto in_python(const Call& call) {
  const nb::gil_scoped_acquire locked;
  try {
    return call();
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("whereon._backend").attr("Refusal"))) throw;
    throw to_refusal(error.value());
  }
}

void compute(nb::handle session, const ModelInfo& model, const Tensors& inputs, Tensors& outputs) {
  nb::dict feeds;
  nb::list names;
  for (const auto& [name, tensor] : inputs)
    feeds[name.c_str()] = to_array(tensor.writable() ? tensor : tensor.clone());
  for (const NamedTensor& output : outputs) names.append(output.name);
  const nb::object answer = session.attr("compute")(names, feeds);
  std::vector<nb::object> owners;
  const Tensors results = to_tensors(answer, model.outputs, owners);
  const Held kept = hold(nb::cast(owners));
  for (auto& [name, tensor] : outputs) {
    Tensor result = results[name];
    const bool is_view = result.kind() == Tensor::Kind::tensor && result.dtype() != DType::string &&
                         result.writable();
    // An output that is an input would die with that input.
    tensor = is_view && inputs.find(name) == nullptr
                 ? Tensor::borrow(result.dtype(), result.shape(), result.mutable_data(),
                                  result.size_bytes(), kept)
                 : result.clone();
  }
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
              nb::cast<std::string>(answer[1]), session,
              [session](const ModelInfo& model, const Tensors& inputs, Tensors& outputs) {
                in_python([&] { compute(*session, model, inputs, outputs); });
              }};
        });
      }};
}

session::Embedding embedding_for(nb::object loader, const PyMeter& counts) {
  const ort::HostedRuntime runtime{
      nb::cast<std::string>(nb::module_::import_("whereon._backend").attr("description")()),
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
          .keeps_bytes = true,
          .make_outline =
              [held = hold(std::move(loader))](const ModelInfo& model) {
                const std::string path = utf8(model.path.value_or(""));
                const bool has_outline = in_python([&] {
                  return nb::cast<bool>(
                      held->attr("make_outline")(nb::bytes(path.data(), path.size())));
                });
                os::release_free_memory();
                return has_outline;
              },
          .meter = counts.meter};
}

// From a whereon._asked.Layers.
session::Application application_of(nb::handle layers) {
  const auto text = [&](const char* name) {
    return nb::cast<std::optional<std::string>>(layers.attr(name));
  };
  session::Application application{
      {.forbids_the_cpu = nb::cast<bool>(layers.attr("forbids_the_cpu")),
       .needs_default = text("needs_onnxruntime")},
      Settings::from_json(text("given").value())};
  if (const auto installed = text("installed"))
    application.installed = Settings::from_json(*installed);
  try {
    application.options.settings = Settings::from_json(text("own").value());
  } catch (const Error& error) {
    throw session::NotForWhereon(error.message());
  }
  return application;
}

// The count of a run that ends after its call has returned.
struct Pending {
  explicit Pending(const PyMeter& counts) : meter(counts.meter), run(*meter) {}

  std::shared_ptr<session::Meter> meter;
  session::Meter::Run run;
};

}  // namespace

void bind_drop_in(nb::module_& module) {
  const nb::exception<session::NotForWhereon> not_for_whereon(module, "NotForWhereon");
  nb::class_<State>(module, "Runner")
      .def("__init__",
           [](State* self, const nb::bytes& model, bool is_path, nb::handle layers,
              nb::object loader, const PyMeter& counts) {
             const auto source = source_of(model, is_path);
             const auto application = application_of(layers);
             const auto embedding = embedding_for(std::move(loader), counts);
             const Unlocked unlocked;
             new (self)
                 State(session::Runner::open(application.layered(source), source, embedding));
           })
      .def("call", call_drop_in, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg() = true)
      .def("current",
           [](State& self) {
             nb::object loaded = nb::none();
             runner_of(self).with_handle(
                 [&](void* own) { loaded = *static_cast<nb::object*>(own); });
             return loaded;
           })
      .def(
          "report", [](State& self) { return self.runner().report().to_json(); },
          nb::call_guard<Unlocked>());
  nb::class_<Pending>(module, "Pending")
      .def(nb::init<const PyMeter&>())
      .def("succeed", [](Pending& self) { self.run.succeed(); })
      .def("fail", [](Pending& self, nb::handle verdict) {
        self.run.fail(nb::cast<bool>(verdict.attr("is_cancelled"))
                          ? session::Meter::kCancelled
                          : static_cast<int>(to_refusal(verdict).code));
      });
  module.def("call_unmanaged", call_unmanaged, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none(), nb::arg());
  module.def("has_plugins", [](const nb::bytes& model, bool is_path, nb::handle layers) {
    return !application_of(layers).layered(source_of(model, is_path)).settings.plugins.empty();
  });
  module.def("expect_no_proof",
             [](const nb::bytes& model, bool is_path, nb::handle layers, const std::string& why) {
               application_of(layers).expect_no_proof(source_of(model, is_path), why);
             });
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

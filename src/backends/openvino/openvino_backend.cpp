#include "backends/finding.hpp"
#include "backends/openvino/device.hpp"
#include "backends/openvino/model.hpp"
#include "core/caller.hpp"
#include "os/system.hpp"

namespace whereon::backends::openvino {
namespace {

class OpenVinoBackend final : public BackendOn<Library> {
 public:
  using BackendOn::BackendOn;

  RuntimeReport runtime() const override {
    return report_of(library_.version, {"openvino", "cpu"}, library_.build);
  }

  // These make it pass over some of the CPU's instructions, or round float32 products.
  Influences influences(const ModelInfo& /*model*/) const override {
    Influences found;
    for (const char* prefix : {"ONEDNN_", "DNNL_"}) {
      for (const char* name : {"MAX_CPU_ISA", "CPU_ISA_HINTS", "DEFAULT_FPMATH_MODE"}) {
        const std::string variable = strf("{}{}", prefix, name);
        if (const auto value = os::env(variable.c_str())) found.known[variable] = *value;
      }
    }
    return found;
  }

  std::variant<Registered, Failure> probe(const Step& step, const Host& /*host*/) const override {
    Failure failure{Reason::registration_failed};
    try {
      const OpenDevice device(library_, {&step, 1});
      failure = {Reason::no_device,
                 {},
                 {"an Intel GPU needs its OpenCL driver (Debian, Ubuntu: intel-opencl-icd), and an "
                  "NPU its Level Zero driver"}};
      return Registered{device.describe()};
    } catch (const Refusal& refusal) {
      failure.causes = {refusal.what()};
      return failure;
    }
  }

  AppliedSettings check_tuning(const Tuning& tuning) const override {
    try {
      OpenDevice(library_, {}, tuning).configure(tuning, {});
    } catch (const Refusal& refusal) {
      throw Error(ErrorCode::unavailable, "OpenVINO cannot be used", {refusal.what()});
    }
    return {.policy = tuning.policy,
            .intra_threads = tuning.intra_threads,
            .threads_decided_by = tuning.threads_decided_by,
            .session_options = options_among(tuning.session_options),
            .precision = tuning.precision};
  }

  std::unique_ptr<LoadedModel> load(const LoadRequest& request) const override {
    return load_model(library_, request);
  }

  std::string_view optimised_file() const override { return "model.blob"; }
};

OpenedBackend open(const Libraries& libraries) {
  return find_backend(
      {.name = "openvino",
       .stem = "openvino_c",
       .hint = by_caller(
           "pip install \"whereon[openvino]\" in the active environment, or conda install openvino",
           "install OpenVINO"),
       .package_folder = "openvino/libs",
       .named = libraries.runtime},
      open_as<OpenVinoBackend>);
}

}  // namespace

BackendInfo backend_info() {
  return {.title = "OpenVINO",
          .accelerators = {"openvino"},
          .cpu_takes_options_of = "openvino",
          .tuned_by = Names{"intra_threads"},
          .bf16_on = {{"linux", "x86_64"}, {"windows", "x86_64"}},
          .saves_optimised = true,
          .tells_compute = true,
          .open = open};
}

}  // namespace whereon::backends::openvino

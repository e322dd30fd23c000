#include "backends/openvino/device.hpp"

#include <cmath>

#include "host/inspect.hpp"
#include "os/lifetime.hpp"
#include "os/signals.hpp"

namespace whereon::backends::openvino {
namespace {

// Each stream holds a graph of its own, though not its own weights.
constexpr std::int64_t kMostStreams = 16;

// It keeps a kernel and its buffers for each shape that it has seen, up to 5,000 by default.
constexpr const char* kKernelsKept = "100";

Entries options_for(std::span<const Step> accelerators, const Tuning& tuning) {
  if (!accelerators.empty()) return accelerators.front().options;
  Entries options;
  for (const auto& [key, value] : options_among(tuning.session_options))
    options[key.substr(kOptionPrefix.size())] = value;
  return options;
}

std::string hint_for_npu(const ModelInfo& model) {
  for (const ValueInfo& input : model.inputs) {
    const auto is_fixed = [](const Dimension& each) { return each.size.has_value(); };
    if (input.shape && std::ranges::all_of(*input.shape, is_fixed)) continue;
    return strf("{} has free dimensions, and an NPU needs the model exported with fixed ones: ",
                quote(input.name));
  }
  return "";
}

}  // namespace

OpenDevice::OpenDevice(const Library& library, std::span<const Step> accelerators,
                       const Tuning& tuning)
    : library_(library),
      options_(options_for(accelerators, tuning)),
      core_(library.make(library.core_free, library.core_create).release(),
            [&library](Core* core) { library.free_core(core); }) {
  // The first question loads the CPU's plugin. This one also has it ask Linux for AMX, for which
  // it installs its stack.
  if (is_cpu()) os::keeping_signal_stack([&] { get("OPTIMIZATION_CAPABILITIES"); });
}

std::string OpenDevice::get(const char* key) const {
  return library_.text(library_.core_get, core_.get(), options_.device.c_str(), key);
}

void OpenDevice::set(const std::string& key, const std::string& value) const {
  library_.call(library_.core_set, core_.get(), options_.device.c_str(), key.c_str(),
                value.c_str());
}

Device OpenDevice::describe() const {
  const std::string kind = options_.device.substr(0, 3);
  const auto present = [&] {
    return library_.text(library_.core_get, core_.get(), kind.c_str(), "AVAILABLE_DEVICES");
  };
  if (!is_cpu() && trim(present()).empty()) throw Refusal(strf("OpenVINO finds no {}", kind));
  return {.name = std::string(trim(get("FULL_DEVICE_NAME"))),
          .kind = is_cpu()                             ? DeviceKind::cpu
                  : options_.device.starts_with("GPU") ? DeviceKind::gpu
                                                       : DeviceKind::npu,
          .software = false};
}

// Left alone, OpenVINO takes the smallest type that the device has.
std::string OpenDevice::type_for(const Tuning& tuning, DType weights) const {
  if (options_.properties.contains(kPrecisionKey)) return options_.properties.at(kPrecisionKey);
  const std::string abilities = get("OPTIMIZATION_CAPABILITIES");
  const auto has = [&](std::string_view type) { return contains(split(abilities, ' '), type); };
  if (tuning.precision == "bf16") {
    // It would accept the request all the same, and emulate it.
    if (!has("BF16"))
      throw Refusal(strf("OpenVINO finds no bf16 instructions on this {}", options_.device));
    return "bf16";
  }
  if (weights == DType::float16 && !is_cpu()) return "f16";
  if (has("FP32")) return "f32";
  throw Refusal(
      strf("this {} cannot compute in fp32; give an fp16 model, or set the option "
           "openvino.precision=fp16",
           options_.device));
}

bool OpenDevice::has_lost_its_threads() {
  static const int forks_at_first_use = os::forks();
  return forks_at_first_use != os::forks();
}

// A stream serves one run at a time. Whoever fixes a run's threads at a part of the CPUs means to
// run several at once.
void OpenDevice::set_threads(const Tuning& tuning) const {
  set("ENABLE_CPU_PINNING", "NO");  // each process would pin its threads to the same CPUs
  const auto threads = has_lost_its_threads() ? 1 : tuning.intra_threads;
  std::int64_t cpus = parse_integer(split(get("RANGE_FOR_STREAMS"), ' ').back()).value_or(1);
  if (const auto quota = host::current_quota())  // which OpenVINO does not know of
    cpus = std::min(cpus, static_cast<std::int64_t>(std::floor(*quota)));
  const bool is_fixed = tuning.has_fixed_threads() || tuning.threads_decided_by == "policy";
  const auto streams = threads && is_fixed && !options_.properties.contains("INFERENCE_NUM_THREADS")
                           ? std::clamp<std::int64_t>(cpus / *threads, 1, kMostStreams)
                           : 1;
  set("NUM_STREAMS", strf("{}", streams));
  if (!threads) return;
  set("ENABLE_HYPER_THREADING", "YES");  // else it stops at the number of cores
  set("INFERENCE_NUM_THREADS", strf("{}", *threads * streams));
}

void OpenDevice::configure(const Tuning& tuning, const ModelInfo& model) const {
  set(kPrecisionKey, type_for(tuning, model::precision_of(model)));
  // In the other mode it quantises the activations of some models.
  if (!options_.device.starts_with("NPU")) set("EXECUTION_MODE_HINT", "ACCURACY");
  if (is_cpu()) set_threads(tuning);
  if (is_cpu() && model.ops.contains("Conv")) set("CPU_RUNTIME_CACHE_CAPACITY", kKernelsKept);
  for (const auto& [key, value] : options_.properties) set(key, value);
}

// It would map external weights, and so see what is written to their file later.
Owned<Model> OpenDevice::read(const model::ModelFile& file, Mended& mended) {
  const ModelInfo& info = file.info();
  if (info.path && info.external_data.empty() && !mended.is_changed()) {
    return library_.make(library_.model_free, library_.read_file, core_.get(),
                         utf8(*info.path).c_str(), nullptr);
  }
  const model::MoveWeight by_address = [&](model::Weight weight) {
    const std::string& values = weights_.emplace_back(file.read_external(weight));
    weight.offset = reinterpret_cast<std::uintptr_t>(values.data());
    return model::in_file("*/_ORT_MEM_ADDR_/*", weight);
  };
  constexpr std::uint64_t kFitsAProtobuf = 2'000'000'000;
  const std::string bytes =
      mended.take_bytes(info.size_bytes > kFitsAProtobuf ? by_address : nullptr);
  return library_.make(library_.model_free, library_.read_bytes, core_.get(), bytes.data(),
                       bytes.size(), nullptr);
}

Owned<Compiled> OpenDevice::compile(const model::ModelFile& file, Mended& mended) {
  const Owned<Model> model = read(file, mended);
  try {
    return library_.make(library_.compiled_free, library_.compile, core_.get(), model.get(),
                         options_.device.c_str(), std::size_t{0});
  } catch (const Refusal& refusal) {
    if (!options_.device.starts_with("NPU")) throw;
    throw Refusal(hint_for_npu(file.info()) + refusal.what());
  }
}

Owned<Compiled> OpenDevice::import(std::string_view bytes) const {
  return library_.make(library_.compiled_free, library_.import_bytes, core_.get(), bytes.data(),
                       bytes.size(), options_.device.c_str());
}

}  // namespace whereon::backends::openvino

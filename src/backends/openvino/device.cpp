#include "backends/openvino/device.hpp"

#include "os/lifetime.hpp"

namespace whereon::backends::openvino {
namespace {

// Each stream holds a graph of its own, though not its own weights.
constexpr std::int64_t kMostStreams = 16;

}  // namespace

OpenDevice::OpenDevice(const Library& library, std::span<const Step> accelerators)
    : library_(library), core_(library.make(library.core_free, library.core_create)) {
  if (accelerators.empty()) return;
  for (const auto& [key, value] : accelerators.front().options) {
    if (key == "device_type") {
      name_ = upper(value);
    } else if (key == "precision") {  // as ONNX Runtime's provider spells it
      options_[kPrecisionKey] = replace_all(lower(value), "fp", "f");
    } else {
      options_[upper(key)] = value;
    }
  }
  // AUTO, MULTI and HETERO would choose for themselves, and not say what.
  if (!is_cpu() && !name_.starts_with("GPU") && !name_.starts_with("NPU"))
    throw Refusal(strf("device_type must be CPU, GPU, GPU.N or NPU, not {}", quote(name_)));
}

std::string OpenDevice::get(const char* key) const {
  return library_.text(library_.core_get, core_.get(), name_.c_str(), key);
}

void OpenDevice::set(const std::string& key, const std::string& value) const {
  library_.check(library_.core_set(core_.get(), name_.c_str(), key.c_str(), value.c_str()));
}

Device OpenDevice::describe() const {
  const std::string kind = name_.substr(0, 3);
  const auto present = [&] {
    return library_.text(library_.core_get, core_.get(), kind.c_str(), "AVAILABLE_DEVICES");
  };
  if (!is_cpu() && trim(present()).empty()) throw Refusal(strf("OpenVINO finds no {}", kind));
  return {.name = std::string(trim(get("FULL_DEVICE_NAME"))),
          .kind = is_cpu()                   ? DeviceKind::cpu
                  : name_.starts_with("GPU") ? DeviceKind::gpu
                                             : DeviceKind::npu,
          .software = false};
}

// Left alone, OpenVINO takes the smallest type that the device has.
std::string OpenDevice::type_for(const Tuning& tuning, DType weights) const {
  if (options_.contains(kPrecisionKey)) return options_.at(kPrecisionKey);
  const std::string abilities = get("OPTIMIZATION_CAPABILITIES");
  const auto has = [&](std::string_view type) { return contains(split(abilities, ' '), type); };
  if (tuning.precision == "bf16") {
    // It would accept the request all the same, and emulate it.
    if (!has("BF16")) throw Refusal(strf("OpenVINO finds no bf16 instructions on this {}", name_));
    return "bf16";
  }
  if (weights == DType::float16 && !is_cpu()) return "f16";
  if (has("FP32")) return "f32";
  throw Refusal(
      strf("this {} cannot compute in fp32; give an fp16 model, or set the option "
           "openvino.precision=fp16",
           name_));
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
  const std::int64_t cpus = parse_integer(split(get("RANGE_FOR_STREAMS"), ' ').back()).value_or(1);
  const bool is_fixed = tuning.has_fixed_threads() || tuning.threads_decided_by == "policy";
  const auto streams =
      threads && is_fixed ? std::clamp<std::int64_t>(cpus / *threads, 1, kMostStreams) : 1;
  set("NUM_STREAMS", strf("{}", streams));
  if (!threads) return;
  set("ENABLE_HYPER_THREADING", "YES");  // else it stops at the number of cores
  set("INFERENCE_NUM_THREADS", strf("{}", *threads * streams));
}

void OpenDevice::configure(const Tuning& tuning, DType weights) const {
  set(kPrecisionKey, type_for(tuning, weights));
  // In the other mode it quantises the activations of some models.
  if (!name_.starts_with("NPU")) set("EXECUTION_MODE_HINT", "ACCURACY");
  if (is_cpu()) set_threads(tuning);
  for (const auto& [key, value] : options_) set(key, value);
}

Owned<Model> OpenDevice::read(const model::ModelFile& file) const {
  const ModelInfo& info = file.info();
  // It follows no link, and knows no folder for a model in memory.
  if (info.path ? file.reach() != model::Reach::plain : !info.external_data.empty())
    return read(file.with_weights_inside());
  if (info.path) {
    return library_.make(library_.model_free, library_.read_file, core_.get(),
                         utf8(*info.path).c_str(), nullptr);
  }
  return library_.make(library_.model_free, library_.read_bytes, core_.get(),
                       reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size(),
                       nullptr);
}

Owned<Compiled> OpenDevice::compile(const model::ModelFile& file) const {
  Compiled* compiled = nullptr;
  library_.check(library_.compile(core_.get(), read(file).get(), name_.c_str(), 0, &compiled));
  return {compiled, library_.compiled_free};
}

Owned<Compiled> OpenDevice::import(std::string_view bytes) const {
  return library_.make(library_.compiled_free, library_.import_bytes, core_.get(), bytes.data(),
                       bytes.size(), name_.c_str());
}

}  // namespace whereon::backends::openvino

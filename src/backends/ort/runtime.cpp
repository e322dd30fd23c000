#include "backends/ort/runtime.hpp"

#include <map>
#include <mutex>

#include "backends/ort/runtime_log.hpp"
#include "backends/ort/shared_threads.hpp"
#include "os/library.hpp"
#include "os/lifetime.hpp"
#include "os/locale.hpp"
#include "os/system.hpp"

namespace whereon::backends::ort {
namespace {

struct Started {
  std::mutex mutex;
  std::map<const OrtApiBase*, Runtime> runtimes;
  std::map<fs::path, const Runtime*> by_path;
};

Started& started() {
  static auto* const instance = new Started;
  return *instance;
}

void initialise(Runtime& runtime, const std::optional<Tuning>& shared_threads) {
  const os::DecimalPoint decimal_point;
  const OrtApi& api = *runtime.api;
  const char* build_info = api.GetBuildInfoString();
  runtime.build_info = build_info != nullptr ? build_info : "";
  runtime.forks = os::forks();
  if (shared_threads) {
    start_with_shared_threads(runtime, *shared_threads);
  } else {
    runtime.check(api.CreateEnvWithCustomLogger(forward_log, nullptr, ORT_LOGGING_LEVEL_WARNING,
                                                "whereon", &runtime.env));
  }
  runtime.check(api.DisableTelemetryEvents(runtime.env));
  char** names = nullptr;
  int count = 0;
  runtime.check(api.GetAvailableProviders(&names, &count));
  runtime.providers.assign(names, names + count);
  runtime.check(api.ReleaseAvailableProviders(names, count));
  runtime.check(
      api.CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &runtime.cpu_memory));
}

const Runtime& start_locked(const OrtApiBase& base, const fs::path& path,
                            const std::optional<Tuning>& shared_threads) {
  if (const auto known = started().runtimes.find(&base); known != started().runtimes.end()) {
    return known->second;
  }
  Runtime runtime;
  runtime.path = path;
  negotiate(runtime, base);
  try {
    initialise(runtime, shared_threads);
  } catch (const Refusal& refusal) {
    throw os::LibraryError(strf("it does not start: {}", refusal.what()));
  }
  return started().runtimes.emplace(&base, std::move(runtime)).first->second;
}

}  // namespace

void switch_telemetry_off() { os::set_env_default("ORT_DISABLE_TELEMETRY", "1"); }

// Asking for an API that is too new makes the runtime print, so its version is read first.
void negotiate(Runtime& runtime, const OrtApiBase& base) {
  const char* version = base.GetVersionString();
  runtime.version = version != nullptr ? version : "";
  runtime.api_version = api_version_for(runtime.version);
  runtime.api = base.GetApi(static_cast<std::uint32_t>(runtime.api_version));
  if (runtime.api == nullptr) {
    throw os::LibraryError(
        strf("it is version {} but lacks API version {}", runtime.version, runtime.api_version));
  }
}

const OrtApiBase& under_preload(const OrtApiBase& base) {
  const auto under = os::Library::program().function<const OrtApiBase*(const OrtApiBase*)>(
      "whereon_preload_runtime_under");
  return *(under != nullptr ? under(&base) : &base);
}

OfferedDevice Runtime::describe(const OrtEpDevice* handle) const {
  const OrtHardwareDevice* hardware = api->EpDevice_Device(handle);
  const auto type = api->HardwareDevice_Type(hardware);
  OfferedDevice device{handle,
                       api->EpDevice_EpName(handle),
                       type == OrtHardwareDeviceType_GPU   ? DeviceKind::gpu
                       : type == OrtHardwareDeviceType_NPU ? DeviceKind::npu
                                                           : DeviceKind::cpu,
                       api->HardwareDevice_Vendor(hardware),
                       api->HardwareDevice_VendorId(hardware),
                       api->HardwareDevice_DeviceId(hardware)};
  for (const auto* pairs : {api->HardwareDevice_Metadata(hardware),
                            api->EpDevice_EpMetadata(handle), api->EpDevice_EpOptions(handle)})
    device.metadata.merge(entries_in(pairs));
  return device;
}

Refusal Runtime::refusal_in(const OrtStatus* failure) const {
  Refusal refusal(one_line(api->GetErrorMessage(failure)));
  refusal.blames_input = api->GetErrorCode(failure) == ORT_INVALID_ARGUMENT;
  return refusal;
}

void Runtime::refuse(OrtStatus* status) const {
  const Owned<OrtStatus> owned(status, api->ReleaseStatus);
  throw refusal_in(status);
}

Owned<OrtSession> Runtime::load(const OrtSessionOptions* options,
                                const std::optional<fs::path>& file,
                                std::span<const std::byte> bytes,
                                OrtPrepackedWeightsContainer* prepacked) const {
  const auto create = [&](auto plainly, auto with_prepacked, auto... model) {
    return prepacked != nullptr
               ? make(api->ReleaseSession, with_prepacked, env, model..., options, prepacked)
               : make(api->ReleaseSession, plainly, env, model..., options);
  };
  return file ? create(api->CreateSession, api->CreateSessionWithPrepackedWeightsContainer,
                       file->c_str())
              : create(api->CreateSessionFromArray,
                       api->CreateSessionFromArrayWithPrepackedWeightsContainer, bytes.data(),
                       bytes.size());
}

std::string Runtime::words_on_no_model(const OrtSessionOptions* options) const try {
  constexpr std::string_view kNoModel = "\xff";
  make(api->ReleaseSession, api->CreateSessionFromArray, env, kNoModel.data(), kNoModel.size(),
       options);
  return {};
} catch (const Refusal& refusal) {
  return refusal.what();
}

Entries Runtime::entries_in(const OrtKeyValuePairs* pairs) const {
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  std::size_t count = 0;
  if (pairs != nullptr) api->GetKeyValuePairs(pairs, &keys, &values, &count);
  Entries entries;
  for (std::size_t i = 0; i < count; ++i) entries.emplace(keys[i], values[i]);
  return entries;
}

void Runtime::register_plugin(const std::string& name, const fs::path& library) const {
  check(api->RegisterExecutionProviderLibrary(env, name.c_str(), library.c_str()));
}

std::vector<OfferedDevice> Runtime::devices() const {
  const OrtEpDevice* const* handles = nullptr;
  std::size_t count = 0;
  check(api->GetEpDevices(env, &handles, &count));
  std::vector<OfferedDevice> all;
  for (const auto* handle : std::span(handles, count)) all.push_back(describe(handle));
  return all;
}

const Runtime& start_runtime(const fs::path& library, const std::optional<Tuning>& shared_threads) {
  const fs::path path = fs::absolute(library);
  const std::scoped_lock lock(started().mutex);
  if (const auto known = started().by_path.find(path); known != started().by_path.end()) {
    return *known->second;
  }
  switch_telemetry_off();
  const auto entry =
      os::Library::open(path).function<const OrtApiBase * ORT_API_CALL()>("OrtGetApiBase");
  const OrtApiBase* base = entry != nullptr ? entry() : nullptr;
  if (base == nullptr) throw os::LibraryError("it is not ONNX Runtime: it has no OrtGetApiBase");
  const Runtime& runtime = start_locked(under_preload(*base), path, shared_threads);
  started().by_path.emplace(path, &runtime);
  return runtime;
}

const Runtime& start_runtime(const OrtApiBase& linked,
                             const std::optional<Tuning>& shared_threads) {
  const std::scoped_lock lock(started().mutex);
  switch_telemetry_off();
  const OrtApiBase& base = under_preload(linked);
  return start_locked(base, os::module_holding(&base), shared_threads);
}

}  // namespace whereon::backends::ort

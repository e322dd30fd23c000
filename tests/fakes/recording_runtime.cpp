// A runtime that records each call, pretends to have any accelerator, and fails on request. It
// takes the options of provider_options.txt, and computes with a real ONNX Runtime's CPU provider.
// Variables drive it, read at each use:
//
//   FAKE_REAL        the real library
//   FAKE_LOG         the file that gets a line per call
//   FAKE_PROVIDERS   the runtime names of the accelerators to list, separated by commas
//   FAKE_VERSION, FAKE_BUILD_INFO
//   FAKE_FAIL_CALL   N: the Nth call that can fail does, counted from when N changed
//   FAKE_FAIL        a list of register:NAME, load:NAME, run:NAME; FAKE_WORDS is the message
//   FAKE_BEST_LEVEL  a load fails at any optimisation level above this number
//   FAKE_HANG        set: a run never ends
//   FAKE_CPU_OPS     the operators that accelerators leave to the CPU, or "*"
//   FAKE_LAX         set: a load succeeds even though it needs the CPU fallback that is off
//   FAKE_ON_LOAD     "FROM TO": renames a file just before the first load
//   FAKE_DIE         set: the process is killed as a load ends
//   FAKE_DLOPEN      set: registering loads the provider's library from beside this one
//   FAKE_ENGINES     when TensorRT compiles an engine that its folder lacks: load or run; or stale:
//                    at the load, which fails if there is one
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <onnxruntime_c_api.h>

#include "portable.hpp"
#include "provider_options.hpp"

namespace {

using Strings = std::vector<std::string>;
using Keys = const char* const*;

struct Setup {
  Strings providers;
  bool cpu_fallback = true;
  std::string engine;
  int level = ORT_ENABLE_ALL;
};

struct State {
  const OrtApiBase* real_base = nullptr;
  const OrtApi* real = nullptr;
  OrtApi api{};
  std::mutex mutex;
  std::map<const void*, Setup> setups;  // of options, and of the sessions made with them
  std::string failing_call;
  int calls = 0;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}
const OrtApi& real() { return *state().real; }

std::string env(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Strings list(const char* name) {
  Strings items;
  std::istringstream stream(env(name));
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

bool has(const Strings& items, const std::string& item) {
  return std::ranges::find(items, item) != items.end();
}

Setup& setup_of(const void* object) {
  const std::scoped_lock lock(state().mutex);
  return state().setups[object];
}

void record(const std::string& line) {
  const std::scoped_lock lock(state().mutex);
  if (!env("FAKE_LOG").empty())
    std::ofstream(env("FAKE_LOG"), std::ios::app | std::ios::binary) << line << '\n';
}

// Records a call, and fails it if it is the Nth.
OrtStatus* call(const std::string& line) {
  record(line);
  {
    const std::scoped_lock lock(state().mutex);
    if (std::exchange(state().failing_call, env("FAKE_FAIL_CALL")) != env("FAKE_FAIL_CALL"))
      state().calls = 0;
    if (std::to_string(++state().calls) != state().failing_call) return nullptr;
  }
  record("FAILED");
  return real().CreateStatus(ORT_FAIL, "injected failure");
}

OrtStatus* fault(const std::string& stage, const Strings& providers) {
  for (const auto& provider : providers) {
    if (!has(list("FAKE_FAIL"), stage + ":" + provider)) continue;
    const std::string words = env("FAKE_WORDS");
    return real().CreateStatus(ORT_FAIL,
                               (words.empty() ? stage + " was told to fail" : words).c_str());
  }
  return nullptr;
}

std::string text(int value) { return " " + std::to_string(value); }
std::string text(const char* value) { return std::string(" ") + value; }
std::string text(GraphOptimizationLevel value) { return text(static_cast<int>(value)); }
std::string text(ExecutionMode value) { return text(static_cast<int>(value)); }
template <class Other>
std::string text(const Other& /*value*/) {
  return "";
}

std::string ascii(std::basic_string_view<ORTCHAR_T> path) {
  std::string narrow;
  for (const ORTCHAR_T c : path) narrow += static_cast<char>(c);
  return narrow;
}

std::string pairs(Keys keys, Keys values, std::size_t count) {
  std::string line;
  for (std::size_t i = 0; i < count; ++i) line += text(keys[i]) + "=" + values[i];
  return line;
}

OrtStatus* parse(const std::string& provider, Keys keys, Keys values, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (provider_takes(provider, keys[i], values[i])) continue;
    const std::string words = "Invalid provider option:" + pairs(&keys[i], &values[i], 1);
    return real().CreateStatus(ORT_INVALID_ARGUMENT, words.c_str());
  }
  return nullptr;
}

// The first version from 1.20 on that takes each name: core/session/provider_registration.cc.
bool has_generic_name(const std::string& name) {
  const std::map<std::string, int> since{{"CoreML", 21},        {"DML", 20}, {"MIGraphX", 23},
                                         {"NvTensorRtRtx", 23}, {"QNN", 20}, {"WebGPU", 20},
                                         {"XNNPACK", 20}};
  const std::string version = env("FAKE_VERSION");
  return since.contains(name) &&
         (version.empty() || std::stoi(version.substr(2)) >= since.at(name));
}

// Records a call and passes it on.
template <auto Member, class... Args>
void forward(const char* name, OrtStatus* (*&slot)(Args...) noexcept) {
  static const char* label = nullptr;
  label = name;
  slot = [](Args... args) noexcept {
    OrtStatus* failure = call((std::string(label) + ... + text(args)));
    return failure != nullptr ? failure : (real().*Member)(args...);
  };
}
#define FORWARD(name) forward<&OrtApi::name>(#name, api.name)

bool load_provider_library(std::string name) {
  std::ranges::transform(name, name.begin(),
                         [](char c) { return static_cast<char>(std::tolower(c)); });
  const auto folder = file_holding(reinterpret_cast<const void*>(&state)).parent_path();
  return function_in(folder / ("libonnxruntime_providers_" + name + ".so"), nullptr) != nullptr;
}

// False if the engine was there.
bool compile(const Setup& setup) {
  if (setup.engine.empty() || std::filesystem::exists(setup.engine)) return false;
  std::ofstream(setup.engine) << "compiled";
  return call("Compile") == nullptr;
}

OrtStatus* append(OrtSessionOptions* options, const std::string& name, const std::string& line) {
  if (OrtStatus* failure = call(line)) return failure;
  if (OrtStatus* failure = fault("register", {name})) return failure;
  if (!env("FAKE_DLOPEN").empty() && !load_provider_library(name)) {
    return real().CreateStatus(ORT_FAIL, "Failed to load shared library");
  }
  setup_of(options).providers.push_back(name);
  const std::string key = "trt_engine_cache_path=";
  if (const auto at = line.find(key); at != std::string::npos) {
    const std::string rest = line.substr(at + key.size());
    setup_of(options).engine = rest.substr(0, rest.find(' ')) + "/model.engine";
  }
  return nullptr;
}

// A provider's options struct is just the text of its options here.
template <class Fields, class Append>
void fake_struct(const char* provider, const char* function,
                 OrtStatus* (*&create)(Fields**) noexcept,
                 OrtStatus* (*&update)(Fields*, Keys, Keys, std::size_t) noexcept,
                 Append*& append_slot, void (*&release)(Fields*)) {
  static const char* name = nullptr;
  static const char* label = nullptr;
  name = provider;
  label = function;
  create = [](Fields** out) noexcept {
    OrtStatus* failure = call(std::string("CreateProviderOptions ") + name);
    if (failure == nullptr) *out = reinterpret_cast<Fields*>(new std::string);
    return failure;
  };
  update = [](Fields* fields, Keys keys, Keys values, std::size_t count) noexcept {
    *reinterpret_cast<std::string*>(fields) += pairs(keys, values, count);
    OrtStatus* failure = call(std::string("UpdateProviderOptions ") + name);
    return failure != nullptr ? failure : parse(name, keys, values, count);
  };
  append_slot = [](OrtSessionOptions* options, const Fields* fields) noexcept {
    return append(options, name, label + *reinterpret_cast<const std::string*>(fields));
  };
  release = [](Fields* fields) { delete reinterpret_cast<std::string*>(fields); };
}

void fake_registration(OrtApi& api) {
  api.GetAvailableProviders = [](char*** out, int* count) noexcept {
    static auto* const names = new Strings;
    static auto* const pointers = new std::vector<char*>;
    *names = list("FAKE_PROVIDERS");
    names->emplace_back("CPU");
    pointers->clear();
    for (auto& name : *names) pointers->push_back(name.append("ExecutionProvider").data());
    *out = pointers->data();
    *count = static_cast<int>(pointers->size());
    return call("GetAvailableProviders");
  };
  api.ReleaseAvailableProviders = [](char**, int) noexcept -> OrtStatus* { return nullptr; };
  fake_struct("CUDA", "Append CUDA_V2", api.CreateCUDAProviderOptions,
              api.UpdateCUDAProviderOptions, api.SessionOptionsAppendExecutionProvider_CUDA_V2,
              api.ReleaseCUDAProviderOptions);
  fake_struct("Tensorrt", "Append TensorRT_V2", api.CreateTensorRTProviderOptions,
              api.UpdateTensorRTProviderOptions,
              api.SessionOptionsAppendExecutionProvider_TensorRT_V2,
              api.ReleaseTensorRTProviderOptions);
  fake_struct("ROCM", "Append ROCM", api.CreateROCMProviderOptions, api.UpdateROCMProviderOptions,
              api.SessionOptionsAppendExecutionProvider_ROCM, api.ReleaseROCMProviderOptions);
  api.GetCUDAProviderOptionsAsString = [](auto fields, OrtAllocator* allocator,
                                          char** out) noexcept {
    std::string all = "device_id=0" + *reinterpret_cast<const std::string*>(fields);
    if (const auto at = all.find(" device_id="); at != std::string::npos)
      all =
          all.substr(at + 1) + all.substr(sizeof "device_id=0" - 1, at - sizeof "device_id=0" + 1);
    std::ranges::replace(all, ' ', ';');
    *out = static_cast<char*>(allocator->Alloc(allocator, all.size() + 1));
    std::copy_n(all.c_str(), all.size() + 1, *out);
    return static_cast<OrtStatus*>(nullptr);
  };
  api.SessionOptionsAppendExecutionProvider = [](OrtSessionOptions* options, const char* name,
                                                 Keys keys, Keys values,
                                                 std::size_t count) noexcept {
    if (!has_generic_name(name))
      return real().CreateStatus(ORT_INVALID_ARGUMENT, "Unknown provider name");
    if (OrtStatus* failure = parse(name, keys, values, count)) return failure;
    return append(options, name, "Append generic" + text(name) + pairs(keys, values, count));
  };
  api.SessionOptionsAppendExecutionProvider_OpenVINO_V2 =
      [](OrtSessionOptions* options, Keys keys, Keys values, std::size_t count) noexcept {
        if (OrtStatus* failure = parse("OpenVINO", keys, values, count)) return failure;
        return append(options, "OpenVINO", "Append OpenVINO_V2" + pairs(keys, values, count));
      };
  api.SessionOptionsAppendExecutionProvider_MIGraphX =
      [](OrtSessionOptions* options, const OrtMIGraphXProviderOptions* fields) noexcept {
        return append(
            options, "MIGraphX",
            "Append MIGraphX" + text(fields->device_id) + text(fields->migraphx_fp16_enable));
      };
}

template <class Create>
OrtStatus* load(const std::string& line, const OrtSessionOptions* options, OrtSession** out,
                Create create) {
  std::string from;
  std::string to;
  if (std::istringstream(env("FAKE_ON_LOAD")) >> from >> to) std::rename(from.c_str(), to.c_str());
  const Setup setup = setup_of(options);
  if (OrtStatus* failure = call(line)) return failure;
  if (OrtStatus* failure = fault("load", setup.providers)) return failure;
  if (!env("FAKE_BEST_LEVEL").empty() && setup.level > std::stoi(env("FAKE_BEST_LEVEL")))
    return real().CreateStatus(ORT_FAIL, "a fusion went wrong");
  if (env("FAKE_ENGINES") == "load") compile(setup);
  if (env("FAKE_ENGINES") == "stale" && !compile(setup))
    return real().CreateStatus(ORT_FAIL, "the engine cannot be deserialised");
  if (!setup.cpu_fallback && !env("FAKE_CPU_OPS").empty() && env("FAKE_LAX").empty()) {
    return real().CreateStatus(ORT_FAIL, "nodes are assigned to the default CPU EP");
  }
  OrtStatus* failure = create();
  if (!env("FAKE_DIE").empty()) std::_Exit(137);
  if (failure == nullptr) setup_of(*out) = setup;
  return failure;
}

bool runs_overlap() {
  static std::atomic<int> running{0};
  ++running;
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return running-- > 1;
}

void fake_sessions(OrtApi& api) {
  api.CreateSessionOptions = [](OrtSessionOptions** out) noexcept {
    OrtStatus* failure = call("CreateSessionOptions");
    if (failure == nullptr) failure = real().CreateSessionOptions(out);
    if (failure == nullptr) setup_of(*out) = {};
    return failure;
  };
  api.CloneSessionOptions = [](const OrtSessionOptions* options, OrtSessionOptions** out) noexcept {
    OrtStatus* failure = real().CloneSessionOptions(options, out);
    if (failure == nullptr) setup_of(*out) = setup_of(options);
    return failure;
  };
  api.AddSessionConfigEntry = [](OrtSessionOptions* options, const char* key,
                                 const char* value) noexcept {
    if (OrtStatus* failure = call("AddSessionConfigEntry" + pairs(&key, &value, 1))) return failure;
    if (std::string(key) != "session.disable_cpu_ep_fallback") {
      return real().AddSessionConfigEntry(options, key, value);
    }
    setup_of(options).cpu_fallback = false;
    return static_cast<OrtStatus*>(nullptr);
  };
  api.SetSessionGraphOptimizationLevel = [](OrtSessionOptions* options,
                                            GraphOptimizationLevel level) noexcept {
    setup_of(options).level = level;
    OrtStatus* failure = call("SetSessionGraphOptimizationLevel" + text(level));
    return failure != nullptr ? failure : real().SetSessionGraphOptimizationLevel(options, level);
  };
  api.CreateSession = [](const OrtEnv* env, const ORTCHAR_T* path, const OrtSessionOptions* options,
                         OrtSession** out) noexcept {
    return load("CreateSession " + ascii(path), options, out,
                [&] { return real().CreateSession(env, path, options, out); });
  };
  api.CreateSessionFromArray = [](const OrtEnv* env, const void* bytes, std::size_t size,
                                  const OrtSessionOptions* options, OrtSession** out) noexcept {
    return load("CreateSessionFromArray", options, out,
                [&] { return real().CreateSessionFromArray(env, bytes, size, options, out); });
  };
  api.Run = [](OrtSession* session, const OrtRunOptions* options, Keys names,
               const OrtValue* const* inputs, std::size_t count, Keys output_names,
               std::size_t output_count, OrtValue** outputs) noexcept {
    if (OrtStatus* failure = call("Run")) return failure;
    while (!env("FAKE_HANG").empty()) std::this_thread::sleep_for(std::chrono::seconds(1));
    if (env("FAKE_ENGINES") == "run") compile(setup_of(session));
    if (OrtStatus* failure = fault("run", setup_of(session).providers)) return failure;
    if (has(setup_of(session).providers, "DML") && runs_overlap()) {
      return real().CreateStatus(ORT_FAIL, "DirectML was given two runs at once");
    }
    return real().Run(session, options, names, inputs, count, output_names, output_count, outputs);
  };
}

std::string& claimant() {
  thread_local std::string name;
  return name;
}

// The real runtime makes a subgraph of each CPU node; the first accelerator claims them.
void fake_placement(OrtApi& api) {
  api.Session_GetEpGraphAssignmentInfo = [](const OrtSession* session,
                                            const OrtEpAssignedSubgraph* const** out,
                                            std::size_t* count) noexcept {
    const Strings& providers = setup_of(session).providers;
    claimant() = (providers.empty() ? "CPU" : providers.front()) + "ExecutionProvider";
    OrtStatus* failure = call("Session_GetEpGraphAssignmentInfo");
    return failure != nullptr ? failure
                              : real().Session_GetEpGraphAssignmentInfo(session, out, count);
  };
  api.EpAssignedSubgraph_GetEpName = [](const OrtEpAssignedSubgraph* subgraph,
                                        const char** out) noexcept {
    const OrtEpAssignedNode* const* nodes = nullptr;
    std::size_t count = 0;
    const char* op = "";
    OrtStatus* failure = real().EpAssignedSubgraph_GetNodes(subgraph, &nodes, &count);
    if (failure == nullptr) failure = real().EpAssignedNode_GetOperatorType(nodes[0], &op);
    const bool on_cpu = env("FAKE_CPU_OPS") == "*" || has(list("FAKE_CPU_OPS"), op);
    *out = on_cpu ? "CPUExecutionProvider" : claimant().c_str();
    return failure;
  };
}

const OrtApi* get_api(std::uint32_t version) noexcept {
  record("GetApi" + text(static_cast<int>(version)));
  state().real = state().real_base->GetApi(ORT_API_VERSION);
  OrtApi& api = state().api = real();
  api.GetBuildInfoString = [] {
    const char* info = std::getenv("FAKE_BUILD_INFO");
    return info != nullptr ? info : "a recording runtime";
  };
  FORWARD(CreateEnvWithCustomLogger);
  FORWARD(DisableTelemetryEvents);
  FORWARD(CreateCpuMemoryInfo);
  FORWARD(SetIntraOpNumThreads);
  FORWARD(SetInterOpNumThreads);
  FORWARD(EnableCpuMemArena);
  FORWARD(DisableCpuMemArena);
  FORWARD(DisableMemPattern);
  FORWARD(SetSessionExecutionMode);
  FORWARD(SetUserLoggingFunction);
  FORWARD(SetSessionLogSeverityLevel);
  FORWARD(RunOptionsSetRunLogSeverityLevel);
  FORWARD(SetOptimizedModelFilePath);
  FORWARD(GetAllocatorWithDefaultOptions);
  FORWARD(CreateTensorAsOrtValue);
  FORWARD(GetResizedStringTensorElementBuffer);
  FORWARD(GetStringTensorElementLength);
  FORWARD(GetStringTensorElement);
  FORWARD(GetTensorTypeAndShape);
  FORWARD(GetTensorElementType);
  FORWARD(GetDimensionsCount);
  FORWARD(GetDimensions);
  FORWARD(CreateValue);
  FORWARD(HasValue);
  FORWARD(GetValueType);
  FORWARD(GetValueCount);
  FORWARD(GetValue);
  FORWARD(SessionGetInputCount);
  FORWARD(SessionGetOutputCount);
  FORWARD(SessionGetMemoryInfoForInputs);
  FORWARD(SessionGetMemoryInfoForOutputs);
  FORWARD(MemoryInfoGetName);
  FORWARD(MemoryInfoGetId);
  FORWARD(CreateRunOptions);
  FORWARD(AddRunConfigEntry);
  FORWARD(CreateTensorWithDataAsOrtValue);
  FORWARD(GetTensorMutableData);
  FORWARD(GetTensorElementTypeAndShapeDataReference);
  FORWARD(EpAssignedSubgraph_GetNodes);
  FORWARD(EpAssignedNode_GetOperatorType);
  fake_registration(api);
  fake_sessions(api);
  fake_placement(api);
  return &api;
}

const char* get_version() noexcept {
  const char* version = std::getenv("FAKE_VERSION");
  return version != nullptr ? version : state().real_base->GetVersionString();
}

}  // namespace

FAKE_RUNTIME_EXPORT const OrtApiBase* OrtGetApiBase() noexcept {
  record("OrtGetApiBase ORT_DISABLE_TELEMETRY=" + env("ORT_DISABLE_TELEMETRY"));
  set_variable("ORT_DISABLE_TELEMETRY", "1");  // whatever a test tries, the real one stays silent
  void* entry = function_in(env("FAKE_REAL"), "OrtGetApiBase");
  if (entry == nullptr) return nullptr;
  state().real_base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
#ifdef __linux__  // exec must stand in for this runtime alone
  using Under = const OrtApiBase* (*)(const OrtApiBase*);
  if (void* under = dlsym(RTLD_DEFAULT, "whereon_preload_runtime_under"))
    state().real_base = reinterpret_cast<Under>(under)(state().real_base);
#endif
  static const OrtApiBase base{get_api, get_version};
  return &base;
}

#pragma once

#include <onnxruntime_c_api.h>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "backends/ort/runtime_info.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace whereon::backends::ort {

static_assert(ORT_API_VERSION >= kNewestApi, "the ONNX Runtime headers are too old");

/// An object of the runtime's, released with the function that goes with its type.
template <class T>
using Owned = std::unique_ptr<T, void(ORT_API_CALL*)(T*)>;

/// A started ONNX Runtime. It lives until the process ends, because several versions crash when
/// their environment is released.
struct Runtime final : RuntimeInfo {
  /// Holds only the functions of `api_version`.
  const OrtApi* api = nullptr;
  OrtEnv* env = nullptr;
  OrtMemoryInfo* cpu_memory = nullptr;
  /// Set if it was whereon that gave `env` a pool of threads.
  std::optional<Tuning> shared_threads;
  /// `os::forks()` as it started.
  int forks = 0;

  void register_plugin(const std::string& name, const fs::path& library) const override;
  std::vector<OfferedDevice> devices() const override;

  OfferedDevice describe(const OrtEpDevice* handle) const;
  /// Loads `file`, or else `bytes`. Throws `Refusal`.
  Owned<OrtSession> load(const OrtSessionOptions* options, const std::optional<fs::path>& file,
                         std::span<const std::byte> bytes,
                         OrtPrepackedWeightsContainer* prepacked = nullptr) const;
  /// How a session without a model fails, once it has taken its options.
  std::string words_on_no_model(const OrtSessionOptions* options) const;
  Entries entries_in(const OrtKeyValuePairs* pairs) const;

  Refusal refusal_in(const OrtStatus* failure) const;
  /// Throws a `Refusal` for a failed call.
  void check(OrtStatus* status) const {
    if (status != nullptr) refuse(status);
  }

  /// Calls a function whose last argument receives the answer.
  template <class T, class Function, class... Args>
  T ask(Function function, Args... args) const {
    T answer{};
    check(function(args..., &answer));
    return answer;
  }
  /// The same for a new object.
  template <class T, class Create, class... Args>
  Owned<T> make(void(ORT_API_CALL* release)(T*), Create create, Args... args) const {
    return {ask<T*>(create, args...), release};
  }
  OrtAllocator* allocator() const {
    return ask<OrtAllocator*>(api->GetAllocatorWithDefaultOptions);
  }

 private:
  [[noreturn]] void refuse(OrtStatus* status) const;
};

/// Sets the version and the functions, and starts nothing. Throws `os::LibraryError`.
void negotiate(Runtime& runtime, const OrtApiBase& base);
/// The runtime's own, even where `exec` has put another in its place.
const OrtApiBase& under_preload(const OrtApiBase& base);
/// Before the environment is made: DisableTelemetryEvents is too late for what that sends.
void switch_telemetry_off();

/// Starts the library once per process. Throws `os::LibraryError`.
const Runtime& start_runtime(const fs::path& library, const std::optional<Tuning>& shared_threads);
const Runtime& start_runtime(const OrtApiBase& linked, const std::optional<Tuning>& shared_threads);

/// As `link_runtime`.
void set_linked_runtime(const OrtApiBase& runtime);

/// The backend on the first usable runtime, or on the one that the user has named.
OpenedBackend find_runtime(const Libraries& libraries);
OpenedBackend open_on(const Runtime& runtime, std::string_view provisioning,
                      const Libraries& libraries);

}  // namespace whereon::backends::ort

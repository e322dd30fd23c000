#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include <whereon/export.hpp>
#include <whereon/model.hpp>
#include <whereon/report.hpp>
#include <whereon/settings.hpp>

struct OrtApiBase;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;

// For an application that runs ONNX Runtime itself. `runtime` is always its `OrtGetApiBase()`.
namespace whereon {

/// How an application makes its sessions. whereon may try several, and calls these on the calling
/// thread, only until `open_own_session` returns.
struct SessionMaker {
  /// Makes fresh options, without providers.
  std::function<OrtSessionOptions*()> make_options;

  /// The rest is for a binding that wraps the runtime's objects. Unset, each is the runtime's own
  /// function. `create` loads `file`, or else `bytes`.
  std::function<void(OrtSessionOptions*)> release_options{};
  std::function<OrtStatus*(OrtSessionOptions*, const std::optional<std::filesystem::path>& file,
                           std::span<const std::byte> bytes, OrtSession** session)>
      create{};
  std::function<void(OrtSession*)> release_session{};
};

struct OwnSession {
  /// The application must release it.
  OrtSession* session;
  Report report;
};

/// Walks the chain as `Session::open` does, but on the application's options. What these set wins
/// over a policy, and loses to a setting. whereon sees no run, so it cannot fall back after one.
WHEREON_API OwnSession open_own_session(const OrtApiBase& runtime,
                                        const std::filesystem::path& model,
                                        const SessionMaker& maker, const Settings& settings = {});
WHEREON_API OwnSession open_own_session(const OrtApiBase& runtime, const ModelBytes& model,
                                        const SessionMaker& maker, const Settings& settings = {});

/// Without a model: puts the settings on `options`, and the providers that register on throw-away
/// options. Throws where the request cannot be met, or asks for a check that needs the model.
WHEREON_API Report register_providers(const OrtApiBase& runtime, OrtSessionOptions* options,
                                      const Settings& settings = {});

/// From now on all of whereon uses this runtime, unless `ort_library` or ORT_DYLIB_PATH names one.
WHEREON_API void link_runtime(const OrtApiBase& runtime);

}  // namespace whereon

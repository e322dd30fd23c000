#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "providers/provider.hpp"

namespace whereon::backends::ort {

/// API version N is ONNX Runtime 1.N.
inline constexpr int kOldestApi = 20;
inline constexpr int kPlacementApi = 24;
inline constexpr int kNewestApi = 24;

/// The API level to use with a runtime. Throws `os::LibraryError` for one that is too old.
int api_version_for(const std::string& version);

struct OfferedDevice {
  const void* handle;
  std::string provider;
  DeviceKind kind;
  std::string vendor;
  std::uint32_t vendor_id;
  std::uint32_t device_id;
  Entries metadata{};
};

/// What an ONNX Runtime has, whether it is driven through its C API or by Python. It must live
/// until the process ends.
struct RuntimeInfo {
  virtual ~RuntimeInfo() = default;

  /// Throws `Refusal`.
  virtual void register_plugin(const std::string& name, const fs::path& library) const = 0;
  /// All that it and its plugins offer, whoever has registered those.
  virtual std::vector<OfferedDevice> devices() const = 0;

  /// Its own name for a provider, if it lists that provider.
  std::optional<std::string> name_of(std::string_view provider) const {
    const auto found = std::ranges::find(providers, provider, whereon::providers::canonical_name);
    return found != providers.end() ? std::optional(*found) : std::nullopt;
  }

  fs::path path;
  std::string version;
  std::string build_info;
  int api_version = 0;
  /// The providers that it lists, which does not mean that they work.
  std::vector<std::string> providers;
};

}  // namespace whereon::backends::ort

#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/device.hpp>
#include <whereon/export.hpp>
#include <whereon/log.hpp>
#include <whereon/model.hpp>
#include <whereon/tuning.hpp>

namespace whereon {

/// whereon's own version.
WHEREON_API std::string_view version();

/// A provider that was tried: active with its device, or skipped with a failure.
struct ProviderReport {
  std::string name{};
  std::optional<Failure> failure{};
  /// The options that an active provider was sent.
  Entries options{};
  Device device{};
};

/// The runtime library that is loaded.
struct RuntimeReport {
  /// "bundled", "dynamic", "system", or "application" for one that was handed over.
  std::string provisioning{};
  /// The value of ORT_DYLIB_PATH.
  std::optional<std::string> dylib_path{};
  std::filesystem::path library{};
  std::string build_info{};
  /// Only from a `rel-X.Y.Z` in `build_info`.
  std::optional<std::string> version{};
  /// The version that the runtime reports.
  std::string version_string{};
  /// ONNX Runtime's API version; 0 for another backend.
  int api_version = 0;
  /// The providers that the runtime or a plugin offers. They may not all work.
  std::vector<std::string> offers{};
};

/// A library that the search found and rejected.
struct RejectedLibrary {
  std::filesystem::path library{};
  /// Where the search found it, as in "ORT_DYLIB_PATH".
  std::string source{};
  std::string reason{};
};

/// The nodes that one provider took, as the runtime reports them.
struct WHEREON_API ProviderNodes {
  std::string provider{};
  std::size_t nodes = 0;
  /// Nodes by operator; empty where the runtime gives only the number.
  std::optional<std::map<std::string, std::size_t>> ops{};
  /// The separate parts that a compiling provider made of its nodes.
  std::optional<std::size_t> pieces{};

  /// The `most` most frequent operators, as in "Shape ×6, Gather ×2".
  std::string describe_ops(std::size_t most = 20) const;
};

using Placement = std::vector<ProviderNodes>;

struct OutputReport {
  std::string name{};
  std::string dtype{};
  /// A dimension is empty where it is known only after a run.
  std::optional<std::vector<std::optional<std::int64_t>>> shape{};
};

struct CacheReport {
  /// "hit", "miss", "off", or "unused" if the providers have nothing to cache.
  std::string status = "off";
  /// "model" for an optimised model, "engines" for what providers compile.
  std::optional<std::string> kind{};
  /// The entry that was read or, on a miss, stored.
  std::optional<std::filesystem::path> entry{};
};

/// The tuning profile that a session follows.
struct ProfileReport {
  std::string aim{};
  std::filesystem::path file{};
  /// The profile's settings that no explicit setting overrides.
  Entries settings{};
};

/// How close one output is to the original's, over all of the cases that were judged. A vector is
/// the values along the last axis. A figure is empty where there was nothing to compare.
struct Accuracy {
  std::string output{};
  /// The mean and the lowest cosine of the vectors.
  std::optional<double> cosine{};
  std::optional<double> worst_cosine{};
  /// The root mean square of the difference, divided by that of the original.
  std::optional<double> error{};
  /// The share of the vectors whose largest element is in the same place.
  std::optional<double> argmax{};
  std::size_t vectors = 0;
  /// The mean cosine of the rows, each the mean of its real tokens. Without tokens it is `cosine`.
  std::optional<double> pooled_cosine{};
  /// The share of a row's 10 nearest rows that stay so, on average.
  std::optional<double> neighbours{};
  /// How many values a row has; empty unless the output is rows of one width.
  std::optional<std::size_t> width{};
};

/// What `tune` measured of the form that runs under `precision=tuned`.
struct TunedReport {
  /// As `tune` listed it, such as "int8" or "bf16".
  std::string form{};
  std::string original_digest{};
  /// The bounds that it met, on so many cases that calibration did not see.
  std::vector<std::string> accept{};
  std::size_t cases = 0;
  std::vector<Accuracy> accuracy{};
  /// Where that was measured, as in "ort 1.30.0" and the CPU's name; empty if it was not recorded.
  std::optional<std::string> runtime{};
  std::optional<std::string> cpu{};
  /// True if the user's own command accepted it too.
  std::optional<bool> command_accepted{};
};

/// How a session met `expect_outputs`.
struct ExpectedOutputsReport {
  std::filesystem::path file{};
  /// The one that the outputs were saved under, if there was any.
  std::optional<std::string> fingerprint{};
  /// How many cases were run; none under the same fingerprint.
  std::size_t cases_run = 0;
  /// The worst of any output in those cases, as `verify` measures them.
  std::optional<double> absolute_error{};
  std::optional<double> relative_error{};
  std::optional<double> cosine{};
};

/// The part of a report that needs a model.
struct ModelReport {
  /// The file that was loaded; empty for a model given as bytes.
  std::optional<std::filesystem::path> path{};
  std::string digest{};
  std::uint64_t size_bytes = 0;
  std::optional<std::string> precision{};
  /// Empty where the runtime cannot say.
  std::optional<Placement> placement{};
  /// Empty where whereon cannot see all that decides the numbers.
  std::string fingerprint{};
  std::vector<OutputReport> outputs{};
  CacheReport cache{};
  std::optional<ProfileReport> profile{};
  /// Empty in a report of the first release.
  std::optional<Numerics> numerics{};
  /// What else changes the numbers, such as weights that the application replaced.
  Entries influences{};
  std::optional<TunedReport> tuned{};
  std::optional<ExpectedOutputsReport> expected_outputs{};
};

/// What happened, never what was asked for or assumed. docs/reference.md describes each field.
struct WHEREON_API Report {
  std::string os{};
  std::string arch{};
  std::string backend{};
  std::string accelerator_requested{};
  std::vector<ProviderReport> providers{};
  std::optional<RuntimeReport> runtime{};
  std::vector<RejectedLibrary> rejected_libraries{};
  AppliedSettings settings{};
  std::vector<Diagnostic> diagnostics{};
  std::optional<ModelReport> model{};

  /// The names of the active providers, in order.
  std::vector<std::string> active() const;
  /// The first active provider.
  std::optional<std::string> accelerator_registered() const;

  std::string to_json() const;
  static Report from_json(std::string_view text);
};

}  // namespace whereon

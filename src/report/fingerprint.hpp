#pragma once

#include <whereon/host.hpp>
#include <whereon/report.hpp>

// A fingerprint is a short hash of each thing that can change a model's numbers, so that two
// fingerprints show where they differ. Users store them: the texts that are hashed are a format.
namespace whereon {

/// The key in `ModelReport::influences` for the digests of the libraries of custom operators.
inline constexpr const char* kCustomOps = "custom_ops";

/// Of a report that has a runtime and a model.
std::string fingerprint(const Report& report, const Host& host);

bool has_fingerprint(const Report& report, const Host& host, std::string_view fingerprint);

/// `expected` is a list with commas. Unless one of them matches, throws a `mismatch` error that
/// names the parts in which the nearest differs.
void expect_fingerprint(const Report& report, const Host& host, std::string_view expected);

/// The level, and the raw entries that can change the numbers.
std::string optimisation_text(const std::optional<std::string>& level, const Entries& entries);

}  // namespace whereon

#pragma once

#include <string>
#include <string_view>

namespace whereon {

/// What can change a model's numbers, each as text. A fingerprint is a short hash of each part, so
/// that two of them show where they differ. Users store fingerprints: the texts are a format.
struct FingerprintParts {
  std::string model;
  std::string runtime;
  std::string providers;
  std::string device;
  std::string precision;
  std::string optimisation;
};

std::string fingerprint(const FingerprintParts& parts);

/// Throws a `mismatch` error that names the parts in which `expected` differs.
void expect_fingerprint(const FingerprintParts& parts, std::string_view expected);

}  // namespace whereon

#pragma once

#include <string>

#include <whereon/whereon.hpp>

#include "tools/doctor/doctor.hpp"
#include "tools/words/results.hpp"

// Results as people read them.
namespace whereon::cli {

using tools::view;

/// `host` explains the number of threads.
std::string view(const Report& report, const Host& host);
std::string view(const Plan& plan, const Host& host);
std::string view(const ModelInfo& model);
std::string view(const tools::doctor::Findings& findings);
std::string view(const Verification& verification);
std::string view(const Derivation& derivation);
/// `verb` says what the entries are: "holds" or "removed".
std::string view(const CacheEntries& cache, std::string_view verb);

}  // namespace whereon::cli

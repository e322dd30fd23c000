#pragma once

#include "report/fingerprint.hpp"
#include "session/loaded.hpp"
#include "session/weights.hpp"

namespace whereon::session {

/// The report of a model that is loaded, with the parts of its fingerprint.
struct Record {
  Report report;
  FingerprintParts parts;
};

/// The level, and the raw entries that can change the numbers.
std::string optimisation_text(const std::optional<std::string>& level, const Entries& entries);

Record make_record(const Context& context, const Weights& weights, const Progress& progress,
                   const Loaded& loaded);

}  // namespace whereon::session

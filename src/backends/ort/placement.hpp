#pragma once

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// A group of nodes that the runtime gave one provider.
struct Assignment {
  std::string provider;
  std::vector<std::string> ops;
};

Placement count_nodes(const std::vector<Assignment>& assignments);

/// What a session recorded as it loaded; empty if the runtime does not tell.
std::optional<Placement> recorded_placement(const Runtime& runtime, const OrtSession* session);

/// The same from the verbose log of an older runtime, which speaks after fusing and compiling, and
/// names no operators when one provider has them all.
std::optional<Placement> logged_placement(const std::vector<std::string>& lines);

}  // namespace whereon::backends::ort

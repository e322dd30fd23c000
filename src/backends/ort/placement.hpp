#pragma once

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

inline constexpr int kPlacementApi = 24;
inline constexpr const char* kRecordPlacement = "session.record_ep_graph_assignment_info";

/// What a session recorded under `kRecordPlacement`; empty if the runtime does not tell.
std::optional<Placement> recorded_placement(const Runtime& runtime, const OrtSession* session);

/// The same from the verbose log of an older runtime, which speaks after fusing and compiling, and
/// names no operators when one provider has them all.
std::optional<Placement> logged_placement(const std::vector<std::string>& lines);

}  // namespace whereon::backends::ort

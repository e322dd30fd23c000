#include "backends/ort/placement.hpp"

#include "providers/provider.hpp"

namespace whereon::backends::ort {
namespace {

ProviderNodes& share_of(Placement& placement, std::string_view ort_name) {
  const std::string name = providers::canonical_name(ort_name);
  const auto found = std::ranges::find(placement, name, &ProviderNodes::provider);
  return found != placement.end() ? *found : placement.emplace_back(ProviderNodes{name});
}

void count_node(ProviderNodes& share, const std::string& op) {
  if (!share.ops) share.ops.emplace();
  ++(*share.ops)[op];
  ++share.nodes;
}

}  // namespace

Placement count_nodes(const std::vector<Assignment>& assignments) {
  Placement placement;
  std::map<std::string, std::size_t> groups_of;
  for (const auto& [provider, ops] : assignments) {
    if (!ops.empty()) ++groups_of[share_of(placement, provider).provider];
    for (const auto& op : ops) count_node(share_of(placement, provider), op);
  }
  // A provider with kernels gets a group per node, which says nothing about its pieces.
  for (ProviderNodes& share : placement) {
    const auto* known = providers::find(share.provider);
    const std::size_t pieces = groups_of[share.provider];
    if (known != nullptr ? known->compiles : pieces < share.nodes) share.pieces = pieces;
  }
  return placement;
}

std::optional<Placement> recorded_placement(const Runtime& runtime, const OrtSession* session) {
  const OrtApi& api = *runtime.api;
  std::vector<Assignment> assignments;
  try {
    const OrtEpAssignedSubgraph* const* subgraphs = nullptr;
    std::size_t count = 0;
    runtime.check(api.Session_GetEpGraphAssignmentInfo(session, &subgraphs, &count));
    for (const auto* subgraph : std::span(subgraphs, count)) {
      const OrtEpAssignedNode* const* nodes = nullptr;
      std::size_t node_count = 0;
      runtime.check(api.EpAssignedSubgraph_GetNodes(subgraph, &nodes, &node_count));
      assignments.push_back(
          {runtime.ask<const char*>(api.EpAssignedSubgraph_GetEpName, subgraph), {}});
      for (const auto* node : std::span(nodes, node_count))
        assignments.back().ops.emplace_back(
            runtime.ask<const char*>(api.EpAssignedNode_GetOperatorType, node));
    }
  } catch (const Refusal&) {
    return std::nullopt;
  }
  return count_nodes(assignments);
}

// "All nodes placed on [NAME]. Number of nodes: N", or "Node(s) placed on [NAME]. ..." followed by
// "OPERATOR (NODE)" for each. A compiled piece is one node, named after its provider.
std::optional<Placement> logged_placement(const std::vector<std::string>& lines) {
  constexpr std::string_view kHeading = "placed on [";
  Placement placement;
  std::string provider;
  for (const std::string_view line : lines) {
    if (const auto at = line.find(kHeading); at != std::string_view::npos) {
      const auto rest = line.substr(at + kHeading.size());
      provider = rest.substr(0, rest.find(']'));
      if (!line.starts_with("All nodes")) continue;
      const auto count = parse_integer(line.substr(line.rfind(' ') + 1));
      if (!count) return std::nullopt;
      ProviderNodes& share = share_of(placement, provider);
      share.nodes = static_cast<std::size_t>(*count);
      if (const auto* known = providers::find(share.provider); known != nullptr && known->compiles)
        share.pieces = share.nodes;
    } else if (!provider.empty() && mentions(line, " (") && !line.starts_with("Memcpy")) {
      ProviderNodes& share = share_of(placement, provider);
      if (mentions(line, strf("({}_", provider))) {
        share.pieces = share.pieces.value_or(0) + 1;
        ++share.nodes;
      } else {
        count_node(share, std::string(line.substr(0, line.find(" ("))));
      }
    }
  }
  return provider.empty() ? std::nullopt : std::optional(placement);
}

}  // namespace whereon::backends::ort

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

std::optional<Placement> recorded_placement(const Runtime& runtime, const OrtSession* session) {
  const OrtApi& api = *runtime.api;
  Placement placement;
  try {
    const OrtEpAssignedSubgraph* const* subgraphs = nullptr;
    std::size_t count = 0;
    runtime.check(api.Session_GetEpGraphAssignmentInfo(session, &subgraphs, &count));
    for (const auto* subgraph : std::span(subgraphs, count)) {
      const char* provider = nullptr;
      const OrtEpAssignedNode* const* nodes = nullptr;
      std::size_t node_count = 0;
      runtime.check(api.EpAssignedSubgraph_GetEpName(subgraph, &provider));
      runtime.check(api.EpAssignedSubgraph_GetNodes(subgraph, &nodes, &node_count));
      for (const auto* node : std::span(nodes, node_count)) {
        const char* op = nullptr;
        runtime.check(api.EpAssignedNode_GetOperatorType(node, &op));
        count_node(share_of(placement, provider), op);
      }
    }
  } catch (const Refusal&) {
    return std::nullopt;
  }
  return placement;
}

}  // namespace whereon::backends::ort

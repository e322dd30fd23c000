#include "session/reporting.hpp"

#include "core/text.hpp"

namespace whereon::session {
namespace {

constexpr std::size_t kManyPieces = 4;
constexpr std::size_t kManyNodesLeft = 8;
constexpr std::size_t kOperatorsNamed = 6;

// The runtime keeps arithmetic on shapes on the CPU on purpose, and that costs no copies.
ProviderNodes without_shape_arithmetic(const ProviderNodes& on_cpu) {
  if (!on_cpu.ops) return on_cpu;
  const Names plumbing{"Shape",           "Size",  "Gather", "Unsqueeze", "Squeeze",
                       "Concat",          "Slice", "Cast",   "Reshape",   "Constant",
                       "ConstantOfShape", "Range", "Equal",  "Where"};
  ProviderNodes rest = on_cpu;
  for (const auto& [op, count] : *on_cpu.ops) {
    if (!contains(plumbing, op)) continue;
    rest.nodes -= count;
    rest.ops->erase(op);
  }
  return rest;
}

}  // namespace

std::optional<Diagnostic> placement_warning(const Placement& placement) {
  const auto on_cpu = std::ranges::find(placement, "cpu", &ProviderNodes::provider);
  if (on_cpu == placement.end() || placement.size() == 1) return std::nullopt;
  Names names;
  std::size_t taken = 0;
  std::optional<std::size_t> pieces;
  bool nodes_are_known = true;  // an older runtime counts a compiled piece as one node
  for (const auto& share : placement) {
    if (&share == &*on_cpu) continue;
    names.emplace_back(share.provider);
    taken += share.nodes;
    if (share.pieces) pieces = pieces.value_or(0) + *share.pieces;
    nodes_are_known = nodes_are_known && share.ops;
  }

  const ProviderNodes left = without_shape_arithmetic(*on_cpu);
  const auto warning = [&](const char* code, const std::string& problem) {
    return Diagnostic{
        Level::warning, code,
        strf("{} {}, so the CPU alone may be faster; left to the CPU: {}", join(names), problem,
             (left.nodes != 0 ? left : *on_cpu).describe_ops(kOperatorsNamed))};
  };
  if (pieces >= kManyPieces) {
    return warning("fragmented_placement", strf("splits the model into {} pieces", *pieces));
  }
  if (nodes_are_known && taken < left.nodes) {
    return warning("small_placement",
                   strf("takes only {} of {} nodes", taken, taken + on_cpu->nodes));
  }
  if (!pieces && left.nodes >= kManyNodesLeft && left.nodes * 10 >= taken) {
    return warning("fragmented_placement",
                   strf("shares the model with {} nodes on the CPU", on_cpu->nodes));
  }
  return std::nullopt;
}

}  // namespace whereon::session

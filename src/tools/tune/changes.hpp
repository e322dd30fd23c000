#pragma once

#include <string>
#include <vector>

#include <whereon/bench.hpp>
#include <whereon/host.hpp>

// What `tune` tries. Pure: it is told what the machine and the runtime have.
namespace whereon::tools {

struct SearchSpace {
  std::string aim;
  /// What the user set, which is not varied.
  Settings pinned;
  Host host;
  /// The accelerators that the runtime lists.
  std::vector<std::string> offers{};
  bool has_half_weights = false;
  /// The model looks values up by indices, which may be out of range.
  bool has_indices = false;
  /// False where another backend could not be checked, or could not do all that the default does.
  bool may_change_backend = false;
  /// False for a model whose outputs cannot be checked, so that nothing may change its numbers.
  bool may_change_numbers = true;
};

/// The changes of one kind that are worth trying, given the report of the best settings so far.
using Stage = std::vector<Candidate> (*)(const SearchSpace& space, const Report& best);

std::vector<Candidate> thread_counts(const SearchSpace& space, const Report& best);

/// The likeliest gains first.
const std::vector<Stage>& stages();

}  // namespace whereon::tools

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
  /// The fp16 file that came with the model.
  std::optional<std::filesystem::path> half{};
  /// The values of `batching` that are proven to keep the model's outputs, and may help its cases.
  std::vector<std::string> batchings{};
  /// False for a model whose outputs cannot be checked, so that nothing may change its numbers.
  bool may_change_numbers = true;
};

/// The changes of one kind that are worth trying, given the report of the best settings so far.
using Stage = std::vector<Candidate> (*)(const SearchSpace& space, const Report& best);

/// The likeliest gains first. With bounds, only those that refine the best form.
std::vector<Stage> stages(bool has_bounds);

}  // namespace whereon::tools

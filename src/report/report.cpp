#include <whereon/report.hpp>

#include "core/text.hpp"

namespace whereon {

std::string_view version() { return WHEREON_VERSION; }

std::string ProviderNodes::describe_ops(std::size_t most) const {
  if (!ops) return {};
  std::vector<std::pair<std::string, std::size_t>> sorted(ops->begin(), ops->end());
  std::ranges::stable_sort(sorted,
                           [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<std::string> parts;
  for (const auto& [op, count] : sorted) {
    if (parts.size() == most) return strf("{} and {} more", join(parts), sorted.size() - most);
    parts.push_back(strf("{} ×{}", op, count));
  }
  return join(parts);
}

std::vector<std::string> Report::active() const {
  std::vector<std::string> names;
  for (const auto& provider : providers) {
    if (!provider.failure) names.push_back(provider.name);
  }
  return names;
}

std::optional<std::string> Report::accelerator_registered() const {
  const auto names = active();
  return names.empty() ? std::nullopt : std::optional(names.front());
}

}  // namespace whereon

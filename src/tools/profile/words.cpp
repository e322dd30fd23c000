#include "tools/profile/words.hpp"

#include <numeric>

#include "core/text.hpp"

namespace whereon::tools {
namespace {

double seconds_in(const std::vector<TimeShare>& shares) {
  return std::transform_reduce(shares.begin(), shares.end(), 0.0, std::plus(),
                               std::mem_fn(&TimeShare::seconds));
}

}  // namespace

double OperatorTimes::most() const {
  double longest = 0;
  for (const TimeShare* share : shares) {
    if (share != nullptr) longest = std::max(longest, share->seconds);
  }
  return longest;
}

std::vector<OperatorTimes> operators_of(const TimeProfile& profile) {
  std::vector<OperatorTimes> all;
  for (std::size_t row = 0; row < profile.rows.size(); ++row) {
    for (const TimeShare& share : profile.rows[row].ops) {
      auto found = std::ranges::find_if(all, [&](const OperatorTimes& each) {
        return each.op == share.op && each.provider == share.provider;
      });
      if (found == all.end()) {
        found = all.insert(
            found, {share.op, share.provider, std::vector<const TimeShare*>(profile.rows.size())});
      }
      found->shares[row] = &share;
    }
  }
  std::ranges::stable_sort(all, std::greater(), &OperatorTimes::most);
  return all;
}

std::string share_text(const TimeShare* share) {
  return share == nullptr ? "-"
                          : strf("{}, {:.0f}%", duration_text(share->seconds), 100 * share->share);
}

Table overview_table(const TimeProfile& profile) {
  Table table;
  const auto add = [&](const std::string& label, const auto& cell) {
    auto& line = table.emplace_back(1, label);
    for (const TimeBreakdown& row : profile.rows) line.push_back(cell(row));
  };
  using Row = const TimeBreakdown&;
  add("", [](Row row) { return row.name; });
  add("a run", [](Row row) {
    return strf("{}, the mean of {}", duration_text(row.seconds), row.timeline.runs);
  });
  std::vector<std::string> providers;
  for (Row row : profile.rows) {
    for (const TimeShare& share : row.providers) {
      if (!contains(providers, share.provider)) providers.push_back(share.provider);
    }
  }
  for (const std::string& provider : providers) {
    add("nodes on " + provider, [&](Row row) {
      const auto found = std::ranges::find(row.providers, provider, &TimeShare::provider);
      return share_text(found != row.providers.end() ? &*found : nullptr);
    });
  }
  if (std::ranges::any_of(profile.rows, [](Row row) { return !row.copies.empty(); })) {
    add("of those, copies",
        [](Row row) { return row.copies.empty() ? "-" : duration_text(seconds_in(row.copies)); });
  }
  add("outside the nodes",
      [](Row row) { return duration_text(std::max(0.0, row.seconds - seconds_in(row.ops))); });
  return table;
}

Table operators_table(const TimeProfile& profile, std::size_t most) {
  Table table{{"", "on"}};
  for (const TimeBreakdown& row : profile.rows) table.front().push_back(row.name);
  for (const auto& [op, provider, shares] : operators_of(profile)) {
    if (table.size() > most) break;
    auto& line = table.emplace_back(std::vector{op, provider});
    for (const TimeShare* share : shares)
      line.push_back(share_text(share) + (share != nullptr ? strf(", ×{:.4g}", share->calls) : ""));
  }
  return table;
}

Table nodes_table(const TimeBreakdown& row, std::size_t most) {
  Table table{{"time", "operator", "on", "node"}};
  for (const TimeShare& node : row.nodes) {
    if (table.size() > most) break;
    table.push_back({share_text(&node), node.op, node.provider, node.name});
  }
  return table;
}

}  // namespace whereon::tools

#include <numeric>

#include "tools/words/results.hpp"

namespace whereon {
namespace tools {
namespace {

constexpr std::size_t kOperatorsInATerminal = 12;
constexpr std::size_t kOperatorsPlotted = 16;
constexpr std::size_t kNodesInATerminal = 8;
constexpr std::size_t kNodesOnAPage = 40;

// One operator or provider, in each of the profile's rows.
struct Across {
  std::string op;
  std::string provider;
  /// Null where a row does not have it.
  std::vector<const TimeShare*> shares;
  double most = 0;
};

std::vector<Across> across(const TimeProfile& profile,
                           std::vector<TimeShare> TimeBreakdown::* list) {
  std::vector<Across> all;
  for (std::size_t row = 0; row < profile.rows.size(); ++row) {
    for (const TimeShare& share : profile.rows[row].*list) {
      auto found = std::ranges::find_if(all, [&](const Across& each) {
        return each.op == share.op && each.provider == share.provider;
      });
      if (found == all.end()) {
        found = all.insert(
            found, {share.op, share.provider, std::vector<const TimeShare*>(profile.rows.size())});
      }
      found->shares[row] = &share;
      found->most = std::max(found->most, share.seconds);
    }
  }
  return all;
}

double seconds_in(const std::vector<TimeShare>& shares) {
  return std::transform_reduce(shares.begin(), shares.end(), 0.0, std::plus(),
                               std::mem_fn(&TimeShare::seconds));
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
  for (const Across& each : across(profile, &TimeBreakdown::providers)) {
    auto& line = table.emplace_back(1, "nodes on " + each.provider);
    for (const TimeShare* share : each.shares) line.push_back(share_text(share));
  }
  if (std::ranges::any_of(profile.rows, [](Row row) { return !row.copies.empty(); })) {
    add("of those, copies",
        [](Row row) { return row.copies.empty() ? "-" : duration_text(seconds_in(row.copies)); });
  }
  add("outside the nodes",
      [](Row row) { return duration_text(std::max(0.0, row.seconds - seconds_in(row.ops))); });
  return table;
}

void add_operators(Sheet& sheet, const TimeProfile& profile) {
  std::vector<Across> operators = across(profile, &TimeBreakdown::ops);
  std::ranges::stable_sort(operators, std::greater(), &Across::most);
  Table table{{"", "on"}};
  for (const TimeBreakdown& row : profile.rows) table.front().push_back(row.name);
  std::vector<PlotRow> bars;
  for (const auto& [op, provider, shares, most] : operators) {
    if (!sheet.is_page() && table.size() > kOperatorsInATerminal) break;
    auto& line = table.emplace_back(std::vector{op, provider});
    for (std::size_t row = 0; row < shares.size(); ++row) {
      const TimeShare* share = shares[row];
      line.push_back(share_text(share) + (share != nullptr ? strf(", ×{:.4g}", share->calls) : ""));
      const PlotRow::Bar bar{
          .from = 0, .to = share != nullptr ? share->seconds : 0, .is_light = row > 0};
      bars.push_back(
          {row > 0 ? "↳ " + profile.rows[row].name : strf("{} on {}", op, provider), {}, {bar}});
    }
  }
  bars.resize(std::min(bars.size(), kOperatorsPlotted * profile.rows.size()));
  sheet.add_html("operators", plot("The slowest operators", bars));
  sheet.add_table("operators", table);
}

Table nodes_table(const TimeBreakdown& row, std::size_t most) {
  Table table{{"time", "operator", "on", "node"}};
  for (const TimeShare& node : row.nodes) {
    if (table.size() > most) break;
    table.push_back({share_text(&node), node.op, node.provider, node.name});
  }
  return table;
}

}  // namespace

std::string view(const TimeProfile& profile, Sheet sheet) {
  Table places;
  if (sheet.is_page()) places.emplace_back();  // it has no headings
  for (const TimeBreakdown& row : profile.rows)
    places.push_back({row.name, where_text(row.timeline.report)});
  sheet.add_table("ran on", places);
  add_made_up(sheet, profile.cases);
  for (const Case& each : profile.cases) sheet.add("cases", each.label);
  sheet.add_table("time", overview_table(profile));
  add_operators(sheet, profile);
  for (const TimeBreakdown& row : profile.rows) {
    if (profile.rows.size() > 1) sheet.add("nodes", row.name);
    for (const Diagnostic& note : row.diagnostics) sheet.add_html("nodes", escaped(note.message));
    sheet.add_table("nodes", nodes_table(row, sheet.is_page() ? kNodesOnAPage : kNodesInATerminal));
  }
  return sheet.text();
}

}  // namespace tools

std::string TimeProfile::to_html() const {
  auto page = tools::Sheet::page("whereon profile: " + utf8(model));
  page.add("method",
           "The time of an average run after warming up, from the runtime's own profiler. A share "
           "is of the time of all nodes. The profiler's own work counts as outside the nodes.");
  return tools::view(*this, std::move(page));
}

}  // namespace whereon

// A time profile as JSON, as a trace and as a page.
#include <cmath>

#include "core/text.hpp"
#include "report/json.hpp"
#include "tools/profile/words.hpp"
#include "tools/results_json.hpp"
#include "tools/words/page.hpp"

namespace whereon {
namespace tools {
namespace {

constexpr std::size_t kOperatorsPlotted = 16;
constexpr std::size_t kNodesOnThePage = 40;

Json shares_json(const std::vector<TimeShare>& shares, const Names& fields) {
  Json list = Json::array();
  for (const auto& [name, op, provider, seconds, share, calls] : shares) {
    Json& item = list.emplace_back(Json::object());
    if (contains(fields, "name")) item["name"] = name;
    if (contains(fields, "op")) item["op"] = op;
    item.update({{"provider", provider}, {"seconds", seconds}, {"share", share}, {"calls", calls}});
  }
  return list;
}

Json breakdown_json(const TimeBreakdown& row) {
  return {{"name", row.name},
          {"runs", row.timeline.runs},
          {"seconds", row.seconds},
          {"providers", shares_json(row.providers, {})},
          {"copies", shares_json(row.copies, {"op"})},
          {"ops", shares_json(row.ops, {"op"})},
          {"nodes", shares_json(row.nodes, {"name", "op"})},
          {"diagnostics", row.diagnostics},
          {"report", row.timeline.report}};
}

std::string bar_html(std::size_t row, double fraction) {
  return strf(R"(<span class="bar row{}" style="width: {:.1f}rem"></span>)", row % 4,
              28 * fraction);
}

std::string operators_html(const TimeProfile& profile) {
  std::string html = "<h2>The slowest operators</h2>\n";
  for (std::size_t row = 0; profile.rows.size() > 1 && row < profile.rows.size(); ++row)
    html += strf("<p>{}{}</p>\n", bar_html(row, 0.03), escaped(profile.rows[row].name));
  const auto operators = operators_of(profile);
  html += "<div><table>\n";
  for (const auto& [op, provider, shares] :
       std::span(operators).first(std::min(operators.size(), kOperatorsPlotted))) {
    html += strf("<tr><td>{}</td><td>{}</td><td>", escaped(op), escaped(provider));
    for (std::size_t row = 0; row < shares.size(); ++row) {
      const double seconds = shares[row] != nullptr ? shares[row]->seconds : 0;
      html += strf("{}{}<br>", bar_html(row, seconds > 0 ? seconds / operators.front().most() : 0),
                   share_text(shares[row]));
    }
    html += "</td></tr>\n";
  }
  return html + strf("</table></div>\n<details><summary>All operators</summary>{}</details>\n",
                     table_html(operators_table(profile, SIZE_MAX)));
}

}  // namespace
}  // namespace tools

std::string TimeProfile::to_json() const {
  Json json = {{"schema", 1}, {"model", model}, {"cases", cases}};
  json.update(tools::breakdown_json(rows.at(0)));
  Json& compared = json["compared"] = Json::array();
  for (const TimeBreakdown& row : std::span(rows).subspan(1))
    compared.push_back(tools::breakdown_json(row));
  return dump(json);
}

std::string TimeProfile::to_trace() const {
  Json events = Json::array();
  int process = 0;
  const auto microseconds = [](double seconds) { return std::llround(seconds * 1e6); };
  for (const TimeBreakdown& row : rows) {
    const std::string note = row.timeline.is_averaged ? " (each node's mean time)" : "";
    events.push_back({{"ph", "M"},
                      {"name", "process_name"},
                      {"pid", ++process},
                      {"args", {{"name", row.name + note}}}});
    for (const auto& [name, op, provider, start, seconds, thread] : row.timeline.spans) {
      events.push_back({{"ph", "X"},
                        {"name", op},
                        {"cat", provider},
                        {"ts", microseconds(start)},
                        {"dur", microseconds(start + seconds) - microseconds(start)},
                        {"pid", process},
                        {"tid", thread != 0 ? thread : process},
                        {"args", {{"node", name}, {"provider", provider}}}});
    }
  }
  return Json{{"traceEvents", std::move(events)}}.dump(-1, ' ', true,
                                                       Json::error_handler_t::replace);
}

std::string TimeProfile::to_html() const {
  using namespace tools;
  std::string html = page_start("whereon profile: " + utf8(model));
  html += strf("<h1>{}</h1>\n", escaped(utf8(model)));
  html +=
      "<p>The time of an average run after warming up, from the runtime's own profiler. A share is "
      "of the time of all nodes. The profiler's own work counts as outside the nodes.</p>\n";
  for (const Case& each : cases) html += strf("<p>Case: {}</p>\n", escaped(each.label));
  if (const auto note = made_up_text(cases))
    html += strf("<p>Some inputs are {}.</p>\n", escaped(*note));
  html += table_html(overview_table(*this)) + operators_html(*this);
  for (const TimeBreakdown& row : rows) {
    html += strf("<h2>The slowest nodes: {}</h2>\n<p>{}</p>\n", escaped(row.name),
                 escaped(where_text(row.timeline.report)));
    for (const Diagnostic& note : row.diagnostics)
      html += strf("<p>{}</p>\n", escaped(note.message));
    html += table_html(nodes_table(row, kNodesOnThePage));
  }
  return html + "</html>\n";
}

}  // namespace whereon

#include "tools/words/page.hpp"

#include "core/text.hpp"

namespace whereon::tools {
namespace {

constexpr const char* kPageStart = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1c2330; --soft: #667085; --line: #d9dee7; --paper: #fff;
  --plain: #7a8699; --better: #12805c; --worse: #c2410c }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --soft: #98a2b3; --line: #343b48;
  --paper: #14171d; --better: #3ccb9a; --worse: #fb923c } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin-bottom: 0 } h2 { font-size: 1.1rem; margin: 2.2rem 0 .3rem }
p { color: var(--soft); margin: .3rem 0 } div, pre { overflow-x: auto } pre { font-size: 12px }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { text-align: left; padding: .3rem .9rem .3rem 0; border-bottom: 1px solid var(--line);
  white-space: nowrap }
th { color: var(--soft); font-weight: 500 }
svg { width: 100%; min-width: 40rem; font-size: 13px; fill: var(--ink); color: var(--plain) }
svg line { stroke: currentColor } svg rect, svg circle { fill: currentColor } .light { opacity: .35 }
.axis { color: var(--line); fill: var(--soft) } .better { color: var(--better) }
.worse { color: var(--worse) }
.bar { display: inline-block; height: .7rem; margin-right: .5rem; background: var(--plain) }
.row1 { background: #2e7dd7 } .row2 { background: #b565d8 } .row3 { background: #c99700 }
.prose td:last-child { white-space: normal }
</style>
)";

}  // namespace

std::string page_start(std::string_view title) {
  return strf("{}<title>{}</title>\n", kPageStart, escaped(title));
}

std::string escaped(std::string_view text) {
  std::string safe = replace_all(printable(text), "&", "&amp;");
  return replace_all(replace_all(replace_all(safe, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

std::string table_html(const std::vector<std::vector<std::string>>& table) {
  std::string html = "<div><table>\n";
  for (const auto& row : table) {
    html += "<tr>";
    for (const auto& cell : row)
      html += strf("<{0}>{1}</{0}>", &row == &table.front() ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

}  // namespace whereon::tools

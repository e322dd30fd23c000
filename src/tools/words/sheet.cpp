#include "tools/words/sheet.hpp"

#include <utility>

#include "core/text.hpp"

namespace whereon::tools {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";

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
  max-width: 70rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere;
  display: grid; grid-template-columns: auto minmax(0, 1fr); gap: .3rem 1.5rem }
h1, hr { grid-column: 1 / 3; width: 100%; font-size: 1.5rem }
p { margin: 0; white-space: pre-wrap } pre { font-size: 12px }
h2 { grid-column: 1; font-size: 1em; margin: 0; white-space: nowrap } h2, h2 + div { margin-top: 1rem }
div { grid-column: 2; overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { text-align: left; padding: .3rem .9rem .3rem 0; border-bottom: 1px solid var(--line);
  white-space: nowrap }
th { color: var(--soft); font-weight: 500 } td:last-child { white-space: normal; min-width: 10rem }
svg { width: 100%; min-width: 40rem; font-size: 13px; fill: var(--ink); color: var(--plain) }
svg line { stroke: currentColor } svg rect, svg circle { fill: currentColor } .light { opacity: .35 }
.axis { color: var(--line); fill: var(--soft) } .better { color: var(--better) }
.worse { color: var(--worse) }
</style>
)";

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
}

std::string table_html(const Table& table) {
  std::string html = "<table>\n";
  for (const auto& row : table) {
    html += "<tr>";
    for (const auto& cell : row)
      html += strf("<{0}>{1}</{0}>", &row == &table.front() ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table>";
}

}  // namespace

std::string paint(os::Stream stream, std::string_view style, std::string_view text) {
  const bool colour = os::is_terminal(stream) && os::env("NO_COLOR").value_or("").empty() &&
                      os::env("TERM") != "dumb";
  return colour && !text.empty() ? strf("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
}

std::string escaped(std::string_view text) {
  std::string safe = replace_all(printable(text), "&", "&amp;");
  return replace_all(replace_all(replace_all(safe, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

Sheet Sheet::page(std::string_view title) {
  Sheet sheet;
  sheet.is_page_ = true;
  sheet.text_ = strf("{0}<title>{1}</title>\n<h1>{1}</h1>\n", kPageStart, escaped(title));
  return sheet;
}

void Sheet::add(std::string_view label, std::string_view text, Tone tone) {
  if (is_page_) {
    const char* style = tone == Tone::plain ? "" : tone == Tone::good ? "better" : "worse";
    return add_html(label, strf(R"(<p class="{}">{}</p>)", style, escaped(text)));
  }
  constexpr std::size_t kLabelWidth = 10;
  const std::string shown = printable(label == last_label_ ? "" : label);
  std::string line = printable(text);
  if (tone != Tone::plain && may_colour_)
    line = paint(os::Stream::output, tone == Tone::good ? kGreen : kYellow, line);
  text_ += strf("{}{:{}} {}\n", may_colour_ ? paint(os::Stream::output, kBold, shown) : shown, "",
                kLabelWidth - std::min(kLabelWidth, shown.size()), line);
  last_label_ = label;
}

void Sheet::add_table(std::string_view label, const Table& rows, Tone tone) {
  if (is_page_) return add_html(label, table_html(rows));
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(printable(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - width_of(cell) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    add(label, line, tone);
  }
}

void Sheet::add_html(std::string_view label, std::string_view html) {
  if (!is_page_ || html.empty()) return;
  if (label != last_label_) text_ += strf("<h2>{}</h2>\n", escaped(label));
  text_ += strf("<div>{}</div>\n", html);
  last_label_ = label;
}

void Sheet::add_gap() {
  if (!std::exchange(last_label_, {}).empty()) text_ += is_page_ ? "<hr>\n" : "\n";
}

}  // namespace whereon::tools

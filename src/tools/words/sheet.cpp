#include "tools/words/sheet.hpp"

#include "core/text.hpp"

namespace whereon::tools {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
}

}  // namespace

std::string paint(os::Stream stream, std::string_view style, std::string_view text) {
  const bool colour = os::is_terminal(stream) && os::env("NO_COLOR").value_or("").empty() &&
                      os::env("TERM") != "dumb";
  return colour && !text.empty() ? strf("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
}

void Sheet::add(std::string_view label, std::string_view text, Tone tone) {
  constexpr std::size_t kLabelWidth = 10;
  const std::string shown = printable(label == last_label_ ? "" : label);
  std::string line = printable(text);
  if (tone != Tone::plain && may_colour_)
    line = paint(os::Stream::output, tone == Tone::good ? kGreen : kYellow, line);
  text_ += strf("{}{:{}} {}\n", may_colour_ ? paint(os::Stream::output, kBold, shown) : shown, "",
                kLabelWidth - std::min(kLabelWidth, shown.size()), line);
  last_label_ = label;
}

void Sheet::add_table(std::string_view label, const std::vector<std::vector<std::string>>& rows,
                      Tone tone) {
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

}  // namespace whereon::tools

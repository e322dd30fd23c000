#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/system.hpp"

namespace whereon::tools {

/// `text` in a terminal's `style`, if that stream is a terminal that takes colours.
std::string paint(os::Stream stream, std::string_view style, std::string_view text);

/// Lines under labels in a left column. Text is escaped here, so nothing can drive the terminal.
class Sheet {
 public:
  enum class Tone : std::uint8_t { plain, good, bad };

  explicit Sheet(bool may_colour = true) : may_colour_(may_colour) {}

  /// A label is shown once for consecutive lines that share it.
  void add(std::string_view label, std::string_view text, Tone tone = Tone::plain);
  /// Several lines whose cells are lined up.
  void add_table(std::string_view label, const std::vector<std::vector<std::string>>& rows,
                 Tone tone = Tone::plain);

  const std::string& text() const { return text_; }

 private:
  bool may_colour_;
  std::string text_;
  std::string last_label_;
};

}  // namespace whereon::tools

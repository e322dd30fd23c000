#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/system.hpp"

namespace whereon::tools {

using Table = std::vector<std::vector<std::string>>;

/// `text` in a terminal's `style`, if that stream is a terminal that takes colours.
std::string paint(os::Stream stream, std::string_view style, std::string_view text);

/// For HTML.
std::string escaped(std::string_view text);

/// Lines under labels in a left column, for the terminal or as a page. Text is escaped here, so
/// nothing can drive the terminal or the browser.
class Sheet {
 public:
  enum class Tone : std::uint8_t { plain, good, bad };

  explicit Sheet(bool may_colour = true) : may_colour_(may_colour) {}
  /// One whose text is a self-contained HTML page.
  static Sheet page(std::string_view title);
  bool is_page() const { return is_page_; }

  /// A label is shown once for consecutive lines that share it.
  void add(std::string_view label, std::string_view text, Tone tone = Tone::plain);
  /// Several lines whose cells are lined up. A page takes the first for their headings.
  void add_table(std::string_view label, const Table& rows, Tone tone = Tone::plain);
  /// Only a page shows it.
  void add_html(std::string_view label, std::string_view html);
  /// Sets what follows apart from what is there.
  void add_gap();

  const std::string& text() const { return text_; }

 private:
  bool may_colour_;
  bool is_page_ = false;
  std::string text_;
  std::string last_label_;
};

}  // namespace whereon::tools

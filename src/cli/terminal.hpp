#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/error.hpp>
#include <whereon/log.hpp>

namespace whereon::cli {

/// Lines under labels in a left column. Text is escaped here, so nothing can drive the terminal.
class Sheet {
 public:
  enum class Tone : std::uint8_t { plain, good, bad };

  /// A label is shown once for consecutive lines that share it.
  void add(std::string_view label, std::string_view text, Tone tone = Tone::plain);
  /// Several lines whose cells are lined up.
  void add_table(std::string_view label, const std::vector<std::vector<std::string>>& rows,
                 Tone tone = Tone::plain);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::string last_label_;
};

/// One line on standard error that is rewritten as work goes on, if that is a terminal.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view doing, double done);

 private:
  std::string shown_;
};

/// Writes to standard output; throws an `output` error if that fails.
void print(std::string_view text);

/// These write to standard error.
void print_error(const Error& error);
void print_log(Level level, std::string_view message);

/// Prints an error that ends the command, with `json` to standard output too. Returns the status.
int print_failure(const Error& error, bool json);

}  // namespace whereon::cli

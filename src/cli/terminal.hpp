#pragma once

#include <string>
#include <string_view>

#include <whereon/error.hpp>
#include <whereon/log.hpp>

#include "tools/stopwatch.hpp"
#include "tools/words/sheet.hpp"

namespace whereon::cli {

using tools::Sheet;

/// One line on standard error that is rewritten as work goes on, if that is a terminal.
class ProgressLine {
 public:
  /// If it is none, and the work `is_logged`, each step gets a line, and a long step several.
  explicit ProgressLine(bool is_logged) : is_logged_(is_logged) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view doing, double done);

 private:
  void log(std::string_view doing);

  bool is_logged_;
  std::string shown_;
  std::string logged_;
  tools::Stopwatch since_start_;
  tools::Stopwatch since_logged_;
};

/// Writes to standard output; throws an `output` error if that fails.
void print(std::string_view text);

/// These write to standard error.
void print_error(const Error& error);
void print_log(Level level, std::string_view message);

/// Prints an error that ends the command, with `json` to standard output too. Returns the status.
int print_failure(const Error& error, bool json);

}  // namespace whereon::cli

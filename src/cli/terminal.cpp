#include "cli/terminal.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/text.hpp"
#include "os/system.hpp"
#include "tools/stopwatch.hpp"

namespace whereon::cli {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kCyan = "36";

std::string progress_line;

void clear_progress() {
  if (progress_line.empty()) return;
  std::fputs("\r\x1b[K", stderr);
  progress_line.clear();
}

void print_labelled(std::string_view indent, std::string_view style, std::string_view label,
                    std::string_view text) {
  clear_progress();
  const std::string heading = tools::paint(os::Stream::error, style, strf("{}:", label));
  std::fputs(strf("{}{} {}\n", indent, heading, printable(text)).c_str(), stderr);
}

void log_progress(std::string_view doing) {
  constexpr double kLongestSilence = 15;
  static const tools::Stopwatch since_start;
  static tools::Stopwatch since_logged;
  static std::string logged;
  if (doing == logged && since_logged.seconds() < kLongestSilence) return;
  print_labelled(
      "", kCyan, "progress",
      strf("{:.0f} s, {}{}", since_start.seconds(), doing, doing == logged ? " (still)" : ""));
  logged = doing;
  since_logged = {};
}

}  // namespace

void show_progress(std::string_view doing, double done, bool is_logged) {
  if (!os::is_terminal(os::Stream::error) || os::env("TERM") == "dumb") {
    if (is_logged) log_progress(doing);
    return;
  }
  constexpr std::size_t kLongest = 70;  // a line that wraps cannot be rewritten
  std::string line = strf("{:3.0f}%  {}", done * 100, printable(doing.substr(0, kLongest)));
  if (line == progress_line) return;
  std::fputs(strf("\r{}\x1b[K", line).c_str(), stderr);
  progress_line = std::move(line);
}

void print(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(ErrorCode::output, "cannot write to standard output",
                {std::generic_category().message(errno)});
  }
}

void print_error(const Error& error) {
  print_labelled("", kRed, "error", error.message());
  for (const auto& cause : error.causes()) print_labelled("  ", kBold, "cause", cause);
  for (const auto& hint : error.hints()) print_labelled("  ", kCyan, "hint", hint);
}

int print_failure(const Error& error, bool json) {
  print_error(error);
  if (json) std::puts(error.to_json().c_str());
  std::fflush(stdout);
  return static_cast<int>(error.code());
}

void print_log(Level level, std::string_view message) {
  print_labelled("", level == Level::error ? kRed : kYellow, to_string(level), message);
}

}  // namespace whereon::cli

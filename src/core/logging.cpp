#include "core/logging.hpp"

#include <array>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "core/text.hpp"

namespace whereon {
namespace {

struct LogState {
  std::mutex mutex;
  std::shared_ptr<const LogSink> sink;
  std::set<std::string> warned;
};

// Never destroyed: a runtime's threads may log while the process exits.
LogState& state() {
  static auto* const instance = new LogState;
  return *instance;
}

}  // namespace

std::string_view to_string(Level level) {
  constexpr std::array kNames = {"debug", "info", "warning", "error"};
  return kNames.at(static_cast<std::size_t>(level));
}

void set_log_sink(LogSink sink) {
  auto replacement = sink ? std::make_shared<const LogSink>(std::move(sink)) : nullptr;
  const std::scoped_lock lock(state().mutex);
  state().sink.swap(replacement);
}

void log(Level level, std::string_view message) noexcept {
  try {
    std::unique_lock lock(state().mutex);
    const auto sink = state().sink;
    lock.unlock();
    if (sink) {
      (*sink)(level, message);
    } else if (level >= Level::warning) {
      std::fputs(strf("whereon: {}: {}\n", to_string(level), printable(message)).c_str(), stderr);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): a failing sink must not fail the work it logs
  }
}

Diagnostic as_diagnostic(Level level, std::string code, const Error& error) {
  std::vector<std::string> pieces{error.message()};
  pieces.insert(pieces.end(), error.causes().begin(), error.causes().end());
  for (const auto& hint : error.hints()) pieces.push_back("hint: " + hint);
  return {level, std::move(code), join(pieces, "; ")};
}

void log_new_warnings(const std::vector<Diagnostic>& diagnostics) {
  for (const auto& diagnostic : diagnostics) {
    if (diagnostic.level != Level::warning) continue;
    std::unique_lock lock(state().mutex);
    const bool is_new = state().warned.insert(diagnostic.message).second;
    lock.unlock();
    if (is_new) log(Level::warning, diagnostic.message);
  }
}

}  // namespace whereon

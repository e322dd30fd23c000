#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <whereon/export.hpp>

namespace whereon {

enum class Level { debug, info, warning, error };

WHEREON_API std::string_view to_string(Level level);

/// A note or warning about a plan or a session. `code` is stable; `message` is for people.
struct Diagnostic {
  Level level = Level::warning;
  std::string code{};
  std::string message{};
};

using LogSink = std::function<void(Level, std::string_view message)>;

/// Redirects everything that whereon prints. The sink may be called from any thread; the
/// runtime's own log arrives at `debug`. An empty sink restores the default, which writes
/// warnings to standard error.
WHEREON_API void set_log_sink(LogSink sink);

}  // namespace whereon

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <onnxruntime_c_api.h>

#include <whereon/log.hpp>

namespace whereon::backends::ort {

/// Hands a runtime's log to whereon's sink, and to this thread's `LogCapture`.
void ORT_API_CALL forward_log(void* unused, OrtLoggingLevel severity, const char* category,
                              const char* id, const char* location, const char* message) noexcept;

/// Keeps what a runtime logs on this thread: its statuses often leave the cause out.
class LogCapture {
 public:
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  /// The warnings that a user can act on, each kind once.
  std::vector<Diagnostic> useful_warnings() const;

  std::vector<std::string> errors;
  /// By the place in the runtime's source that logs them.
  std::map<std::string, std::vector<std::string>> warnings;
  /// The verbose lines that say where a session's nodes are.
  std::vector<std::string> placements;

 private:
  LogCapture* outer_;
};

}  // namespace whereon::backends::ort

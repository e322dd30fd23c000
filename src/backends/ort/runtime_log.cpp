#include "backends/ort/runtime_log.hpp"

#include <utility>

#include "core/logging.hpp"
#include "core/text.hpp"

namespace whereon::backends::ort {
namespace {

thread_local LogCapture* capture = nullptr;

}  // namespace

void ORT_API_CALL forward_log(void* /*unused*/, OrtLoggingLevel severity, const char* /*category*/,
                              const char* /*id*/, const char* location,
                              const char* message) noexcept {
  if (message == nullptr) return;
  if (severity < ORT_LOGGING_LEVEL_WARNING) {
    if (capture != nullptr && location != nullptr &&
        mentions(location, "VerifyEachNodeIsAssignedToAnEp")) {
      capture->placements.emplace_back(trim(message));
    }
    return;
  }
  const std::string line = one_line(message);
  if (capture != nullptr && severity >= ORT_LOGGING_LEVEL_ERROR) capture->errors.push_back(line);
  log(Level::debug, "onnxruntime: " + line);
}

LogCapture::LogCapture() : outer_(std::exchange(capture, this)) {}

LogCapture::~LogCapture() { capture = outer_; }

}  // namespace whereon::backends::ort

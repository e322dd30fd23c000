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
  if (capture != nullptr && severity == ORT_LOGGING_LEVEL_WARNING)
    capture->warnings[location != nullptr ? location : line].push_back(line);
  log(Level::debug, "onnxruntime: " + line);
}

std::vector<Diagnostic> LogCapture::useful_warnings() const {
  // The report says these in its own way, or they are of no consequence.
  const Names noise{"were not assigned to the preferred",
                    "Rerunning with verbose",
                    "Serializing optimized model",
                    "Removing initializer",
                    "Memcpy nodes are added",
                    "Could not find a CPU kernel",
                    "device discovery",
                    "Attempting to optimize",
                    "already exists with value"};
  std::vector<Diagnostic> useful;
  for (const auto& [location, lines] : warnings) {
    const std::string& first = lines.front();
    if (std::ranges::any_of(noise, [&](auto part) { return mentions(first, part); })) continue;
    useful.push_back(
        {Level::warning, "runtime_warning",
         strf("ONNX Runtime says: {}{}", first,
              lines.size() > 1 ? strf(" (and {} more like it)", lines.size() - 1) : "")});
  }
  return useful;
}

LogCapture::LogCapture() : outer_(std::exchange(capture, this)) {}

LogCapture::~LogCapture() { capture = outer_; }

}  // namespace whereon::backends::ort

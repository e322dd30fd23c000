// Errors, texts and the log.
#include "capi/support.hpp"

using namespace whereon;
using namespace whereon::capi;

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a literal
const char* whereon_version() { return version().data(); }

int whereon_error_code(const whereon_error* error) {
  return error != nullptr ? static_cast<int>(error->code) : 0;
}

const char* whereon_error_text(const whereon_error* error) {
  if (error == out_of_memory()) return "out of memory";
  return error != nullptr ? error->text.c_str() : "";
}

const char* whereon_error_json(const whereon_error* error) {
  if (error == out_of_memory()) {
    return R"({"error": {"code": "inference", "message": "out of memory", "causes": [], "hints": []}})";
  }
  return error != nullptr ? error->json.c_str() : "null";
}

void whereon_error_free(whereon_error* error) {
  if (error != out_of_memory()) delete error;
}

int whereon_error_is_cancelled(const whereon_error* error) {
  return error != nullptr && error->is_cancelled ? 1 : 0;
}

void whereon_json_free(char* json) { delete[] json; }

whereon_error* whereon_set_log_sink(whereon_log_sink sink, void* context) {
  return guarded([&] {
    if (sink == nullptr) return set_log_sink({});
    set_log_sink([=](Level level, std::string_view message) {
      sink(context, static_cast<int>(level), std::string(message).c_str());
    });
  });
}

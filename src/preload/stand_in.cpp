#include "preload/stand_in.hpp"

#include "core/logging.hpp"
#include "os/system.hpp"
#include "table/options.hpp"
#include "table/sessions.hpp"

using namespace whereon;

// It takes the place of the runtime that whereon may be built to link, which could clash with the
// program's. Nothing here looks for a runtime, so it is never called.
const OrtApiBase* OrtGetApiBase() noexcept { return nullptr; }

// The launcher's settings come through the environment.
const OrtApiBase* whereon_stand_in_for(const OrtApiBase* runtime) try {
  return &table::stand_in_for(*runtime, [] { return Settings(); });
} catch (const std::exception& error) {
  const Settings asked = Settings::from_json(os::env(settings::kInstalledVariable).value_or("{}"));
  if (!session::needs_proof(asked)) {
    log_new_warnings({{Level::warning, "left_to_runtime", one_line(error.what())}});
    return nullptr;
  }
  log(Level::error, one_line(error.what()));  // without a table, no session can be refused
  std::_Exit(static_cast<int>(ErrorCode::unavailable));
}

bool whereon_stand_in_append(OrtSessionOptions* options, const char* name, int number,
                             const char* text) try {
  return table::append_by_name(options, name, number, text);
} catch (const std::exception&) {
  return false;
}

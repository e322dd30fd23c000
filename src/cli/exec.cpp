// Puts whereon under a program: the preloaded library under all that call ONNX Runtime's C API, and
// a sitecustomize module under any Python.
#include "cli/commands.hpp"

#include <whereon/whereon.hpp>

#include "core/text.hpp"
#include "os/foreground.hpp"
#include "os/library.hpp"
#include "tools/watch.hpp"

namespace whereon::cli {
namespace {

constexpr const char* kInProcess =
    "in the program, call whereon_ort_api_base, or in Rust Settings::install";

#ifdef __linux__
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

std::string in_front(const char* variable, const std::string& first) {
  std::string rest = os::env(variable).value_or("");
  if (contains(split(rest, ':'), first)) return rest;
  return rest.empty() ? first : first + ":" + rest;
}

Entries variables_for(const fs::path& command) {
  const fs::path folder = (command.parent_path() / WHEREON_PRELOAD_FOLDER).lexically_normal();
  const fs::path library = folder / os::library_file("whereon_preload");
  if (!is_file(library)) {
    throw Error(ErrorCode::unavailable, strf("exec needs {}, which is missing", utf8(library)), {},
                {"install whereon again"});
  }
  if (utf8(folder).find_first_of(":;") != std::string::npos) {
    throw Error(ErrorCode::unavailable, strf("the system cannot preload from {}", utf8(folder)), {},
                {"install whereon in a folder without a colon or a semicolon in its path"});
  }
  // A space would end the name, but not a folder of the library path.
  const bool has_space = mentions(utf8(folder), " ");
  Entries variables{
      {"LD_PRELOAD", in_front("LD_PRELOAD", utf8(has_space ? library.filename() : library))},
      {"PYTHONPATH", in_front("PYTHONPATH", utf8(folder))},
      // Else a program with the address sanitizer refuses to start behind another library.
      {"ASAN_OPTIONS", in_front("ASAN_OPTIONS", "verify_asan_link_order=0")},
      {"ORT_DISABLE_TELEMETRY", os::env("ORT_DISABLE_TELEMETRY").value_or("1")}};
  if (has_space) variables["LD_LIBRARY_PATH"] = in_front("LD_LIBRARY_PATH", utf8(folder));
  return variables;
}

void print_to_error(const std::string& text) { std::fputs(text.c_str(), stderr); }

int launch(const Arguments& arguments) {
  const tools::Launching launching = tools::checked({.settings = arguments.settings,
                                                     .report = arguments.report,
                                                     .metrics = arguments.metrics,
                                                     .is_verbose = arguments.verbose,
                                                     .launcher = {"whereon", "exec"},
                                                     .flags = arguments.flags,
                                                     .program = arguments.program});
  const fs::path command = os::module_holding(kInProcess);
  Entries variables = variables_for(command);
  os::Ending ending;
  try {
    ending = os::run_in_foreground(arguments.program, [&] {
      variables.merge(tools::watch(launching, command, /*outlives_program=*/true));
      return variables;
    });
  } catch (const std::system_error& error) {
    print_error({ErrorCode::config,
                 strf("cannot run {}", quote(arguments.program.front())),
                 {error.code().message()}});
    return error.code() == std::errc::no_such_file_or_directory ? kNotFound : kCannotRun;
  }
  print_to_error(tools::conclude());
  const bool saw_none = tools::saw_no_session();
  if (saw_none) {
    print_to_error(
        strf("  hint: exec cannot reach a runtime that is linked statically; {}\n", kInProcess));
  }
  if (ending.signal != 0) os::end_by(ending.signal);
  return saw_none && launching.settings.fallback == "strict"
             ? static_cast<int>(ErrorCode::unavailable)
             : ending.status;
}
#endif

}  // namespace

int do_exec([[maybe_unused]] const Arguments& arguments) {
#ifdef __linux__
  return launch(arguments);
#else
  throw Error(ErrorCode::unavailable, "exec works only on Linux", {},
              {"for Python, use python -m whereon", strf("otherwise, {}", kInProcess)});
#endif
}

}  // namespace whereon::cli

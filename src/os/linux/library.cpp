#include "os/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <span>

#include "core/text.hpp"
#include "os/posix/posix.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace whereon::os {
namespace {

constexpr unsigned kRehearsalSeconds = 60;

std::atomic<bool> tries_in_a_child{false};

void try_in_a_child(const fs::path& path) {
  // An exit status of its own tells a finished load from a library that calls exit().
  constexpr int kSurvived = 86;
  const pid_t child = ::fork();
  if (child < 0) return;
  if (child == 0) {
    expect_to_crash();
    if (const int nowhere = ::open("/dev/null", O_WRONLY); nowhere >= 0) {
      ::dup2(nowhere, STDOUT_FILENO);
      ::dup2(nowhere, STDERR_FILENO);
    }
    ::alarm(kRehearsalSeconds);
    ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    ::_exit(kSurvived);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return;
  }
  if (WIFEXITED(status)) {
    if (WEXITSTATUS(status) != kSurvived) throw LibraryError("it exits the process when loaded");
  } else if (WTERMSIG(status) == SIGALRM) {
    throw LibraryError(strf("it did not load within {} seconds", kRehearsalSeconds));
  } else {
    throw LibraryError(strf("it crashes when loaded ({})", ::strsignal(WTERMSIG(status))));
  }
}

// As a list of paths.
std::string configured_folders(const fs::path& file, int depth) {
  constexpr std::string_view kInclude = "include ";
  const std::string text = read_system_file(file).value_or("");
  std::string list;
  for (const auto raw : split(text, '\n')) {
    const auto line = trim(raw.substr(0, raw.find('#')));
    if (!line.starts_with(kInclude)) {
      list += strf(":{}", line);
    } else if (depth < 4) {
      glob_t matches{};
      const fs::path pattern = file.parent_path() / trim(line.substr(kInclude.size()));
      if (::glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
        for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) {
          list += configured_folders(match, depth + 1);
        }
      }
      ::globfree(&matches);
    }
  }
  return list;
}

}  // namespace

void before_loading(const fs::path& library) {
  if (tries_in_a_child && list_folder("/proc/self/task").size() == 1) try_in_a_child(library);
}

fs::path Library::path() const {
  link_map* module = nullptr;
  return ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&module)) == 0 ? module->l_name : "";
}

void try_libraries_in_a_child() { tries_in_a_child = true; }

fs::path module_holding(const void* address) {
  Dl_info info{};
  link_map* module = nullptr;
  if (::dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) return {};
  std::error_code ignored;  // the program itself has no name in the loader's list
  return fs::canonical(*module->l_name != '\0' ? module->l_name : "/proc/self/exe", ignored);
}

std::vector<fs::path> system_library_folders() {
  return folders_in(strf("{}{}:/lib64:/usr/lib64:/lib:/usr/lib",
                         env(layout().library_path_variable).value_or(""),
                         configured_folders("/etc/ld.so.conf", 0)));
}

}  // namespace whereon::os

#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"

namespace whereon::os {

/// Says in a few words why a library cannot be used.
class LibraryError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a shared library's file says, read without running any of it.
struct LibraryHeader {
  /// The libraries it depends on, by file name.
  std::vector<std::string> needed;
  /// The folders that it wants searched for them.
  std::vector<fs::path> search_folders;
};

/// Throws `LibraryError` if the file is missing, truncated, not a library or for another machine.
LibraryHeader read_library_header(const fs::path& path);

/// A shared library. It is never unloaded: runtimes and drivers leave threads and handlers behind.
class Library {
 public:
  /// Checks the file first, because the system's loader crashes on a cut-off one.
  static Library open(const fs::path& path);
  /// The program, with the libraries whose functions all can see.
  static Library program();
  /// A library that the process has loaded already.
  static std::optional<Library> if_loaded(const std::string& file_name);
  /// That, or else the first usable one on the system's library path.
  static std::optional<Library> from_system(const std::string& file_name);

  /// The file that was loaded.
  fs::path path() const;

  /// Null if the library has no such function.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  explicit Library(void* handle) : handle_(handle) {}
  void* symbol(const char* name) const;

  void* handle_;
};

/// From now on `Library::open` first loads a library in a child process, so that one that crashes
/// or hangs is an error, for as long as the process has one thread. For the command: a library
/// may not fork its host. Only Linux needs it and allows it.
void try_libraries_in_a_child();

/// The library or program that holds `address`.
fs::path module_holding(const void* address);

/// The platform's file name of a library: "onnxruntime" is "libonnxruntime.so".
std::string library_file(std::string_view stem);
/// Whether it is that library, with or without a version in its name.
bool is_library_named(const fs::path& file, std::string_view stem);
std::vector<fs::path> libraries_named(const fs::path& folder, std::string_view stem);

/// Whether the system keeps the file for its own use, as Windows does an old ONNX Runtime.
bool belongs_to_system(const fs::path& library);

/// The system's library path, without the entries that depend on the working directory.
std::vector<fs::path> system_library_folders();
/// The same of any list of paths.
std::vector<fs::path> folders_in(std::string_view list);

}  // namespace whereon::os

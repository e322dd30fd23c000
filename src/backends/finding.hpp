#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "core/text.hpp"
#include "os/library.hpp"

// Finding and binding a backend's library.
namespace whereon::backends {

struct LibrarySearch {
  /// Of the backend.
  std::string name;
  /// Of the library, whose file may have a version in its name.
  std::string stem;
  /// How to get it.
  std::string hint{};
  /// The folder in its Python package that has the library.
  std::string package_folder{};
  /// A library or a folder that has been chosen, and what chose it.
  std::optional<fs::path> named{};
  std::string named_by = name + "_library";
  /// The error if none works.
  std::string message = strf("the {} backend has no usable library", name);
  std::vector<std::string> hints{hint, "or set its path with " + named_by};
  /// To the bundled one.
  bool prefers_conda = false;
};

/// Throws `os::LibraryError`.
using OpenLibrary =
    std::function<OpenedBackend(const fs::path& file, std::string_view provisioning)>;

/// The library that is named, and no other; else the first usable one in the Python environment,
/// among the bundled ones, in conda, or on the system's library path.
OpenedBackend find_backend(const LibrarySearch& wanted, const OpenLibrary& open);

template <class Made>
OpenedBackend open_as(const fs::path& file, std::string_view provisioning) {
  return {std::make_shared<Made>(fs::absolute(file), provisioning)};
}

/// A backend whose library is found so.
template <class Library>
class BackendOn : public Backend {
 public:
  BackendOn(const fs::path& file, std::string_view provisioning)
      : library_(file), file_(file), provisioning_(provisioning) {}

 protected:
  RuntimeReport report_of(const std::string& version, const Names& offers,
                          std::string build = {}) const {
    return {.provisioning = provisioning_,
            .library = file_,
            .build_info = std::move(build),
            .version = version,
            .version_string = version,
            .offers = {offers.begin(), offers.end()}};
  }

  Library library_;

 private:
  fs::path file_;
  std::string provisioning_;
};

/// Finds a library's functions. Throws `os::LibraryError`.
class Binder {
 public:
  /// A function, of whatever type it is assigned to.
  struct Found {
    void (*address)();

    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  Binder(const fs::path& file, const char* prefix, const char* expected)
      : library_(os::Library::open(file)), prefix_(prefix), expected_(expected) {}

  Found operator()(std::string_view name) const {
    const std::string symbol = strf("{}{}", prefix_, name);
    if (auto* address = library_.function<void()>(symbol.c_str())) return {address};
    throw os::LibraryError(strf("it is not {}: it has no {}", expected_, symbol));
  }

 private:
  os::Library library_;
  const char* prefix_;
  const char* expected_;
};

}  // namespace whereon::backends

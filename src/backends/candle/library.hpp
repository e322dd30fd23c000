#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "backends/finding.hpp"

// The C interface of rust/src/lib.rs, which documents it.
namespace whereon::backends::candle {

template <class T>
struct List {
  const T* data = nullptr;
  std::size_t size = 0;
};

inline List<char> list_of(std::string_view text) { return {text.data(), text.size()}; }

struct View {
  List<char> name{};
  std::int32_t dtype = 0;
  List<std::int64_t> shape{};
  List<char> bytes{};
};

struct Request {
  List<char> path;
  List<char> bytes;
  List<char> external_folder;
  List<char> device;
  std::size_t index;
  std::size_t threads;
};

struct Model;

struct Library {
  /// Throws `os::LibraryError`.
  explicit Library(const fs::path& file);
  /// Throws a `Refusal` for a call's error.
  void check(char* error) const;

  Binder bind;
  const char* (*version)() = bind("version");
  const char* (*devices)() = bind("devices");
  char* (*probe)(List<char> device, std::size_t index) = bind("probe");
  char* (*open)(const Request*, Model**) = bind("open");
  std::size_t (*describe)(const Model*, void (*count)(void*, List<char>),
                          void* context) = bind("describe");
  char* (*run)(const Model*, List<View> inputs, List<View> outputs, const std::atomic<bool>* stop,
               void (*receive)(void*, const View*), void* context) = bind("run");
  void (*close)(Model*) = bind("close");
  void (*free)(char*) = bind("free");
};

}  // namespace whereon::backends::candle

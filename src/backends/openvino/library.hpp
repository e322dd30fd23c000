#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/files.hpp"

// The part of OpenVINO's C API that whereon calls, declared here so that the build needs none of
// its headers. Each function returns 0, or else leaves its error to `last_error`.
namespace whereon::backends::openvino {

struct Core;
struct Model;
struct Compiled;
struct Port;
struct Request;
struct Value;

struct Sizes {
  std::int64_t rank;
  std::int64_t* sizes;
};

struct Node {
  int status;
  std::int64_t real_time;
  std::int64_t cpu_time;
  const char* name;
  /// Its kernel and the type that it computes in, as in "jit_avx2_f32".
  const char* kernel;
  const char* op;
};

struct Nodes {
  Node* nodes;
  std::size_t size;
};

/// This status leaves an earlier error's words in place.
inline constexpr int kBadArgument = -14;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Library {
  /// Throws `os::LibraryError`.
  explicit Library(const fs::path& file);

  /// Throws a `Refusal` if it fails. A call that fails may be repeated.
  template <class Function, class... Arguments>
  void call(Function* function, Arguments... arguments) const {
    check([&] { return function(arguments...); });
  }
  void check(const std::function<int()>& attempt) const;
  /// Use this for `core_free`.
  void free_core(Core* core) const;

  /// Calls a function whose last argument receives a new object.
  template <class T, class Function, class... Arguments>
  Owned<T> make(void (*release)(T*), Function* function, Arguments... arguments) const {
    T* made = nullptr;
    call(function, arguments..., &made);
    return {made, release};
  }
  /// The same for a text.
  template <class Function, class... Arguments>
  std::string text(Function* function, Arguments... arguments) const {
    char* made = nullptr;
    call(function, arguments..., &made);
    return std::unique_ptr<const char, void (*)(const char*)>(made, free_text).get();
  }

  fs::path path;
  /// As in "2026.5.1", and that with the number of its build.
  std::string version;
  std::string build;

  const char* (*last_error)();
  void (*free_text)(const char*);

  int (*core_create)(Core**);
  void (*core_free)(Core*);
  /// Takes one key and its value, as texts.
  int (*core_set)(const Core*, const char* device, ...);
  int (*core_get)(const Core*, const char* device, const char* key, char**);
  int (*read_file)(const Core*, const char* path, const char* weights, Model**);
  int (*read_bytes)(const Core*, const char* data, std::size_t size, const Value* weights, Model**);
  void (*model_free)(Model*);
  int (*compile)(const Core*, const Model*, const char* device, std::size_t more, Compiled**, ...);
  int (*import_bytes)(const Core*, const char* data, std::size_t size, const char* device,
                      Compiled**);

  int (*export_file)(const Compiled*, const char* path);
  int (*compiled_get)(const Compiled*, const char* key, char**);
  int (*input_named)(const Compiled*, const char* name, Port**);
  int (*output_count)(const Compiled*, std::size_t*);
  int (*output_at)(const Compiled*, std::size_t, Port**);
  int (*port_type)(const Port*, int*);
  void (*port_free)(Port*);
  void (*compiled_free)(Compiled*);

  int (*request_create)(const Compiled*, Request**);
  int (*set_input)(Request*, const Port*, const Value*);
  int (*infer)(Request*);
  int (*cancel)(Request*);
  int (*get_output)(const Request*, std::size_t, Value**);
  int (*list_nodes)(const Request*, Nodes*);
  void (*nodes_free)(Nodes*);
  void (*request_free)(Request*);

  int (*view)(int type, Sizes, void* data, Value**);
  int (*allocate)(int type, Sizes, Value**);
  int (*sizes_of)(const Value*, Sizes*);
  int (*sizes_free)(Sizes*);
  int (*data_of)(const Value*, void**);
  void (*value_free)(Value*);
};

}  // namespace whereon::backends::openvino

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "backends/finding.hpp"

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

  Binder bind;
  /// As in "2026.5.1", with and without the number of its build. It is checked before the other
  /// functions are looked for.
  std::string build;
  std::string version = build.substr(0, build.find('-'));

  const char* (*last_error)() = bind("get_last_err_msg");
  void (*free_text)(const char*) = bind("free");

  int (*core_create)(Core**) = bind("core_create");
  void (*core_free)(Core*) = bind("core_free");
  /// Takes one key and its value, as texts.
  int (*core_set)(const Core*, const char* device, ...) = bind("core_set_property");
  int (*core_get)(const Core*, const char* device, const char* key,
                  char**) = bind("core_get_property");
  int (*read_file)(const Core*, const char* path, const char* weights,
                   Model**) = bind("core_read_model");
  int (*read_bytes)(const Core*, const char* data, std::size_t size, const Value* weights,
                    Model**) = bind("core_read_model_from_memory_buffer");
  void (*model_free)(Model*) = bind("model_free");
  int (*compile)(const Core*, const Model*, const char* device, std::size_t more, Compiled**,
                 ...) = bind("core_compile_model");
  int (*import_bytes)(const Core*, const char* data, std::size_t size, const char* device,
                      Compiled**) = bind("core_import_model");

  int (*export_file)(const Compiled*, const char* path) = bind("compiled_model_export_model");
  int (*compiled_get)(const Compiled*, const char* key,
                      char**) = bind("compiled_model_get_property");
  int (*input_named)(const Compiled*, const char* name,
                     Port**) = bind("compiled_model_input_by_name");
  int (*output_count)(const Compiled*, std::size_t*) = bind("compiled_model_outputs_size");
  int (*output_at)(const Compiled*, std::size_t, Port**) = bind("compiled_model_output_by_index");
  int (*port_type)(const Port*, int*) = bind("port_get_element_type");
  void (*port_free)(Port*) = bind("output_const_port_free");
  void (*compiled_free)(Compiled*) = bind("compiled_model_free");

  int (*request_create)(const Compiled*, Request**) = bind("compiled_model_create_infer_request");
  int (*set_input)(Request*, const Port*,
                   const Value*) = bind("infer_request_set_tensor_by_const_port");
  int (*infer)(Request*) = bind("infer_request_infer");
  int (*cancel)(Request*) = bind("infer_request_cancel");
  int (*get_output)(const Request*, std::size_t,
                    Value**) = bind("infer_request_get_output_tensor_by_index");
  int (*list_nodes)(const Request*, Nodes*) = bind("infer_request_get_profiling_info");
  void (*nodes_free)(Nodes*) = bind("profiling_info_list_free");
  void (*request_free)(Request*) = bind("infer_request_free");

  int (*view)(int type, Sizes, void* data, Value**) = bind("tensor_create_from_host_ptr");
  int (*allocate)(int type, Sizes, Value**) = bind("tensor_create");
  int (*sizes_of)(const Value*, Sizes*) = bind("tensor_get_shape");
  int (*sizes_free)(Sizes*) = bind("shape_free");
  int (*data_of)(const Value*, void**) = bind("tensor_data");
  void (*value_free)(Value*) = bind("tensor_free");
};

}  // namespace whereon::backends::openvino

#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "backends/finding.hpp"

// The part of tract's C API that whereon calls. Its header comes only with a Rust toolchain, so
// the functions are declared here; each returns 0, or else leaves its error to `last_error`.
namespace whereon::backends::tract {

struct Onnx;
struct InferenceModel;
struct InferenceFact;
struct Model;
struct Runnable;
struct Value;

/// tract's functions release an object through its address, and some consume it that way.
template <class T>
class Handle {
 public:
  explicit Handle(int (*release)(T**)) : release_(release) {}
  Handle(Handle&& other) noexcept
      : object(std::exchange(other.object, nullptr)), release_(other.release_) {}
  ~Handle() {
    if (object != nullptr) release_(&object);
  }

  T* object = nullptr;

 private:
  int (*release_)(T**);
};

struct Library {
  /// Throws `os::LibraryError`.
  explicit Library(const fs::path& file);
  /// Throws a `Refusal` for a failed call.
  void check(int result) const;

  Binder bind;
  /// Checked before the other functions are looked for.
  std::string version;
  const char* (*last_error)() = bind("get_last_error");
  void (*free_cstring)(char*) = bind("free_cstring");

  int (*onnx_create)(Onnx**) = bind("onnx_create");
  int (*onnx_destroy)(Onnx**) = bind("onnx_destroy");
  int (*load)(const Onnx*, const char* path, const char* options,
              InferenceModel**) = bind("onnx_load_with_options");
  int (*load_buffer)(const Onnx*, const void* data, std::size_t size, const char* options,
                     InferenceModel**) = bind("onnx_load_buffer_with_options");

  int (*input_count)(const InferenceModel*, std::size_t*) = bind("inference_model_input_count");
  int (*input_name)(const InferenceModel*, std::size_t,
                    char**) = bind("inference_model_input_name");
  int (*fact_parse)(InferenceModel*, const char* text,
                    InferenceFact**) = bind("inference_fact_parse");
  int (*fact_empty)(InferenceFact**) = bind("inference_fact_empty");
  int (*set_output_fact)(InferenceModel*, std::size_t,
                         const InferenceFact*) = bind("inference_model_set_output_fact");
  int (*fact_destroy)(InferenceFact**) = bind("inference_fact_destroy");
  int (*set_input_fact)(InferenceModel*, std::size_t,
                        const InferenceFact*) = bind("inference_model_set_input_fact");
  int (*into_model)(InferenceModel**, Model**) = bind("inference_model_into_model");
  int (*inference_model_destroy)(InferenceModel**) = bind("inference_model_destroy");

  int (*into_runnable)(Model**, Runnable**) = bind("model_into_runnable");
  int (*model_destroy)(Model**) = bind("model_destroy");
  int (*output_count)(const Runnable*, std::size_t*) = bind("runnable_output_count");
  int (*run)(Runnable*, Value** inputs, Value** outputs) = bind("runnable_run");
  int (*runnable_release)(Runnable**) = bind("runnable_release");

  int (*from_bytes)(int type, std::size_t rank, const std::size_t* shape, const void* data,
                    Value**) = bind("tensor_from_bytes");
  int (*as_bytes)(Value*, int* type, std::size_t* rank, const std::size_t** shape,
                  const void** data) = bind("tensor_as_bytes");
  int (*convert_to)(const Value*, int type, Value**) = bind("tensor_convert_to");
  int (*value_destroy)(Value**) = bind("tensor_destroy");
};

}  // namespace whereon::backends::tract

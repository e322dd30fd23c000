#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "core/files.hpp"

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

  fs::path path;
  const char* (*version)();
  const char* (*last_error)();
  void (*free_cstring)(char*);

  int (*onnx_create)(Onnx**);
  int (*onnx_destroy)(Onnx**);
  int (*load)(const Onnx*, const char* path, const char* options, InferenceModel**);
  int (*load_buffer)(const Onnx*, const void* data, std::size_t size, const char* options,
                     InferenceModel**);

  int (*input_count)(const InferenceModel*, std::size_t*);
  int (*input_name)(const InferenceModel*, std::size_t, char**);
  int (*fact_parse)(InferenceModel*, const char* text, InferenceFact**);
  int (*fact_empty)(InferenceFact**);
  int (*set_output_fact)(InferenceModel*, std::size_t, const InferenceFact*);
  int (*fact_destroy)(InferenceFact**);
  int (*set_input_fact)(InferenceModel*, std::size_t, const InferenceFact*);
  int (*into_model)(InferenceModel**, Model**);
  int (*inference_model_destroy)(InferenceModel**);

  int (*into_runnable)(Model**, Runnable**);
  int (*model_destroy)(Model**);
  int (*output_count)(const Runnable*, std::size_t*);
  int (*run)(Runnable*, Value** inputs, Value** outputs);
  int (*runnable_release)(Runnable**);

  int (*from_bytes)(int type, std::size_t rank, const std::size_t* shape, const void* data,
                    Value**);
  int (*as_bytes)(Value*, int* type, std::size_t* rank, const std::size_t** shape,
                  const void** data);
  int (*convert_to)(const Value*, int type, Value**);
  int (*value_destroy)(Value**);
};

}  // namespace whereon::backends::tract

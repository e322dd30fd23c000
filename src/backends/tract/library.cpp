#include "backends/tract/library.hpp"

#include "backends/finding.hpp"

namespace whereon::backends::tract {

Library::Library(const fs::path& file) : path(file) {
  const Binder bind(file, "tract_", "tract 0.23.9 or a later 0.23");
  bind(version, "version");
  // Its C API changes with each minor version, under the same names.
  if (!std::string_view(version()).starts_with("0.23."))
    throw os::LibraryError(strf("it is tract {}, and whereon needs 0.23", version()));
  bind(last_error, "get_last_error");
  bind(free_cstring, "free_cstring");
  bind(onnx_create, "onnx_create");
  bind(onnx_destroy, "onnx_destroy");
  bind(load, "onnx_load_with_options");
  bind(load_buffer, "onnx_load_buffer_with_options");
  bind(input_count, "inference_model_input_count");
  bind(input_name, "inference_model_input_name");
  bind(fact_parse, "inference_fact_parse");
  bind(fact_empty, "inference_fact_empty");
  bind(set_output_fact, "inference_model_set_output_fact");
  bind(fact_destroy, "inference_fact_destroy");
  bind(set_input_fact, "inference_model_set_input_fact");
  bind(into_model, "inference_model_into_model");
  bind(inference_model_destroy, "inference_model_destroy");
  bind(into_runnable, "model_into_runnable");
  bind(model_destroy, "model_destroy");
  bind(output_count, "runnable_output_count");
  bind(run, "runnable_run");
  bind(runnable_release, "runnable_release");
  bind(from_bytes, "tensor_from_bytes");
  bind(as_bytes, "tensor_as_bytes");
  bind(convert_to, "tensor_convert_to");
  bind(value_destroy, "tensor_destroy");
}

void Library::check(int result) const {
  if (result == 0) return;
  const char* error = last_error();
  const std::string_view words = error != nullptr ? error : "tract gives no reason";
  throw Refusal(one_line(words.substr(0, words.find("Stack backtrace:"))));
}

}  // namespace whereon::backends::tract

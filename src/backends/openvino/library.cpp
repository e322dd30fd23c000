#include "backends/openvino/library.hpp"

#include <atomic>

#include "backends/finding.hpp"
#include "os/lifetime.hpp"

namespace whereon::backends::openvino {
namespace {

std::string build_of(const Binder& bind) {
  struct Version {
    const char* build;
    const char* description;
  } version{};
  int (*get)(Version*) = nullptr;
  void (*release)(Version*) = nullptr;
  bind(get, "get_openvino_version");
  bind(release, "version_free");
  if (get(&version) != 0) throw os::LibraryError("it does not tell its version");
  return std::unique_ptr<Version, void (*)(Version*)>(&version, release)->build;
}

// Each layer that an error passes through puts its place in OpenVINO's source in front.
std::string without_places(std::string_view words) {
  Names lines = split(words, '\n');
  std::erase_if(lines, [](std::string_view line) {
    return line.starts_with("Exception from ") && line.ends_with(':');
  });
  return one_line(join(lines, " "));
}

// OpenVINO has one last error for the whole process. Any call that fails replaces it, and freeing a
// core empties it.
class Call {
 public:
  Call() : number_(++begun), began_alone_(running++ == 0) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --running; }

  bool is_alone() const { return began_alone_ && begun == number_; }

 private:
  static inline std::atomic<std::uint64_t> begun{0};
  static inline std::atomic<int> running{0};
  std::uint64_t number_;
  bool began_alone_;
};

std::string words_for(const Library& library, int status) {
  if (status == kBadArgument) return "OpenVINO refuses an argument";
  const std::unique_ptr<const char, void (*)(const char*)> error(library.last_error(),
                                                                 library.free_text);
  return error ? without_places(error.get()) : strf("OpenVINO fails with {}", status);
}

}  // namespace

Library::Library(const fs::path& file) : path(file) {
  const Binder bind(file, "ov_", "OpenVINO's C library");
  build = build_of(bind);
  version = build.substr(0, build.find('-'));
  // Older ones number the element types otherwise.
  if (parse_integer(split(version, '.').front()) < 2026)
    throw os::LibraryError(strf("it is OpenVINO {}, and whereon needs 2026 or newer", version));
  bind(last_error, "get_last_err_msg");
  bind(free_text, "free");
  bind(core_create, "core_create");
  bind(core_free, "core_free");
  bind(core_set, "core_set_property");
  bind(core_get, "core_get_property");
  bind(read_file, "core_read_model");
  bind(read_bytes, "core_read_model_from_memory_buffer");
  bind(model_free, "model_free");
  bind(compile, "core_compile_model");
  bind(import_bytes, "core_import_model");
  bind(export_file, "compiled_model_export_model");
  bind(compiled_get, "compiled_model_get_property");
  bind(input_named, "compiled_model_input_by_name");
  bind(output_count, "compiled_model_outputs_size");
  bind(output_at, "compiled_model_output_by_index");
  bind(port_type, "port_get_element_type");
  bind(port_free, "output_const_port_free");
  bind(compiled_free, "compiled_model_free");
  bind(request_create, "compiled_model_create_infer_request");
  bind(set_input, "infer_request_set_tensor_by_const_port");
  bind(infer, "infer_request_infer");
  bind(cancel, "infer_request_cancel");
  bind(get_output, "infer_request_get_output_tensor_by_index");
  bind(list_nodes, "infer_request_get_profiling_info");
  bind(nodes_free, "profiling_info_list_free");
  bind(request_free, "infer_request_free");
  bind(view, "tensor_create_from_host_ptr");
  bind(allocate, "tensor_create");
  bind(sizes_of, "tensor_get_shape");
  bind(sizes_free, "shape_free");
  bind(data_of, "tensor_data");
  bind(value_free, "tensor_free");
}

void Library::check(const std::function<int()>& attempt) const {
  const Call call;
  int status = attempt();
  if (status == 0) return;
  std::string words = words_for(*this, status);
  if (call.is_alone()) throw Refusal(words);
  // Whoever else fails now waits here, and so can replace the words only once. To wait for all
  // other calls instead would hold this one up for as long as they run.
  const std::scoped_lock lock(os::mutex_of_this_process());
  constexpr int kRepeats = 8;
  for (int i = 0, agreed = 0; i < kRepeats && agreed < 2; ++i) {
    if (status = attempt(); status == 0) return;
    const std::string earlier = std::exchange(words, words_for(*this, status));
    agreed = words == earlier ? agreed + 1 : 0;
  }
  throw Refusal(words);
}

void Library::free_core(Core* core) const {
  const Call call;
  const std::scoped_lock lock(os::mutex_of_this_process());
  core_free(core);
}

}  // namespace whereon::backends::openvino

#include "backends/ort/runtime.hpp"

#include <atomic>

#include "backends/finding.hpp"
#include "core/caller.hpp"
#include "os/system.hpp"

namespace whereon::backends::ort {
namespace {

std::atomic<const OrtApiBase*> linked_by_the_program{nullptr};

OpenedBackend open_linked(const OrtApiBase& base, std::string_view provisioning,
                          const Libraries& libraries) {
  const LibrarySearch wanted{
      .name = "ort",
      .stem = "onnxruntime",
      .named = os::module_holding(&base),
      .named_by = "linked",
      .message = "the linked ONNX Runtime cannot be used",
      .hints = {"upgrade it, or choose another with " + spelled("ort_library")}};
  return find_backend(wanted, [&](const fs::path& /*file*/, std::string_view /*found*/) {
    return open_on(start_runtime(base, libraries.shared_threads), provisioning, libraries);
  });
}

}  // namespace

void set_linked_runtime(const OrtApiBase& runtime) { linked_by_the_program = &runtime; }

OpenedBackend find_runtime(const Libraries& libraries) {
  LibrarySearch wanted{.name = "ort",
                       .stem = "onnxruntime",
                       .package_folder = "onnxruntime/capi",
                       .named = libraries.runtime,
                       .message = "no usable ONNX Runtime was found",
                       .hints = {strf("{}, or choose a library with {} or ORT_DYLIB_PATH",
                                      by_caller("pip install onnxruntime in the active environment",
                                                "install ONNX Runtime"),
                                      spelled("ort_library"))},
                       .prefers_conda = true};
  if (const auto path = os::env("ORT_DYLIB_PATH").value_or(""); !wanted.named && !path.empty()) {
    wanted.named = to_path(path);
    wanted.named_by = "ORT_DYLIB_PATH";
  }
  if (wanted.named) {
    wanted.message = strf("the ONNX Runtime set by {} cannot be used", wanted.named_by);
    wanted.hints = {strf("point {} to the library of ONNX Runtime 1.{} or newer, or unset it",
                         wanted.named_by, kOldestApi)};
  } else if (const OrtApiBase* linked = linked_by_the_program) {
    return open_linked(*linked, "application", libraries);
  }
#ifdef WHEREON_LINKED_RUNTIME
  if (!wanted.named) return open_linked(*OrtGetApiBase(), "system", libraries);
#endif
  return find_backend(wanted, [&](const fs::path& file, std::string_view provisioning) {
    if (!wanted.named && os::belongs_to_system(file))
      throw os::LibraryError("it is Windows's internal copy, not meant for applications");
    return open_on(start_runtime(file, libraries.shared_threads), provisioning, libraries);
  });
}

}  // namespace whereon::backends::ort

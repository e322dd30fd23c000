#include "backends/ort/runtime.hpp"

#include <functional>

#include "backends/finding.hpp"
#include "os/environments.hpp"
#include "os/library.hpp"
#include "os/system.hpp"

namespace whereon::backends::ort {
namespace {

// Official builds carry their version in the file's name. The newest comes first, each file once.
std::vector<fs::path> runtimes_in(const fs::path& folder) {
  const auto version = [&](const fs::path& file) {
    std::error_code ignored;
    const std::string name = utf8(fs::weakly_canonical(file, ignored).filename());
    std::vector<std::int64_t> numbers;
    for (const auto piece : split(name, '.')) numbers.push_back(parse_integer(piece).value_or(0));
    return numbers;
  };
  auto files = os::libraries_named(folder, "onnxruntime");
  if (files.size() < 2) return files;
  std::ranges::stable_sort(files, std::greater(), version);
  files.erase(std::ranges::unique(files, {}, version).begin(), files.end());
  return files;
}

class Search {
 public:
  explicit Search(std::vector<RejectedLibrary>& rejected) : rejected_(rejected) {}

  Found named(const fs::path& path, std::string_view source) {
    const Runtime* runtime = is_folder(path) ? in_named_folder(path, source) : start(path, source);
    if (runtime != nullptr) return {runtime, "dynamic"};
    throw failure(strf("the ONNX Runtime set by {} cannot be used", source),
                  strf("point {} to the library of ONNX Runtime 1.{} or newer, or unset it", source,
                       kOldestApi));
  }

  Found linked(const OrtApiBase& base) {
    try {
      return {&start_runtime(base), "system"};
    } catch (const os::LibraryError& error) {
      rejected_.push_back({os::module_holding(&base), "linked", error.what()});
    }
    throw failure("the linked ONNX Runtime cannot be used",
                  "upgrade it, or choose another with --ort-library");
  }

  Found anywhere() {
    if (const Runtime* runtime = in_active_environment()) return {runtime, "dynamic"};
    if (const Runtime* runtime = bundled()) return {runtime, "bundled"};
    for (const auto& folder : os::system_library_folders()) {
      if (const auto files = runtimes_in(folder); !files.empty() && os::belongs_to_system(folder)) {
        rejected_.push_back({files.front(), "system library path",
                             "it is Windows's internal copy, not meant for applications"});
      } else if (const Runtime* runtime = in_folder(folder, "system library path")) {
        return {runtime, "dynamic"};
      }
    }
    throw failure("no usable ONNX Runtime was found",
                  "pip install onnxruntime in the active environment, or choose a library with "
                  "--ort-library or ORT_DYLIB_PATH");
  }

 private:
  const Runtime* start(const fs::path& library, std::string_view source) {
    try {
      return &start_runtime(library);
    } catch (const os::LibraryError& error) {
      rejected_.push_back({library, std::string(source), error.what()});
      return nullptr;
    }
  }

  const Runtime* in_folder(const fs::path& folder, std::string_view source) {
    for (const auto& library : runtimes_in(folder)) {
      if (const Runtime* runtime = start(library, source)) return runtime;
    }
    return nullptr;
  }

  const Runtime* in_named_folder(const fs::path& folder, std::string_view source) {
    const Runtime* runtime = in_folder(folder, source);
    if (runtime == nullptr && rejected_.empty()) {
      rejected_.push_back({folder, std::string(source),
                           strf("it is a folder without {}", os::library_file("onnxruntime"))});
    }
    return runtime;
  }

  const Runtime* in_active_environment() {
    for (const auto& packages : os::python_package_folders()) {
      const Runtime* runtime = in_folder(packages / "onnxruntime" / "capi", "Python environment");
      if (runtime != nullptr) return runtime;
    }
    const auto conda = os::conda_library_folder();
    return conda ? in_folder(*conda, "conda environment") : nullptr;
  }

  const Runtime* bundled() {
    for (const auto& folder : bundled_folders()) {
      if (const Runtime* runtime = in_folder(folder, "bundled")) return runtime;
    }
    return nullptr;
  }

  Error failure(const std::string& message, const std::string& hint) const {
    std::vector<std::string> causes;
    causes.reserve(rejected_.size());
    for (const auto& candidate : rejected_) {
      causes.push_back(strf("{}: {}", utf8(candidate.library), candidate.reason));
    }
    return {ErrorCode::unavailable, message, causes, {hint}};
  }

  std::vector<RejectedLibrary>& rejected_;
};

}  // namespace

Found find_runtime(const Libraries& libraries, std::vector<RejectedLibrary>& rejected) {
  Search search(rejected);
  if (libraries.applications != nullptr) return search.linked(*libraries.applications);
  if (libraries.runtime) return search.named(*libraries.runtime, "ort_library");
  if (const std::string path = os::env("ORT_DYLIB_PATH").value_or(""); !path.empty()) {
    return search.named(to_path(path), "ORT_DYLIB_PATH");
  }
#ifdef WHEREON_LINKED_RUNTIME
  return search.linked(*OrtGetApiBase());
#else
  return search.anywhere();
#endif
}

}  // namespace whereon::backends::ort

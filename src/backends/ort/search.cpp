#include "backends/ort/runtime.hpp"

#include <atomic>
#include <functional>

#include "backends/finding.hpp"
#include "core/caller.hpp"
#include "os/environments.hpp"
#include "os/library.hpp"
#include "os/system.hpp"

namespace whereon::backends::ort {
namespace {

std::atomic<const OrtApiBase*> linked_by_the_program{nullptr};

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

struct Place {
  fs::path path;  // a library, or a folder that may hold some
  std::string source;
};

std::vector<Place> nearby_places() {
  std::vector<Place> places;
  for (const auto& packages : os::python_package_folders())
    places.push_back({packages / "onnxruntime" / "capi", "Python environment"});
  if (const auto conda = os::conda_library_folder())
    places.push_back({*conda, "conda environment"});
  for (const auto& folder : bundled_folders()) places.push_back({folder, "bundled"});
  return places;
}

std::vector<Place> system_places() {
  std::vector<Place> places;
  for (const auto& folder : os::system_library_folders())
    places.push_back({folder, "system library path"});
  return places;
}

const Runtime* first_that_starts(const std::vector<fs::path>& libraries, const std::string& source,
                                 const Libraries& wanted, std::vector<RejectedLibrary>& rejected) {
  for (const auto& library : libraries) {
    try {
      return &start_runtime(library, wanted.shared_threads);
    } catch (const os::LibraryError& error) {
      rejected.push_back({library, source, error.what()});
    }
  }
  return nullptr;
}

Error no_runtime(const std::string& message, const std::vector<RejectedLibrary>& rejected,
                 const std::string& hint) {
  std::vector<std::string> causes;
  causes.reserve(rejected.size());
  for (const auto& each : rejected)
    causes.push_back(strf("{}: {}", utf8(each.library), each.reason));
  return {ErrorCode::unavailable, message, causes, {hint}};
}

Found named_runtime(const Place& place, const Libraries& wanted,
                    std::vector<RejectedLibrary>& rejected) {
  const auto& [path, source] = place;
  const auto libraries = is_folder(path) ? runtimes_in(path) : std::vector{path};
  if (const Runtime* runtime = first_that_starts(libraries, source, wanted, rejected))
    return {runtime, "dynamic"};
  if (libraries.empty()) {
    rejected.push_back(
        {path, source, strf("it is a folder without {}", os::library_file("onnxruntime"))});
  }
  throw no_runtime(strf("the ONNX Runtime set by {} cannot be used", source), rejected,
                   strf("point {} to the library of ONNX Runtime 1.{} or newer, or unset it",
                        source, kOldestApi));
}

Found linked_runtime(const OrtApiBase& base, const Libraries& wanted,
                     std::vector<RejectedLibrary>& rejected) {
  try {
    return {&start_runtime(base, wanted.shared_threads), "system"};
  } catch (const os::LibraryError& error) {
    rejected.push_back({os::module_holding(&base), "linked", error.what()});
  }
  throw no_runtime("the linked ONNX Runtime cannot be used", rejected,
                   "upgrade it, or choose another with " + spelled("ort_library"));
}

}  // namespace

void set_linked_runtime(const OrtApiBase& runtime) { linked_by_the_program = &runtime; }

Found find_runtime(const Libraries& libraries, std::vector<RejectedLibrary>& rejected) {
  if (libraries.runtime)
    return named_runtime({*libraries.runtime, "ort_library"}, libraries, rejected);
  if (const std::string path = os::env("ORT_DYLIB_PATH").value_or(""); !path.empty())
    return named_runtime({to_path(path), "ORT_DYLIB_PATH"}, libraries, rejected);
  if (const OrtApiBase* linked = linked_by_the_program)
    return {linked_runtime(*linked, libraries, rejected).runtime, "application"};
#ifdef WHEREON_LINKED_RUNTIME
  return linked_runtime(*OrtGetApiBase(), libraries, rejected);
#endif
  for (const auto places : {nearby_places, system_places}) {  // listing the latter reads files
    for (const auto& [folder, source] : places()) {
      const auto files = runtimes_in(folder);
      if (!files.empty() && os::belongs_to_system(folder)) {
        rejected.push_back(
            {files.front(), source, "it is Windows's internal copy, not meant for applications"});
      } else if (const Runtime* runtime = first_that_starts(files, source, libraries, rejected)) {
        return {runtime, source == "bundled" ? "bundled" : "dynamic"};
      }
    }
  }
  throw no_runtime(
      "no usable ONNX Runtime was found", rejected,
      strf("{}, or choose a library with {} or ORT_DYLIB_PATH",
           by_caller("pip install onnxruntime in the active environment", "install ONNX Runtime"),
           spelled("ort_library")));
}

}  // namespace whereon::backends::ort

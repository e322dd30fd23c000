#include "backends/ort/wheels.hpp"

#include "core/text.hpp"
#include "os/environments.hpp"
#include "os/library.hpp"

namespace whereon::backends::ort {

std::vector<fs::path> package_folders_for(const fs::path& runtime) {
  auto folders = os::python_package_folders();
  const fs::path capi = runtime.parent_path();
  if (capi.filename() == "capi" && capi.parent_path().filename() == "onnxruntime") {
    const fs::path own = capi.parent_path().parent_path();
    std::erase(folders, own);
    folders.insert(folders.begin(), own);
  }
  return folders;
}

std::vector<std::string> runtime_wheels(const fs::path& packages) {
  std::vector<std::string> wheels;
  for (const auto& entry : list_folder(packages, "onnxruntime")) {
    // The list of its files tells a runtime from a plugin or an add-on of a similar name.
    if (entry.extension() != ".dist-info" ||
        !mentions(read_system_file(entry / "RECORD").value_or(""), "onnxruntime/capi/")) {
      continue;
    }
    const std::string name = utf8(entry.filename());
    wheels.push_back(replace_all(name.substr(0, name.find('-')), "_", "-"));
  }
  return wheels;
}

std::vector<WheelProblem> wheel_problems(const fs::path& runtime) {
  std::vector<WheelProblem> problems;
  for (const auto& packages : package_folders_for(runtime)) {
    const auto wheels = runtime_wheels(packages);
    if (wheels.empty()) continue;
    // The plain one sorts first, and is the one that another package pulled in.
    const std::string command =
        strf("pip uninstall -y {} && pip install {}", join(wheels, " "), wheels.back());
    if (wheels.size() > 1) {
      problems.push_back(
          {"conflicting_wheels",
           strf("{} overwrite each other's files in {}", join(wheels, " and "), utf8(packages)),
           command});
    } else if (os::libraries_named(packages / "onnxruntime" / "capi", "onnxruntime").empty()) {
      problems.push_back({"broken_wheel",
                          strf("{} is partly removed from {}: its library is gone", wheels.front(),
                               utf8(packages)),
                          command});
    }
  }
  return problems;
}

}  // namespace whereon::backends::ort

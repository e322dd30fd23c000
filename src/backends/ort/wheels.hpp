#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"

// ONNX Runtime's Python packages, which all install into one folder.
namespace whereon::backends::ort {

/// The site-packages that holds `runtime`, if one does, then those of the active environment.
std::vector<fs::path> package_folders_for(const fs::path& runtime);

/// The packages installed in one site-packages that each bring a runtime, as pip names them.
std::vector<std::string> runtime_wheels(const fs::path& packages);

struct WheelProblem {
  std::string code;
  std::string cause;
  std::string command;
};

/// Wheels over each other, and wheels half removed.
std::vector<WheelProblem> wheel_problems(const fs::path& runtime);

}  // namespace whereon::backends::ort

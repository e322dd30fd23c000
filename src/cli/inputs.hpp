#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <whereon/model.hpp>
#include <whereon/workload.hpp>

#include "model/model_file.hpp"
#include "tensor_files/tensor_files.hpp"

namespace whereon::cli {

using tensor_files::Expected;

/// Where a run's inputs come from, as the command's flags say it.
struct InputSources {
  /// "NAME=FILE" or "FILE".
  std::vector<std::string> files{};
  /// Make up the inputs that no file gives.
  bool random = false;
  std::uint64_t seed = 0;
  /// "NAME=N" for a free dimension, or "NAME=N,M" for several cases.
  std::vector<std::string> dims{};
  /// "INPUT=1x3x224x224".
  std::vector<std::string> shapes{};
};

/// For one run.
Tensors gather_inputs(const model::ModelFile& file, const InputSources& sources);

/// For several cases: what is given again starts the next.
Workload gather_workload(const std::filesystem::path& model, const InputSources& sources);

/// The cases that files hold. A folder stands for its files, in the order of their names.
Workload read_cases(const std::vector<std::string>& files, const Expected& values);

/// Every path that a "NAME=FILE", a "FILE" or a "FOLDER" may stand for.
std::vector<std::filesystem::path> paths_in(const std::string& text);

}  // namespace whereon::cli

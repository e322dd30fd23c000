#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <whereon/model.hpp>
#include <whereon/tensor.hpp>

namespace whereon::tools {

/// Where a run's inputs come from, as the command's flags say it.
struct InputSources {
  /// "NAME=FILE" or "FILE".
  std::vector<std::string> files{};
  /// Make up the inputs that no file gives.
  bool random = false;
  std::uint64_t seed = 0;
  /// "NAME=N", for a free dimension.
  std::vector<std::string> dims{};
  /// "INPUT=1x3x224x224".
  std::vector<std::string> shapes{};
};

Tensors gather_inputs(const ModelInfo& model, const InputSources& sources);

/// Adds each required input that `inputs` lacks: floats in [0, 1), and integers that are 0 or 1,
/// which are valid as indices and as masks. The same seed gives the same values everywhere.
void add_random_inputs(const ModelInfo& model, const InputSources& sources, Tensors& inputs);

}  // namespace whereon::tools

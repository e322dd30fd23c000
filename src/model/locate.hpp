#pragma once

#include <optional>

#include <whereon/settings.hpp>

#include "core/files.hpp"
#include "model/model_file.hpp"

namespace whereon::model {

/// The files that a user's path stands for.
struct Location {
  fs::path model;
  /// The half-precision weights of a folder in the Hugging Face layout.
  std::optional<fs::path> fp16;
};

/// Throws a `model` error where there is no model, or several and no way to choose.
Location locate(const fs::path& file_or_folder);

/// The model that a path stands for, with the weights that a session with these settings loads.
ModelFile file_under(const Settings& layered, const fs::path& file_or_folder);
ModelFile file_under(const Settings& layered, ModelBytes model);
/// What its own file says of it, wherever its weights are.
ModelInfo header_of(const fs::path& file_or_folder);

/// "model_fp16.onnx" for "model.onnx".
fs::path fp16_sibling(const fs::path& model);

}  // namespace whereon::model

#pragma once

#include <optional>
#include <string>
#include <vector>

#include <whereon/model.hpp>
#include <whereon/tensor.hpp>

#include "core/files.hpp"
#include "core/text.hpp"

// Tensors in .npy, .npz, .json and ONNX .pb files.
namespace whereon::tensor_files {

/// What a file's tensors are for: a model's inputs, or its outputs.
struct Expected {
  const std::vector<ValueInfo>& values;
  std::string_view role = "input";

  /// The `input` error for a name that is not among them.
  Error unknown(const std::string& name) const {
    return not_in_model(role, name, names_of(values));
  }
};

/// The tensors of a file; a lone one without a name has the empty name. With `name`, the file must
/// hold one tensor, or one of that name. `expected` gives JSON its types. Throws `input` errors.
std::vector<NamedTensor> read(const fs::path& file, const Expected& expected,
                              const std::optional<std::string>& name = std::nullopt);

/// Throws before any work is done if `outputs` could not be written to `file`.
void check_writable(const fs::path& file, const std::vector<ValueInfo>& outputs);

/// Writes the file whole or not at all, in the format of its extension. Throws `output` errors.
void write(const fs::path& file, const Tensors& tensors);

}  // namespace whereon::tensor_files

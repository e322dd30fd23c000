#pragma once

#include <whereon/tensor.hpp>

#include "model/model_file.hpp"

// A recording on disk: a folder for each model, with a copy of it and a file for each case.
// docs/reference.md describes the layout.
namespace whereon::recording {

inline constexpr const char* kCaseExtension = ".case";

/// As an ONNX SequenceProto of named tensors.
void write_case(const fs::path& file, const Tensors& inputs);
/// Sorted by name.
std::vector<fs::path> case_files(const fs::path& folder);

/// Makes the model's folder in `recording` unless it is there and whole, and returns it. Throws.
fs::path add_model(const fs::path& recording, const model::ModelFile& model);

struct RecordedCase {
  fs::path file;
  Tensors inputs;
};

struct Recorded {
  fs::path folder;
  std::string digest;
  /// The recording's copy.
  fs::path copy;
  /// Where the application had it; empty for a model given as bytes.
  std::optional<fs::path> original;

  /// The original while it is unchanged, since other files may lie beside it. Else the copy. These
  /// throw an `input` error, this one if neither has the bytes that were recorded.
  fs::path model() const;
  std::vector<RecordedCase> cases() const;
};

/// Of a recording, or of one model's folder in it. None for any other path.
std::vector<Recorded> models_in(const fs::path& recording);

/// Those of this very model, or else of the only one with the same inputs. Throws an `input` error.
std::vector<RecordedCase> cases_for(const fs::path& recording, const fs::path& model);

}  // namespace whereon::recording

#pragma once

#include <whereon/tuned.hpp>

#include "core/json.hpp"
#include "model/model_file.hpp"

// A record's file. It reads the earlier formats too: a profile, and a form beside `model.onnx`.
namespace whereon::tuned {

/// A record, and the file that its `model` stands for.
struct Record : Tuned {
  std::optional<model::ModelFile> weights{};
  /// Of that file, when it was measured.
  std::string digest{};
};

/// These throw a `config` error. The first leaves the form's own file unopened.
Record parse(std::string_view text, const fs::path& file);
Record read(const fs::path& file);

/// `folder` is the name of the one beside the record that has its weights.
Json json_of(const Record& record, const std::string& folder);

inline constexpr const char* kModelFile = "model.onnx";

}  // namespace whereon::tuned

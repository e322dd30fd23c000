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
  /// As it is stored. It becomes the `second_choice` of a session.
  std::shared_ptr<Record> second{};
};

/// These throw a `config` error. The first leaves the form's own file unopened.
Record parse(std::string_view text, const fs::path& file);
Record read(const fs::path& file);

/// The record, and any second choice.
template <class R>
std::vector<R*> choices_in(R& record) {
  if (record.second) return {&record, record.second.get()};
  return {&record};
}

/// `folders` has, for the digest of each choice's weights, the name of their folder beside the
/// record.
Json json_of(const Record& record, const Entries& folders);

inline constexpr const char* kModelFile = "model.onnx";

}  // namespace whereon::tuned

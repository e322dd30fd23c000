#pragma once

#include <whereon/verify.hpp>

#include "accuracy/rows.hpp"
#include "core/files.hpp"

namespace whereon {

/// The file that `verify --save` writes and `expect_outputs` reads. It starts with the line
/// "whereon outputs 2 CHECKSUM". The rest is protobuf: field 1 is JSON with all but the tensors,
/// and the fields 2 and 3 are each case's inputs and outputs.
struct SavedOutputs {
  /// Of the session that computed them; empty if it had none.
  std::string fingerprint{};
  Tolerance tolerance{};
  /// Bounds that judge in place of the tolerance.
  std::vector<std::string> accept{};
  std::vector<Tensors> inputs{};
  std::vector<Tensors> outputs{};
  std::optional<TokenMask> mask{};

  /// Throws a `config` error.
  static SavedOutputs read(const fs::path& file);
  /// Throws an `output` error.
  void write(const fs::path& file) const;
};

}  // namespace whereon

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <whereon/model.hpp>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "model/external.hpp"
#include "os/file.hpp"

namespace whereon::model {

inline constexpr std::size_t kLargestProtobuf = INT32_MAX;
/// A process may have as few as 256 files open.
inline constexpr std::size_t kMostFilesHeld = 16;

/// These throw `std::system_error`. `copy` gets the same bytes.
void hash_file(const fs::path& path, Hasher& hasher);
void hash_file(const os::File& file, Hasher& hasher, const Write& copy = {});

/// The floating type that holds most of the weights' bytes; `undefined` if there is none.
DType precision_of(const ModelInfo& model);

/// The domains of operators that the model declares, and that neither ONNX nor ONNX Runtime
/// defines.
std::vector<std::string> foreign_domains(const ModelInfo& model);

/// The files were replaced after their header was read.
class ModelChanged : public Error {
 public:
  explicit ModelChanged(const std::string& label);
};

/// One set of weights: a file or bytes, with its external data. It remembers which version of
/// each file it saw, so that the header, the digest and a runtime's load are of the same bytes.
class ModelFile {
 public:
  /// These throw a `model` error that says what is wrong with the file.
  /// `weights_folder` holds the external data, if the model's own folder does not.
  explicit ModelFile(const fs::path& path, const std::optional<fs::path>& weights_folder = {});
  explicit ModelFile(const ModelBytes& model);
  /// Does not look for the external data.
  static ModelInfo without_weights(const fs::path& path);

  const ModelInfo& info() const { return info_; }
  /// The path, or "the model in memory".
  const std::string& label() const { return label_; }
  /// For a model without a path.
  std::span<const std::byte> bytes() const { return bytes_; }
  const std::optional<fs::path>& external_folder() const { return external_folder_; }

  /// Its own file or bytes, and an external weight's values. These throw `std::system_error`.
  Source source() const;
  std::string read_external(const Weight& weight) const;
  std::vector<fs::path> external_files() const;
  /// Of the external file that is hardest to reach.
  Reach reach() const { return reach_; }
  /// For a runtime that would not reach them: the model in memory, with the true names of its
  /// weights' files, or with the weights themselves.
  ModelFile with_true_locations() const;
  ModelFile with_weights_inside() const;
  bool is_rewritten() const { return is_rewritten_; }

  /// Writes the model to `path`, and its external data beside it. Throws an `output` error, or
  /// `ModelChanged` if the files no longer hold the bytes that this model has the digest of.
  void copy_to(const fs::path& path) const;

  /// Stops borrowing the caller's bytes, by copying them.
  void own_bytes();

  /// Keeps the files open, unless there are very many, so that `as_opened` outlives their names.
  void hold_files();
  /// Lets go of the bytes and the open files. It cannot be loaded afterwards.
  void release();
  /// This model if its files are unchanged, or else what they held, in memory. Throws
  /// `ModelChanged` if that is gone.
  ModelFile as_opened() const;

  /// The model's file, if it has one, and its external data.
  std::vector<fs::path> files() const;
  /// Reads every byte, external data too, unless the digest is known. One thread at a time.
  std::string digest() const;
  void know_digest(std::string digest) const { digest_ = std::move(digest); }
  /// Whether the files are still those whose header was read.
  bool is_unchanged() const;

 private:
  struct Part {
    /// The name that a runtime will open, so that a link that is turned counts as a change.
    fs::path path;
    /// Where that led.
    fs::path target;
    os::FileStamp stamp;
    std::shared_ptr<const os::File> held{};

    auto open() const { return held ? held : std::make_shared<const os::File>(target); }
  };

  void read(Source& source);
  void add_external_data(const std::map<std::string, std::uint64_t>& least_sizes);
  ModelFile rewritten(const MoveWeight& move, const std::optional<fs::path>& folder) const;

  ModelInfo info_;
  std::string label_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const std::string> owned_bytes_;
  std::optional<fs::path> external_folder_;
  /// Its own file, and then the external ones by the model's names for them.
  std::map<std::optional<std::string>, Part> parts_;
  Reach reach_ = Reach::plain;
  bool is_rewritten_ = false;
  mutable std::string digest_;
};

}  // namespace whereon::model

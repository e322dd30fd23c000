#pragma once

#include <atomic>
#include <memory>

#include "recording/recording.hpp"

namespace whereon::recording {

/// Keeps an even sample of a model's runs. Every run draws a random ticket, and the folder holds
/// those with the lowest. So any number of threads and processes can share it without a lock, and
/// it is complete at every moment. Nothing here throws: a failure is logged as a warning.
class Recorder {
 public:
  /// Null if the recording cannot be written.
  static std::unique_ptr<Recorder> start(const fs::path& recording, const model::ModelFile& model);
  explicit Recorder(fs::path folder);

  /// Empty for a run that is not wanted, which is soon nearly every one.
  std::optional<std::uint64_t> draw() const;
  /// `inputs` is null for a run that does not show them.
  void keep(std::uint64_t ticket, const Tensors* inputs);

 private:
  void trim();

  const fs::path folder_;
  /// No ticket from this one up can stay.
  std::atomic<std::uint64_t> limit_{UINT64_MAX};
};

}  // namespace whereon::recording

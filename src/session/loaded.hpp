#pragma once

#include <memory>
#include <string>

#include "session/progress.hpp"

namespace whereon::session {

/// The files were replaced after their header was read.
class ModelChanged : public Error {
 public:
  explicit ModelChanged(const std::string& label);
};

/// One of a model's files, loaded on a group of accelerators.
class Loaded {
 public:
  /// `declared` is what the caller sees. Throws `backends::Refusal` or `ModelChanged`.
  Loaded(const Context& context, Group group, const model::ModelFile& file,
         const ModelInfo& declared);

  /// As `Engine::run`, in the caller's types even where the file takes half precision.
  void run(const Tensors& inputs, Tensors& outputs, backends::OnDevice on_device) const {
    converts_ ? run_converting(inputs, outputs, on_device)
              : engine_->run(inputs, outputs, on_device);
  }

  const Group& group() const { return group_; }
  const model::ModelFile& file() const { return *file_; }
  const std::string& digest() const { return digest_; }
  const backends::Engine& engine() const { return *engine_; }

 private:
  void run_converting(const Tensors& inputs, Tensors& outputs, backends::OnDevice on_device) const;

  Group group_;
  const model::ModelFile* file_;
  const ModelInfo* declared_;
  bool converts_;
  std::string digest_;
  std::unique_ptr<backends::Engine> engine_;
};

}  // namespace whereon::session

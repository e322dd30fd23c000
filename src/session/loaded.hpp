#pragma once

#include <memory>
#include <string>

#include "session/engines.hpp"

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
  Loaded(const Context& context, Group group, const std::vector<Device>& devices,
         const model::ModelFile& file, const ModelInfo& declared);
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  /// Stores what the providers compiled while they ran.
  ~Loaded();

  /// As `Engine::run`, in the caller's types even where the file takes half precision.
  void run(const Tensors& inputs, Tensors& outputs, const backends::Wishes& wishes) const {
    converts_ ? run_converting(inputs, outputs, wishes) : engine_->run(inputs, outputs, wishes);
  }

  /// With the options that were sent.
  const Group& group() const { return group_; }
  const model::ModelFile& file() const { return *file_; }
  const std::string& digest() const { return digest_; }
  const backends::Engine& engine() const { return *engine_; }
  CacheReport cache_report() const;
  const std::vector<Diagnostic>& cache_diagnostics() const { return cache_.diagnostics; }

 private:
  void load(const Context& context, const std::vector<Device>& devices);
  void load_as_it_is(const Context& context, const Group& group);
  void load_with_engines(const Context& context);
  void run_converting(const Tensors& inputs, Tensors& outputs,
                      const backends::Wishes& wishes) const;

  Group group_;
  const model::ModelFile* file_;
  const ModelInfo* declared_;
  bool converts_;
  std::string digest_;
  CacheUse cache_;
  std::unique_ptr<Engines> engines_;
  std::unique_ptr<backends::Engine> engine_;
};

}  // namespace whereon::session

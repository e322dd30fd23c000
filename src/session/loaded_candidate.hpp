#pragma once

#include <memory>
#include <string>

#include "session/engine_cache.hpp"

namespace whereon::session {

/// One of a plan's candidates, loaded.
class LoadedCandidate {
 public:
  /// `group` holds those of its accelerators that work. Null for an optimised copy that the cache
  /// does not have. Throws `backends::Refusal` or `ModelChanged`.
  static std::unique_ptr<LoadedCandidate> load(const Route& route, const variants::Variants& model,
                                               const Plan::Candidate& candidate, Group group,
                                               cache::Use& use);
  LoadedCandidate(const LoadedCandidate&) = delete;
  LoadedCandidate& operator=(const LoadedCandidate&) = delete;
  /// Stores what the providers compiled while they ran.
  ~LoadedCandidate();

  /// As `LoadedModel::run`, in the caller's types even where the file takes half precision.
  void run(const Tensors& inputs, Tensors& outputs, const backends::RunControl& control) const {
    converts_ ? run_converting(inputs, outputs, control) : model_->run(inputs, outputs, control);
  }

  /// For a session that outlives this object, and whose providers may go on compiling.
  void store_engines_at_exit();

  const Plan::Candidate& candidate() const { return candidate_; }
  /// With the options that were sent.
  const Group& group() const { return group_; }
  const model::ModelFile& file() const { return file_; }
  const ModelInfo& declared() const { return declared_; }
  const std::string& digest() const { return digest_; }
  const backends::Influences& influences() const { return influences_; }
  const backends::LoadedModel& model() const { return *model_; }
  CacheReport cache_report() const;
  const std::vector<Diagnostic>& cache_diagnostics() const { return cache_->diagnostics; }

 private:
  LoadedCandidate(const variants::Variants& model, const Plan::Candidate& candidate, Group group);
  void load_variant(const Route& route, cache::Use& use);
  void load_file(const Route& route, const Group& group);
  void load_with_engines(const Route& route, cache::Use& use);
  void run_converting(const Tensors& inputs, Tensors& outputs,
                      const backends::RunControl& control) const;

  Plan::Candidate candidate_;
  Group group_;
  const model::ModelFile& file_;
  const ModelInfo& declared_;
  bool converts_;
  std::string digest_;
  backends::Influences influences_;
  /// Set once the load is done.
  std::optional<cache::Use> cache_;
  std::unique_ptr<EngineCache> engines_;
  std::unique_ptr<backends::LoadedModel> model_;
};

}  // namespace whereon::session

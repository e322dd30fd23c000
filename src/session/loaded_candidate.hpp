#pragma once

#include <memory>
#include <string>

#include "model/mapped_weights.hpp"
#include "session/batching.hpp"
#include "session/engine_cache.hpp"
#include "session/half_precision.hpp"

namespace whereon::session {

/// One of a plan's candidates, loaded.
class LoadedCandidate {
 public:
  /// `group` holds those of its accelerators that work. Throws `backends::Refusal` or
  /// `ModelChanged`.
  static std::unique_ptr<LoadedCandidate> load(const Route& route, const variants::Variants& model,
                                               const Plan::Candidate& candidate, Group group);
  LoadedCandidate(const LoadedCandidate&) = delete;
  LoadedCandidate& operator=(const LoadedCandidate&) = delete;
  /// Stores what the providers compiled while they ran.
  ~LoadedCandidate();

  /// As `LoadedModel::run`, in the caller's types even where the file takes half precision.
  void run(const Tensors& inputs, Tensors& outputs, const backends::RunControl& control) const {
    converts_ ? run_converting(*model_, declared_, file_.info(), inputs, outputs, control)
              : model_->run(inputs, outputs, control);
  }
  /// Throws `ModelChanged` if weights that the runtime has mapped were written to.
  void check_weights() const {
    if (weights_) weights_->check();
  }
  /// The file takes or returns float16 where the caller has float32.
  bool converts() const { return converts_; }
  /// It is the fp16 file, which whereon chose and the user did not.
  bool may_overflow() const { return may_overflow_; }

  const Plan::Candidate& candidate() const { return candidate_; }
  /// With the options that were sent.
  const Group& group() const { return group_; }
  const model::ModelFile& file() const { return file_; }
  const ModelInfo& declared() const { return declared_; }
  const std::string& digest() const { return digest_; }
  const backends::Influences& influences() const { return influences_; }
  const backends::LoadedModel& model() const { return *model_; }
  const Batching& batching() const { return batching_.value(); }
  CacheReport cache_report() const;
  const std::vector<Diagnostic>& cache_diagnostics() const { return cache_->diagnostics; }

 private:
  LoadedCandidate(const variants::Variants& model, const Plan::Candidate& candidate, Group group);
  void load_model(const Route& route, cache::Use& use);
  void load_file(const Route& route, const Group& group);
  void load_with_engines(const Route& route, cache::Use& use);

  Plan::Candidate candidate_;
  Group group_;
  const model::ModelFile& file_;
  const ModelInfo& declared_;
  bool converts_;
  bool may_overflow_ = false;
  std::unique_ptr<model::MappedWeights> weights_;
  std::string digest_;
  backends::Influences influences_;
  /// Set once the load is done.
  std::optional<cache::Use> cache_;
  std::unique_ptr<EngineCache> engines_;
  std::unique_ptr<backends::LoadedModel> model_;
  std::optional<Batching> batching_;
};

}  // namespace whereon::session

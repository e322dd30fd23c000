#pragma once

#include <atomic>
#include <functional>

#include "backends/backend.hpp"
#include "batching/portions.hpp"

namespace whereon::batching {

/// One call of the runtime.
using Run = std::function<void(const Tensors& inputs, Tensors& outputs)>;

/// Runs the batches of one loaded model in portions. Safe from many threads.
class Batcher {
 public:
  struct Options {
    bool splits = false;
    bool trims = false;
    /// Rows may be made longer, to run with those of another caller.
    bool pads = false;
    Sizing sizing{};
    /// How far a row's result may be from its result in a batch, as a share of its size.
    double tolerance = 0;
  };

  /// `model` must outlive this.
  Batcher(const ModelInfo& model, Layout layout, const Options& options)
      : model_(model), layout_(std::move(layout)), options_(options) {}

  const Layout& layout() const { return layout_; }
  const Options& options() const { return options_; }

  /// Empty for a run that must go as it came.
  std::optional<Batch> read(const Tensors& inputs) const;
  /// Whether `run` would do anything but hand the batch on.
  bool changes(const Batch& batch) const;
  /// Checks on a few of the rows what the graph has proven, unless that has been done. False if
  /// they contradict it, and from then on every run goes whole.
  bool check(const Batch& batch, const Tensors& inputs, const Tensors& outputs,
             const Run& run) const;
  /// As `LoadedModel::run`.
  void run(Batch batch, const Tensors& inputs, Tensors& outputs, const Run& run) const;

  /// The first reason for which a run went whole.
  std::optional<std::string> why_whole() const;
  void note_whole(const std::string& why) const;

 private:
  Tensors run_portions(const Batch& batch, const std::vector<Portion>& portions,
                       const Tensors& inputs, const Tensors& outputs, const Run& run) const;

  const ModelInfo& model_;
  const Layout layout_;
  const Options options_;
  mutable std::atomic<bool> has_checked_rows_{false};
  mutable std::atomic<bool> has_checked_lengths_{false};
  mutable std::atomic<bool> is_refuted_{false};
  /// Written once, by whoever sets the first flag, and read after the second.
  mutable std::atomic<bool> is_noting_{false};
  mutable std::atomic<bool> has_noted_{false};
  mutable std::string why_whole_;
};

/// The same names, without tensors.
Tensors names_alone(const Tensors& outputs);

}  // namespace whereon::batching

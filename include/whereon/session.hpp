#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <whereon/cache.hpp>
#include <whereon/cancellation.hpp>
#include <whereon/export.hpp>
#include <whereon/host.hpp>
#include <whereon/model.hpp>
#include <whereon/ort_api.hpp>
#include <whereon/plan.hpp>
#include <whereon/report.hpp>
#include <whereon/settings.hpp>
#include <whereon/stats.hpp>
#include <whereon/tensor.hpp>
#include <whereon/tuned.hpp>

namespace whereon {

namespace session {
struct State;
}

struct RunOptions {
  /// The outputs to return, in this order; all of them if empty.
  std::vector<std::string> outputs{};
  /// The outputs to leave in the accelerator's memory, to be inputs of a later run. On a session
  /// without such memory they are ordinary tensors; check `Tensor::location`.
  std::vector<std::string> keep_on_device{};
  /// In seconds. A run that exceeds the limit, or is cancelled, throws `Cancelled` once the
  /// current node finishes.
  std::optional<double> time_limit{};
  std::optional<Cancellation> cancellation{};
};

/// A model loaded on the best provider that works. Every method may be called from many threads
/// at once, and throws `Error` when it fails. Copies share the loaded model. After `fork`, a
/// child on the CPU shares its parent's weights; docs/serving.md has the rules.
class WHEREON_API Session {
 public:
  /// `model` is a file, or a folder in the Hugging Face layout.
  static Session open(const std::filesystem::path& model, const Settings& settings = {});
  static Session open(const ModelBytes& model, const Settings& settings = {});

  /// Runs the model. Inputs are read in place. The outputs are the runtime's own buffers, and
  /// stay valid after the session is gone.
  Tensors run(const Tensors& inputs, const RunOptions& options = {}) const;

  /// Runs the model and writes each output named in `outputs` into that tensor's memory, which
  /// must have the result's type and shape. Only the time limit and the cancellation of `options`
  /// apply.
  void run_into(const Tensors& inputs, Tensors& outputs, const RunOptions& options = {}) const;

  /// The inputs, outputs and metadata. They stay the same whichever weights are loaded.
  const ModelInfo& model() const noexcept;

  /// Where the model runs now. Given a run's outputs, the report lists those and their shapes.
  Report report() const;
  Report report(const Tensors& outputs) const;

  /// How many runs there have been, and how long they took.
  Stats stats() const;

  /// Waits for the runs in flight, and frees the model for all copies. Later runs throw a `config`
  /// error; the other methods still answer.
  void close() const;

 private:
  explicit Session(std::shared_ptr<session::State> state);

  std::shared_ptr<session::State> state_;
};

/// The settings a session would use: `settings`, then environment variables, then the config file.
WHEREON_API Settings layered_settings(const Settings& settings = {});
/// The same for one model, with those of `Settings::models` that name it.
WHEREON_API Settings layered_settings_for(const std::filesystem::path& model,
                                          const Settings& settings = {});

/// The report without a model: loads the runtime and registers the providers on throw-away
/// options. Throws only for bad settings; the report lists what cannot be used.
WHEREON_API Report info(const Settings& settings = {});

/// What would be tried on `host`. Loads nothing. Throws where the plan alone shows that the
/// request must fail.
WHEREON_API Plan plan(const Settings& settings = {}, const Host& host = Host::current());

/// The same for one model, with its variants and its tuning profile. Loads the runtime's library,
/// because a profile belongs to one runtime, but does not load the model.
WHEREON_API Plan plan_for(const std::filesystem::path& model, const Settings& settings = {},
                          const Host& host = Host::current());

/// The entries of the cache that `settings` name.
WHEREON_API CacheEntries list_cache(const Settings& settings = {});

/// Removes one model's entries or all entries, and returns what it removed.
WHEREON_API CacheEntries clear_cache(const std::optional<std::filesystem::path>& model = {},
                                     const Settings& settings = {});

/// The same for what `tune` has stored, which is no part of the cache.
WHEREON_API CacheEntries list_tuned(const Settings& settings = {});
WHEREON_API CacheEntries clear_tuned(const std::optional<std::filesystem::path>& model = {},
                                     const Settings& settings = {});

/// `settings` select the runtime and the folder. Storing replaces the earlier profile, and keeps
/// only the settings that tune a session.
WHEREON_API std::optional<Tuned> stored_profile(const std::filesystem::path& model,
                                                const Settings& settings = {});
WHEREON_API Tuned store_profile(const std::filesystem::path& model, const Tuned& profile,
                                const Settings& settings = {});

}  // namespace whereon

#pragma once

#include <optional>
#include <vector>

#include "model/locate.hpp"
#include "model/model_file.hpp"
#include "session/progress.hpp"

namespace whereon::session {

/// A model's files, and the choice between them that `precision` makes.
class Weights {
 public:
  /// These throw if the precision that is asked for has no weights.
  Weights(const model::Location& model, const Context& context);
  Weights(const ModelBytes& model, const Context& context);

  /// The model as the caller named it, whose types the caller keeps.
  const model::ModelFile& named() const { return named_; }
  /// Null if there are no half-precision weights beside those.
  const model::ModelFile* half() const { return half_ ? &*half_ : nullptr; }

  /// Overrules what `precision=auto` chooses on one provider.
  void prefer(std::string provider, bool half) { preference_ = {std::move(provider), half}; }

  /// The files to try on `group`, best first.
  std::vector<const model::ModelFile*> candidates(const Group& group) const;

  /// Adds the warnings that having loaded `loaded` on `group` deserves.
  void describe(const model::ModelFile& loaded, const Group& group, bool runs_on_cpu,
                std::vector<Diagnostic>& diagnostics) const;

  /// Stops borrowing the caller's bytes, so that they can be loaded again later.
  void own_bytes() { named_.own_bytes(); }

 private:
  bool prefers_half(const Group& group) const;
  void add_half(const std::optional<fs::path>& found, const Context& context);
  model::ModelFile read_half(const fs::path& path, bool converts) const;

  model::ModelFile named_;
  std::optional<model::ModelFile> half_;
  /// Why a folder's half-precision file cannot be used.
  std::optional<std::string> half_problem_;
  bool insists_on_half_ = false;
  std::optional<std::pair<std::string, bool>> preference_;
};

}  // namespace whereon::session

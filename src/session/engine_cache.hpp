#pragma once

#include <memory>

#include "cache/store.hpp"
#include "session/route.hpp"

namespace whereon::session {

/// The folder in which a session's providers keep what they compile. They write it in place and
/// without locks, so each session has a copy of its own, from which whole entries are made.
class EngineCache {
 public:
  /// Null if no provider of `group` needs one, or there is no room for it anywhere.
  static std::unique_ptr<EngineCache> prepare(const Route& route, Entries made_for,
                                              const model::ModelFile& file, const Group& group,
                                              cache::Use& use);

  /// The group with the options that name the folder.
  const Group& group() const { return group_; }
  /// A hit, until the providers compile anything that they were not given.
  bool is_hit() const;
  /// Discards what the providers were given, because they failed with it.
  void start_afresh();
  /// Stores the folder if the providers have changed it.
  void store(cache::Use& use);
  /// Once the model's digest is known. From then on this needs neither the `ModelFile` that it was
  /// given nor the caller's bytes.
  void forget_the_model();

 private:
  EngineCache(cache::Store store, cache::Key key)
      : store_(std::move(store)), key_(std::move(key)) {}
  fs::path folder() const { return scratch_->path() / "engines"; }
  void make_folders() const;

  cache::Store store_;
  std::optional<model::ModelFile> own_model_;
  std::optional<cache::Key> key_;
  Group group_;
  std::unique_ptr<cache::Scratch> scratch_;
  std::optional<fs::path> given_from_;
  cache::Contents given_;
  cache::Contents stored_;
};

}  // namespace whereon::session

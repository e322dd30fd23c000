#pragma once

#include "session/resolve.hpp"

namespace whereon::session {

using backends::NotForWhereon;

/// The settings of an application that drives ONNX Runtime itself, through whichever face. Each
/// member wins over the one before.
struct Application {
  settings::AppOptions options{};
  /// What it gives to whereon.
  Settings given{};
  /// From whoever has put whereon under it.
  std::optional<Settings> installed{};

  /// Throws `NotForWhereon` for options that only the runtime can judge.
  settings::Layered layered(const Model& model) const;
  /// For a session that the runtime has made by itself: a `config` error, or else a warning.
  void expect_no_proof(const Model& model, const std::string& why) const;
};

/// Whether these settings forbid a session that is left to the runtime.
bool needs_proof(const Settings& settings);

}  // namespace whereon::session

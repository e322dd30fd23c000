#pragma once

#include <optional>
#include <string>

#include <whereon/session.hpp>

#include "session/caching.hpp"
#include "session/weights.hpp"

// What `tune` found, as a session uses it.
namespace whereon::session {

/// Throws a `config` error.
Profile parse_profile(std::string_view text);

/// Where the settings leave the device and the policy to whereon, plans by the stored profile for
/// all that they leave unset. The backend must be open.
void follow_profile(Context& context, Weights& weights);

/// The session cannot be what the profile says, and must be opened without it.
class ProfileUnusable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace whereon::session

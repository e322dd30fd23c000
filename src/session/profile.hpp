#pragma once

#include "session/resolve.hpp"

// The tuning profiles in the cache.
namespace whereon::session {

/// Throws a `config` error.
Profile parse_profile(std::string_view text);

/// Empty if there is none. Throws if it is damaged.
std::optional<Profile> find_profile(const settings::Request& request,
                                    const variants::Variants& model,
                                    const backends::Backend& backend, const Host& host);

}  // namespace whereon::session

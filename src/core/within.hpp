#pragma once

#include <string_view>

#include <whereon/error.hpp>

#include "core/format.hpp"

namespace whereon {

/// Runs `action`; an error that it throws is said to have happened in `place`, a file or variable.
template <class Action>
auto within(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.code(), strf("{}: {}", place, error.message()), error.causes(),
                error.hints());
  }
}

}  // namespace whereon

#pragma once

#include <functional>
#include <string>

#include "model/header.hpp"

namespace whereon::model {

/// The fields that say where a weight's values are now.
using MoveWeight = std::function<std::string(const Weight&)>;

/// A ModelProto with those fields of each external weight replaced. Throws `Malformed`.
std::string move_weights(std::string_view model, const MoveWeight& move);

std::string in_file(const std::string& location, const Weight& weight);
std::string in_place(std::string_view values);

}  // namespace whereon::model

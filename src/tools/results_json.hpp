#pragma once

#include <whereon/workload.hpp>

#include "core/json.hpp"

namespace whereon {

WHEREON_JSON_FIELDS(Case, label, shapes, made_up)

}  // namespace whereon

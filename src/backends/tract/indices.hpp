#pragma once

#include <vector>

#include <whereon/tensor.hpp>

#include "model/header.hpp"

namespace whereon::backends::tract {

/// tract ends the process at an index that is out of range, and for GatherND and ScatterND at a
/// negative one. This refuses those that come straight from the inputs, as token ids do.
void check_indices(const std::vector<model::Lookup>& lookups, const Tensors& inputs);

}  // namespace whereon::backends::tract

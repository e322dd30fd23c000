#pragma once

#include <vector>

#include <whereon/tensor.hpp>

#include "model/header.hpp"

namespace whereon::backends {

/// For a runtime that does not refuse an index that is out of range. This refuses those that come
/// straight from the inputs, as token ids do, and for GatherND and ScatterND negative ones too.
void check_indices(const std::vector<model::Lookup>& lookups, const Tensors& inputs,
                   std::string_view runtime);

}  // namespace whereon::backends

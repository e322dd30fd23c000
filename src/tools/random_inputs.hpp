#pragma once

#include <cstddef>

#include <whereon/model.hpp>
#include <whereon/workload.hpp>

namespace whereon::tools {

/// Adds each required input that `inputs` lacks, in the sizes of the workload's case `index`:
/// floats in [0, 1), and integers that are 0 or 1, which are valid as indices and as masks. The
/// same seed gives the same values everywhere. A dimension that nothing sets is 1, or `otherwise`
/// after the first axis.
void add_random_inputs(const ModelInfo& model, const Workload& workload, std::size_t index,
                       Tensors& inputs, std::int64_t otherwise = 1);

/// The item of a workload's list that holds for a case.
template <class T>
const T& for_case(const std::vector<T>& list, std::size_t index) {
  return list.at(list.size() == 1 ? 0 : index);
}

}  // namespace whereon::tools

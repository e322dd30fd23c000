#pragma once

#include <cstddef>
#include <random>

#include <whereon/model.hpp>
#include <whereon/workload.hpp>

#include "model/graph.hpp"

namespace whereon::tools {

/// Adds each required input that `inputs` lacks, in the sizes of the workload's case `index`:
/// floats in [0, 1), indices from all of their table's `rows`, and other integers that are 0 or 1.
/// The same seed gives the same values everywhere. A dimension that nothing sets is 1, or
/// `otherwise` after the first axis.
void add_random_inputs(const ModelInfo& model, const model::TableRows& rows,
                       const Workload& workload, std::size_t index, Tensors& inputs,
                       std::int64_t otherwise = 1);

/// Other values for a made-up input, which reach more of a model: floats in [-1, 1) and masks that
/// are all on. Indices count up from where draw `number` - 1 ended, so a few draws cover a table.
Tensor draw_again(const std::string& name, DType dtype, const Shape& shape,
                  const model::TableRows& rows, std::uint64_t number, std::mt19937_64& generator);

/// The item of a workload's list that holds for a case.
template <class T>
const T& for_case(const std::vector<T>& list, std::size_t index) {
  return list.at(list.size() == 1 ? 0 : index);
}

}  // namespace whereon::tools

#include "backends/indices.hpp"

#include "backends/backend.hpp"
#include "core/text.hpp"

namespace whereon::backends {

void check_indices(const std::vector<model::Lookup>& lookups, const Tensors& inputs,
                   std::string_view runtime) {
  for (const model::Lookup& lookup : lookups) {
    const Tensor* indices = inputs.find(lookup.indices);
    const Tensor* data = inputs.find(lookup.data);
    const Shape& shape = data != nullptr ? data->shape() : lookup.weight_shape;
    if (indices == nullptr ||
        (indices->dtype() != DType::int64 && indices->dtype() != DType::int32))
      continue;
    const auto rank = static_cast<std::int64_t>(shape.size());
    const std::int64_t first = lookup.axis < 0 ? lookup.axis + rank : lookup.axis;
    const std::int64_t axes =
        lookup.by_tuples && !indices->shape().empty() ? indices->shape().back() : 1;
    if (first < 0 || first + axes > rank) continue;

    for (std::size_t i = 0; i < indices->size(); ++i) {
      const std::int64_t index = indices->dtype() == DType::int64
                                     ? indices->values<std::int64_t>()[i]
                                     : indices->values<std::int32_t>()[i];
      const std::int64_t size = shape[first + (i % axes)];
      const std::int64_t least = lookup.by_tuples ? 0 : -size;
      if (index >= least && index < size) continue;
      Refusal refusal(strf("{} has the index {}, but {} accepts {} to {}", quote(lookup.indices),
                           index, runtime, least, size - 1));
      refusal.blames_input = true;
      throw Refusal(refusal);
    }
  }
}

}  // namespace whereon::backends

// The values that are made of tensors.
#include <whereon/tensor.hpp>

#include <whereon/error.hpp>

#include "core/format.hpp"

namespace whereon {

Tensor Tensor::sequence(std::vector<Tensor> items) {
  Tensor value;
  value.composite_ = Kind::sequence;
  value.owner_ = std::make_shared<std::vector<Tensor>>(std::move(items));
  return value;
}

Tensor Tensor::map(Tensor keys, Tensor values) {
  if (keys.shape().size() != 1 || keys.shape() != values.shape()) {
    throw Error(ErrorCode::input,
                strf("a map needs 1-D keys and values of equal length, not {} and {}",
                     keys.describe(), values.describe()));
  }
  Tensor value = sequence({std::move(keys), std::move(values)});
  value.composite_ = Kind::map;
  return value;
}

std::span<const Tensor> Tensor::items() const noexcept {
  if (composite_ == Kind::none) return {};
  return *static_cast<const std::vector<Tensor>*>(owner_.get());
}

}  // namespace whereon

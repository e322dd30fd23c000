// What is made of several tensors: sequences, maps, and named lists.
#include <utility>

#include <whereon/error.hpp>
#include <whereon/tensor.hpp>

#include "core/text.hpp"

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

Tensors::Tensors(std::initializer_list<NamedTensor> items) {
  items_.reserve(items.size());
  for (const auto& item : items) add(item.name, item.tensor);
}

void Tensors::add(std::string name, Tensor tensor) {
  if (find(name) != nullptr) throw Error(ErrorCode::input, strf("{} is given twice", quote(name)));
  items_.push_back({std::move(name), std::move(tensor)});
}

const Tensor* Tensors::find(std::string_view name) const noexcept {
  for (const auto& item : items_) {
    if (item.name == name) return &item.tensor;
  }
  return nullptr;
}

const Tensor& Tensors::operator[](std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  throw Error(ErrorCode::input, strf("there is no tensor named {}", quote(name)), {},
              name_hints(name, names_of(items_), "there are"));
}

const Tensor& Tensors::operator[](std::size_t index) const {
  if (index < items_.size()) return items_[index].tensor;
  throw Error(ErrorCode::input, strf("there is no tensor {} among {}", index, items_.size()));
}

Tensor& Tensors::operator[](std::string_view name) {
  return const_cast<Tensor&>(std::as_const(*this)[name]);
}

Tensor& Tensors::operator[](std::size_t index) {
  return const_cast<Tensor&>(std::as_const(*this)[index]);
}

}  // namespace whereon

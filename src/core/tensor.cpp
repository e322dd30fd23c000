#include <whereon/tensor.hpp>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <whereon/error.hpp>

#include "core/shape.hpp"
#include "core/text.hpp"

namespace whereon {

std::optional<std::size_t> element_count(std::span<const std::int64_t> shape) {
  constexpr std::size_t kMost = std::size_t{1} << 48;
  constexpr std::size_t kSafeFactor = std::size_t{1} << 24;
  std::size_t count = 1;
  bool too_many = false;
  for (const std::int64_t dimension : shape) {
    if (dimension < 0) return std::nullopt;
    const auto size = static_cast<std::size_t>(dimension);
    if ((count | size) >= kSafeFactor && size != 0 && count > kMost / size) too_many = true;
    count *= size;
  }
  if (too_many && !contains(shape, 0)) return std::nullopt;
  return count;
}

std::size_t storage_bytes(DType dtype, std::size_t count) {
  if (dtype == DType::string) return count * sizeof(std::string);
  return ((count * static_cast<std::size_t>(bit_width(dtype))) + 7) / 8;
}

std::string shape_text(std::span<const std::int64_t> shape) {
  return strf("[{}]", join(shape, ","));
}

Tensor::Tensor(DType dtype, Shape shape) {
  lay_out(dtype, std::move(shape));
  if (dtype == DType::string) {
    auto strings = std::make_shared<std::vector<std::string>>(size_);
    data_ = strings->data();
    owner_ = std::move(strings);
    return;
  }
  // calloc leaves untouched pages to the system, which matters for buffers about to be filled.
  data_ = std::calloc(std::max<std::size_t>(bytes_, 1), 1);
  if (data_ == nullptr) {
    throw Error(ErrorCode::input,
                strf("not enough memory for {} ({})", describe(), human_size(bytes_)));
  }
  owner_ = std::shared_ptr<void>(data_, [](void* memory) { std::free(memory); });
}

void Tensor::lay_out(DType dtype, Shape shape) {
  if (shape.size() > kMostDimensions) {
    throw Error(ErrorCode::input, strf("a tensor of {} dimensions exceeds the limit of {}",
                                       shape.size(), kMostDimensions));
  }
  const auto count = element_count(shape);
  if (!count) {
    throw Error(ErrorCode::input, strf("{} is not a valid tensor shape", shape_text(shape)));
  }
  if (dtype != DType::string && bit_width(dtype) == 0) {
    throw Error(ErrorCode::input, strf("{} is not a tensor type", static_cast<int>(dtype)));
  }
  dtype_ = dtype;
  shape_ = std::move(shape);
  size_ = *count;
  bytes_ = storage_bytes(dtype, size_);
}

Tensor Tensor::borrow(DType dtype, Shape shape, void* data, std::size_t bytes,
                      std::shared_ptr<void> owner) {
  Tensor tensor;
  tensor.lay_out(dtype, std::move(shape));
  if (bytes != tensor.bytes_) {
    throw Error(ErrorCode::input, strf("{} takes {} bytes, but {} were given", tensor.describe(),
                                       tensor.bytes_, bytes));
  }
  if (data == nullptr && bytes != 0) {
    throw Error(ErrorCode::input, strf("the memory of {} is null", tensor.describe()));
  }
  tensor.data_ = data;
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::borrow(DType dtype, Shape shape, const void* data, std::size_t bytes,
                      std::shared_ptr<void> owner) {
  Tensor tensor = borrow(dtype, std::move(shape), const_cast<void*>(data), bytes, std::move(owner));
  tensor.writable_ = false;
  return tensor;
}

Tensor Tensor::located_at(Location location) && {
  if (dtype_ == DType::string && location.type != Location::cpu) {
    throw Error(ErrorCode::input, "strings cannot be in device memory");
  }
  location_ = location;
  return std::move(*this);
}

void* Tensor::mutable_data() {
  if (!writable_) throw Error(ErrorCode::input, "the tensor borrows memory that is read-only");
  return data_;
}

Tensor Tensor::clone() const {
  if (dtype_ == DType::undefined) {
    std::vector<Tensor> copies;
    for (const Tensor& item : items()) copies.push_back(item.clone());
    Tensor copy = sequence(std::move(copies));
    copy.composite_ = composite_;
    return copy;
  }
  Tensor copy(dtype_, shape_);
  copy.copy_from(*this);
  return copy;
}

void Tensor::copy_from(const Tensor& source) {
  expect(dtype_);
  source.expect(source.dtype_);
  if (source.dtype_ != dtype_ || source.shape_ != shape_) {
    throw Error(ErrorCode::input,
                strf("{} does not fit a buffer of {}", source.describe(), describe()));
  }
  if (dtype_ == DType::string) {
    std::ranges::copy(source.values<std::string>(), mutable_values<std::string>().begin());
  } else if (bytes_ != 0) {
    std::memmove(mutable_data(), source.data_, bytes_);
  }
}

std::string Tensor::describe() const {
  if (kind() == Kind::none) return "none";
  if (kind() == Kind::map)
    return strf("a map from {} to {}", items()[0].describe(), to_string(items()[1].dtype()));
  if (kind() == Kind::sequence && items().empty()) return "an empty sequence";
  if (kind() == Kind::sequence)
    return strf("a sequence of {} like {}", items().size(), items().front().describe());
  return strf("{}{}", to_string(dtype_), shape_text(shape_));
}

void Tensor::expect(DType dtype) const {
  if (on_device()) {
    throw Error(ErrorCode::input,
                strf("{} is in device memory, so the CPU cannot read it", describe()), {},
                {"leave it out of keep_on_device to get its values"});
  }
  if (dtype != dtype_) {
    throw Error(ErrorCode::input,
                strf("the tensor holds {}, not {}", to_string(dtype_), to_string(dtype)));
  }
}

}  // namespace whereon

#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <whereon/dtype.hpp>
#include <whereon/export.hpp>

namespace whereon {

/// The sizes of a tensor's dimensions; empty for a scalar.
using Shape = std::vector<std::int64_t>;

/// Where a tensor's memory is, numbered as DLPack's `DLDevice` is.
struct Location {
  enum Type : std::int32_t { cpu = 1, cuda = 2, rocm = 10, other = 12, webgpu = 15 };

  Type type = cpu;
  std::int32_t id = 0;

  bool operator==(const Location&) const = default;
};

/// A dense, row-major array that owns or borrows its memory. Copies share the memory.
/// A string tensor is an array of `std::string`. The rarer values of ONNX, sequences and maps, are
/// `Tensor`s of another `kind`, with `items` and without a type, a shape or elements of their own.
class WHEREON_API Tensor {
 public:
  enum class Kind : std::uint8_t { none, tensor, sequence, map };

  /// An absent optional value. Its type is `undefined`.
  Tensor() = default;

  /// Allocates a tensor of zeros, or of empty strings.
  Tensor(DType dtype, Shape shape);

  /// Takes ownership of `values` without copying them.
  template <Element T>
  Tensor(std::vector<T> values, Shape shape) {
    if constexpr (std::is_same_v<T, bool>) {  // vector<bool> is packed, so it must be copied
      *this = Tensor(std::vector<std::uint8_t>(values.begin(), values.end()), std::move(shape));
      dtype_ = DType::boolean;
    } else {
      auto owner = std::make_shared<std::vector<T>>(std::move(values));
      *this = borrow(std::span(*owner), std::move(shape));
      owner_ = std::move(owner);
    }
  }

  /// Views the caller's elements, which must outlive the tensor. A view of const elements cannot
  /// serve as an output buffer.
  template <class T, std::size_t N>
    requires Element<std::remove_const_t<T>>
  static Tensor borrow(std::span<T, N> values, Shape shape) {
    return borrow(dtype_of<std::remove_const_t<T>>, std::move(shape), values.data(),
                  values.size_bytes());
  }

  /// Views `bytes` of raw memory of any type. `owner`, if given, lives as long as any copy.
  static Tensor borrow(DType dtype, Shape shape, void* data, std::size_t bytes,
                       std::shared_ptr<void> owner = {});
  static Tensor borrow(DType dtype, Shape shape, const void* data, std::size_t bytes,
                       std::shared_ptr<void> owner = {});

  static Tensor sequence(std::vector<Tensor> items);
  /// `keys` and `values` must be 1-D and of equal length.
  static Tensor map(Tensor keys, Tensor values);

  Kind kind() const noexcept { return dtype_ != DType::undefined ? Kind::tensor : composite_; }
  /// A sequence's items, or a map's keys and values.
  std::span<const Tensor> items() const noexcept;

  DType dtype() const noexcept { return dtype_; }
  const Shape& shape() const noexcept { return shape_; }
  /// The number of elements.
  std::size_t size() const noexcept { return size_; }
  std::size_t size_bytes() const noexcept { return bytes_; }
  bool writable() const noexcept { return writable_; }
  Location location() const noexcept { return location_; }
  bool on_device() const noexcept { return location_.type != Location::cpu; }

  /// Marks the borrowed memory as device memory. `data()` is then that device's address or
  /// handle, and the elements cannot be read here.
  Tensor located_at(Location location) &&;

  const void* data() const noexcept { return data_; }
  void* mutable_data();

  /// The elements. Throws if `T` is not the tensor's type.
  template <Element T>
  std::span<const T> values() const {
    expect(dtype_of<T>);
    return {static_cast<const T*>(data_), size_};
  }
  template <Element T>
  std::span<T> mutable_values() {
    expect(dtype_of<T>);
    return {static_cast<T*>(mutable_data()), size_};
  }

  /// A copy that owns its memory.
  Tensor clone() const;
  /// Overwrites the elements with those of a tensor of the same type and shape.
  void copy_from(const Tensor& source);

  /// The type and shape, as in "float32[1,384]".
  std::string describe() const;

 private:
  void lay_out(DType dtype, Shape shape);
  void expect(DType dtype) const;

  DType dtype_ = DType::undefined;
  bool writable_ = true;
  Kind composite_ = Kind::none;
  Location location_;
  Shape shape_;
  std::size_t size_ = 0;
  std::size_t bytes_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Tensors by name, in the order they were added.
class WHEREON_API Tensors {
 public:
  Tensors() = default;
  Tensors(std::initializer_list<NamedTensor> items);

  /// Throws if the name is taken.
  void add(std::string name, Tensor tensor);

  /// Null if no tensor has that name.
  const Tensor* find(std::string_view name) const noexcept;

  /// These throw if there is no such tensor.
  const Tensor& operator[](std::string_view name) const;
  Tensor& operator[](std::string_view name);
  const Tensor& operator[](std::size_t index) const;
  Tensor& operator[](std::size_t index);

  std::size_t size() const noexcept { return items_.size(); }
  bool empty() const noexcept { return items_.empty(); }
  auto begin() const noexcept { return items_.begin(); }
  auto end() const noexcept { return items_.end(); }
  auto begin() noexcept { return items_.begin(); }
  auto end() noexcept { return items_.end(); }

 private:
  std::vector<NamedTensor> items_;
};

}  // namespace whereon

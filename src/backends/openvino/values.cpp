#include "backends/openvino/values.hpp"

#include <array>
#include <utility>

#include "backends/backend.hpp"
#include "core/shape.hpp"

namespace whereon::backends::openvino {

int type_of(const ValueInfo& value) {
  using enum DType;
  constexpr auto kTypes = std::to_array<std::pair<DType, int>>({
      {boolean, 1},
      {bfloat16, 2},
      {float16, 3},
      {float32, 4},
      {float64, 5},
      {int8, 7},
      {int16, 8},
      {int32, 9},
      {int64, 10},
      {uint8, 16},
      {uint16, 17},
      {uint32, 18},
      {uint64, 19},
  });
  for (const auto& [dtype, number] : kTypes) {
    if (value.dtype == dtype && value.type == to_string(dtype)) return number;
  }
  throw Refusal(
      strf("the openvino backend cannot pass {}, which is {}", quote(value.name), value.type));
}

Owned<Value> view_of(const Library& library, const Tensor& tensor, const ValueInfo& declared) {
  // Its functions take no const, but change neither the sizes nor an input's values.
  const Sizes sizes{std::ssize(tensor.shape()), const_cast<std::int64_t*>(tensor.shape().data())};
  if (tensor.size() == 0)
    return library.make(library.value_free, library.allocate, type_of(declared), sizes);
  return library.make(library.value_free, library.view, type_of(declared), sizes,
                      const_cast<void*>(tensor.data()));
}

Tensor view_of(const Library& library, const Value* value, DType dtype) {
  Sizes sizes{};
  Shape shape;
  // It cannot make the shape of a scalar.
  int status = 0;
  library.check(
      [&] { return (status = library.sizes_of(value, &sizes)) == kBadArgument ? 0 : status; });
  if (status == 0) {
    const std::unique_ptr<Sizes, int (*)(Sizes*)> owned(&sizes, library.sizes_free);
    shape.assign(sizes.sizes, sizes.sizes + sizes.rank);
  }
  void* data = nullptr;
  library.call(library.data_of, value, &data);
  return Tensor::borrow(dtype, shape, static_cast<const void*>(data),
                        storage_bytes(dtype, element_count(shape).value_or(0)));
}

}  // namespace whereon::backends::openvino

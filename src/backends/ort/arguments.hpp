#pragma once

#include <utility>
#include <vector>

#include <whereon/tensor.hpp>

#include "backends/ort/runtime.hpp"

namespace whereon::backends::ort {

/// The names and values of one call. They can serve the next call too, which then needs no new
/// value for a tensor that has the same address, type and shape as before.
class Arguments {
 public:
  explicit Arguments(const OrtApi& api) : api_(api) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() { resize(0); }

  std::size_t size() const { return values.size(); }
  void resize(std::size_t count) {
    if (count == size()) return;
    for (std::size_t i = count; i < size(); ++i) take(i);
    names.resize(count);
    values.resize(count);
    views_.resize(count);
  }

  /// `make` returns the tensor's value.
  template <class Make>
  void set(std::size_t i, const Tensor& tensor, const Make& make) {
    View& view = views_[i];
    if (values[i] != nullptr && view.data == tensor.data() && view.dtype == tensor.dtype() &&
        view.shape == tensor.shape() && is_viewed(tensor))
      return;
    take(i);
    values[i] = make().release();
    view.data = tensor.data();
    view.dtype = tensor.dtype();
    view.shape = tensor.shape();
    has_only_views_ = has_only_views_ && is_viewed(tensor);
  }
  Owned<OrtValue> take(std::size_t i) {
    return {std::exchange(values[i], nullptr), api_.ReleaseValue};
  }
  /// If not, a value holds memory or is on a device, and must not outlive its call.
  bool has_only_views() const { return has_only_views_; }

  std::vector<const char*> names;
  std::vector<OrtValue*> values;

 private:
  struct View {
    const void* data = nullptr;
    DType dtype = DType::undefined;
    Shape shape;
  };

  static bool is_viewed(const Tensor& tensor) {
    return tensor.dtype() != DType::undefined && tensor.dtype() != DType::string &&
           !tensor.on_device();
  }

  const OrtApi& api_;
  std::vector<View> views_;
  bool has_only_views_ = true;
};

}  // namespace whereon::backends::ort

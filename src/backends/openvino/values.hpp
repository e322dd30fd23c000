#pragma once

#include <whereon/model.hpp>
#include <whereon/tensor.hpp>

#include "backends/openvino/library.hpp"

// Tensors on their way to OpenVINO and back. Each function throws a `Refusal`.
namespace whereon::backends::openvino {

/// OpenVINO's number for the value's element type.
int type_of(const ValueInfo& value);

/// OpenVINO reads the tensor where it is.
Owned<Value> view_of(const Library& library, const Tensor& tensor, const ValueInfo& declared);

/// Valid until the request that holds `value` runs again.
Tensor view_of(const Library& library, const Value* value, DType dtype);

}  // namespace whereon::backends::openvino

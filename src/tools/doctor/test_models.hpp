#pragma once

#include <string>
#include <vector>

#include <whereon/tensor.hpp>

// The doctor's own models. Each takes "x" and gives "y".
namespace whereon::tools::doctor {

struct TestModel {
  std::string name{};
  std::string bytes{};
  std::vector<Tensors> inputs{};
  /// For each of those. Computed here without any runtime, so that the CPU is checked too.
  std::vector<Tensors> expected{};
};

/// A convolution, a Relu and a matrix product: enough to need cuDNN and cuBLAS, or their likes.
TestModel convolution_model();
/// Rows of any number. Its second case is the output of its first.
TestModel dynamic_model();
/// Those two, and attention, fp16 and control flow.
std::vector<TestModel> all_test_models();

}  // namespace whereon::tools::doctor

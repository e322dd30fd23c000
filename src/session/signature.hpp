#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <whereon/model.hpp>
#include <whereon/tensor.hpp>

namespace whereon::session {

/// Checks a run's arguments against what the model declares. Throws `input` errors.
class Signature {
 public:
  /// `model` must outlive this.
  explicit Signature(const ModelInfo& model);

  void check_inputs(const Tensors& inputs) const;
  bool fits(const Tensors& inputs) const;
  void check_buffers(const Tensors& outputs) const;

  /// Lists the outputs to compute, each without a tensor yet; all of them if `names` is empty.
  void name_outputs(const std::vector<std::string>& names, Tensors& outputs) const;

  /// For a run that failed: where inputs disagree on a dimension that the model gives one name.
  /// That alone is no error, because exporters reuse names for unrelated dimensions.
  std::vector<std::string> disagreements(const Tensors& inputs) const;

 private:
  const ValueInfo& input_named(const std::string& name, std::size_t position) const;
  const ValueInfo& output_named(const std::string& name) const;

  const ModelInfo& model_;
  std::unordered_map<std::string_view, const ValueInfo*> inputs_;
  std::size_t required_inputs_ = 0;
  /// Empty if whereon cannot return one of them.
  Tensors all_outputs_;
};

}  // namespace whereon::session

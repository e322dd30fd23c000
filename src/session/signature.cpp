#include "session/signature.hpp"

#include <map>

#include <whereon/error.hpp>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"

namespace whereon::session {
namespace {

bool shape_fits(const ValueInfo& declared, const Shape& shape) {
  return !declared.shape ||
         std::ranges::equal(*declared.shape, shape, [](const Dimension& wanted, std::int64_t size) {
           return wanted.size.value_or(size) == size;
         });
}

[[noreturn]] void reject(std::string_view role, const ValueInfo& declared, const Tensor& given) {
  std::vector<std::string> hints;
  if (declared.dtype != DType::undefined && declared.dtype != given.dtype()) {
    hints.push_back(strf("convert it to {}", to_string(declared.dtype)));
  }
  if (declared.shape && declared.shape->size() == given.shape().size() + 1) {
    hints.emplace_back("it has one dimension too few; is the batch dimension missing?");
  }
  throw Error(ErrorCode::input,
              strf("{} {} must be {}, but is {}", role, quote(declared.name), declared.describe(),
                   given.describe()),
              {}, hints);
}

void check(std::string_view role, const ValueInfo& declared, const Tensor& given) {
  if (given.dtype() != declared.dtype || given.dtype() == DType::undefined ||
      !shape_fits(declared, given.shape())) {
    reject(role, declared, given);
  }
}

bool has_type(const Tensor& value, std::string_view name) {
  const TypeName type(name);
  if (value.kind() == Tensor::Kind::none) return type.optional;
  if (value.kind() != type.kind || value.on_device()) return false;
  const auto items = value.items();
  if (type.kind == Tensor::Kind::map)
    return items[0].dtype() == type.dtype && has_type(items[1], type.inner);
  return value.dtype() == type.dtype &&
         std::ranges::all_of(items, [&](const Tensor& item) { return has_type(item, type.inner); });
}

bool can_be_returned(const ValueInfo& output) {
  return output.dtype != DType::undefined || TypeName(output.type).kind != Tensor::Kind::none;
}

}  // namespace

Signature::Signature(const ModelInfo& model) : model_(model) {
  for (const auto& input : model.inputs) {
    inputs_.emplace(input.name, &input);
    if (!input.optional) ++required_inputs_;
  }
  if (!std::ranges::all_of(model.outputs, can_be_returned)) return;
  for (const auto& output : model.outputs) {
    if (all_outputs_.find(output.name) == nullptr) all_outputs_.add(output.name, {});
  }
}

const ValueInfo& Signature::input_named(const std::string& name, std::size_t position) const {
  // Most callers keep the model's order, which spares the hash.
  if (position < model_.inputs.size() && model_.inputs[position].name == name) {
    return model_.inputs[position];
  }
  const auto found = inputs_.find(name);
  if (found == inputs_.end()) throw not_in_model("input", name, names_of(model_.inputs));
  return *found->second;
}

const ValueInfo& Signature::output_named(const std::string& name) const {
  const auto found = std::ranges::find(model_.outputs, name, &ValueInfo::name);
  if (found == model_.outputs.end()) throw not_in_model("output", name, names_of(model_.outputs));
  if (!can_be_returned(*found)) {
    throw Error(ErrorCode::input,
                strf("the output {} is {}, which whereon cannot return", quote(name), found->type),
                {},
                {by_caller("choose the other outputs (--only NAME)", "choose the other outputs")});
  }
  return *found;
}

void Signature::check_inputs(const Tensors& inputs) const {
  std::size_t position = 0;
  std::size_t required = 0;
  for (const auto& [name, tensor] : inputs) {
    const ValueInfo& declared = input_named(name, position++);
    if (tensor.dtype() != DType::undefined || !has_type(tensor, declared.type))
      check("input", declared, tensor);
    if (!declared.optional) ++required;
  }
  if (required == required_inputs_) return;
  std::vector<std::string> missing;
  for (const auto& input : model_.inputs) {
    if (input.optional || inputs.find(input.name) != nullptr) continue;
    missing.push_back(strf("{} ({})", quote(input.name), input.describe()));
  }
  throw Error(ErrorCode::input,
              strf("missing input{}: {}", missing.size() == 1 ? "" : "s", join(missing)));
}

bool Signature::fits(const Tensors& inputs) const try {
  check_inputs(inputs);
  return true;
} catch (const Error&) {
  return false;
}

void Signature::check_buffers(const Tensors& outputs) const {
  if (outputs.empty()) throw Error(ErrorCode::input, "no output buffer was given");
  for (const auto& [name, tensor] : outputs) {
    check("the buffer for output", output_named(name), tensor);
    if (!tensor.writable()) {
      throw Error(ErrorCode::input, strf("the buffer for output {} is read-only", quote(name)));
    }
  }
}

void Signature::name_outputs(const std::vector<std::string>& names, Tensors& outputs) const {
  if (names.empty()) {
    if (all_outputs_.empty()) {
      for (const auto& output : model_.outputs) output_named(output.name);
    }
    outputs = all_outputs_;  // into the memory that it has from an earlier run
    return;
  }
  outputs = {};
  for (const auto& name : names) outputs.add(output_named(name).name, {});
}

std::vector<std::string> Signature::disagreements(const Tensors& inputs) const {
  std::map<std::string, std::pair<std::string, std::int64_t>> first_seen;
  std::vector<std::string> notes;
  for (const auto& [name, tensor] : inputs) {
    if (tensor.kind() != Tensor::Kind::tensor) continue;
    const auto& declared = inputs_.at(name)->shape;
    for (std::size_t axis = 0; declared && axis < declared->size(); ++axis) {
      const std::string& label = (*declared)[axis].name;
      if (label.empty()) continue;
      const std::int64_t size = tensor.shape()[axis];
      const auto& [other, other_size] = first_seen.try_emplace(label, name, size).first->second;
      if (other_size == size) continue;
      notes.push_back(
          strf("{} is {} in {} but {} in {}", label, other_size, quote(other), size, quote(name)));
    }
  }
  return notes;
}

}  // namespace whereon::session

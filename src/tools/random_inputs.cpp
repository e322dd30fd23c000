#include "tools/random_inputs.hpp"

#include <map>
#include <random>

#include <whereon/error.hpp>

#include "core/caller.hpp"
#include "core/elements.hpp"
#include "core/shape.hpp"
#include "core/text.hpp"

namespace whereon::tools {
namespace {

constexpr std::size_t kMostRandomBytes = 4'000'000'000;

using Sizes = std::map<std::string, std::int64_t>;

Sizes dims_for(const ModelInfo& model, const Workload& workload, std::size_t index) {
  Names known;
  for (const auto& input : model.inputs) {
    if (!input.shape) continue;
    for (const auto& dimension : *input.shape) {
      if (!dimension.name.empty() && !contains(known, dimension.name))
        known.emplace_back(dimension.name);
    }
  }
  Sizes sizes;
  for (const auto& [name, list] : workload.dims) {
    if (!contains(known, name))
      throw not_in_model("free dimension", name, known, ErrorCode::config);
    sizes[name] = for_case(list, index);
  }
  return sizes;
}

std::map<std::string, Shape> shapes_for(const ModelInfo& model, const Workload& workload,
                                        std::size_t index) {
  std::map<std::string, Shape> shapes;
  for (const auto& [name, list] : workload.shapes) {
    if (!contains(names_of(model.inputs), name))
      throw not_in_model("input", name, names_of(model.inputs), ErrorCode::config);
    shapes[name] = for_case(list, index);
  }
  return shapes;
}

// Made-up inputs agree with the given ones on the dimensions that they share.
void learn_sizes(const ValueInfo& input, const Shape& shape, Sizes& sizes) {
  if (!input.shape || input.shape->size() != shape.size()) return;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (const auto& name = (*input.shape)[axis].name; !name.empty())
      sizes.emplace(name, shape[axis]);
  }
}

Shape shape_of(const ValueInfo& input, const Sizes& sizes, std::int64_t otherwise) {
  if (!input.shape) {
    throw Error(ErrorCode::input,
                strf("the model gives no shape for its input {}", quote(input.name)), {},
                {by_caller(strf("give a shape, as in --shape {}=1x3", input.name),
                           "give its shape in shapes")});
  }
  Shape shape;
  for (const auto& [size, name] : *input.shape) {
    // A batch is not always the first axis, as in a recurrent state.
    const bool is_batch = shape.empty() || mentions(lower(name), "batch");
    shape.push_back(size.value_or(sizes.contains(name) ? sizes.at(name)
                                  : is_batch           ? 1
                                                       : otherwise));
  }
  return shape;
}

// The standard fixes the generator's sequence but not its distributions, so none is used.
void fill(Tensor& tensor, std::int64_t rows, std::mt19937_64& generator) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::string) {
    for (auto& text : tensor.mutable_values<std::string>())
      text = strf("word{}", generator() % 100);
    return;
  }
  const auto fraction = [&] { return static_cast<float>(generator() >> 40) * 0x1p-24F; };
  if (dtype == DType::float32) {
    std::ranges::generate(tensor.mutable_values<float>(), fraction);
    return;
  }
  const bool real = is_floating(dtype) || numbers_per_element(dtype) == 2;
  for (std::size_t i = 0; i < tensor.size() * numbers_per_element(dtype); ++i) {
    store(tensor, i,
          real ? Number(double{fraction()})
               : Number(std::uint64_t{rows == 2 ? generator() >> 63 : generator() % rows}));
  }
}

}  // namespace

Tensor draw_again(const std::string& name, DType dtype, const Shape& shape,
                  const model::TableRows& rows, std::uint64_t number, std::mt19937_64& generator) {
  Tensor tensor(dtype, shape);
  fill(tensor, 2, generator);
  const bool is_mask = mentions(lower(name), "mask");
  for (std::size_t i = 0; i < tensor.size() && dtype != DType::string; ++i) {
    if (rows.contains(name)) {
      store(tensor, i, std::uint64_t{((number * tensor.size()) + i) % rows.at(name)});
    } else if (is_mask) {
      store(tensor, i, std::uint64_t{1});
    } else if (is_floating(dtype)) {
      store(tensor, i, (std::get<double>(load(tensor, i)) * 2) - 1);
    }
  }
  return tensor;
}

void add_random_inputs(const ModelInfo& model, const model::TableRows& rows,
                       const Workload& workload, std::size_t index, Tensors& inputs,
                       std::int64_t otherwise) {
  Sizes sizes = dims_for(model, workload, index);
  const auto shapes = shapes_for(model, workload, index);
  for (const auto& input : model.inputs) {
    if (const Tensor* given = inputs.find(input.name)) learn_sizes(input, given->shape(), sizes);
    if (shapes.contains(input.name)) learn_sizes(input, shapes.at(input.name), sizes);
  }
  std::mt19937_64 generator(workload.seed);
  std::size_t room = kMostRandomBytes;
  for (const auto& input : model.inputs) {
    const bool has_shape = shapes.contains(input.name);
    if (inputs.find(input.name) != nullptr || (input.optional && !has_shape)) continue;
    if (input.dtype == DType::undefined) {
      throw Error(
          ErrorCode::input,
          strf("the input {} is {}, which cannot be generated", quote(input.name), input.type), {},
          {"give it in a .json file"});
    }
    const Shape shape = has_shape ? shapes.at(input.name) : shape_of(input, sizes, otherwise);
    const auto count = element_count(shape);
    if (!count || storage_bytes(input.dtype, *count) > room) {
      throw Error(ErrorCode::input,
                  strf("a random input {} of shape {} exceeds the limit of {}", quote(input.name),
                       shape_text(shape), human_size(kMostRandomBytes)));
    }
    Tensor tensor(input.dtype, shape);
    room -= tensor.size_bytes();
    fill(tensor, rows.contains(input.name) ? rows.at(input.name) : 2, generator);
    inputs.add(input.name, std::move(tensor));
  }
}

}  // namespace whereon::tools

#include "batching/rows.hpp"

#include <algorithm>
#include <cstring>

#include "core/elements.hpp"
#include "core/text.hpp"

namespace whereon::batching {
namespace {

template <class Visit>
void for_each_number(const Tensor& tensor, const Visit& visit) {
  if (tensor.dtype() == DType::int64) {  // nearly every mask
    for (const std::int64_t each : tensor.values<std::int64_t>()) visit(static_cast<double>(each));
    return;
  }
  for (std::size_t i = 0; i < tensor.size(); ++i) visit(to_double(load(tensor, i)));
}

bool is_padding(const Mask& mask, double value) {
  return mask.padding < 0 ? value <= mask.padding : value == mask.padding;
}

bool is_readable(const Tensor* tensor) {
  return tensor != nullptr && tensor->kind() == Tensor::Kind::tensor && !tensor->on_device() &&
         tensor->dtype() != DType::string;
}

void read_mask(const Layout& layout, const Tensor& tensor, Batch& batch) {
  const Mask& mask = layout.mask.value();
  std::vector<bool> is_masked;
  is_masked.reserve(tensor.size());
  bool is_plain = true;
  for_each_number(tensor, [&](double value) {
    is_masked.push_back(value != mask.real);
    is_plain = is_plain && (value == mask.real || is_padding(mask, value));
  });
  if (!is_plain) return;
  batch.takes_any_length = batch.length >= layout.picked_tokens;
  if (!contains(is_masked, true)) return;
  auto row = is_masked.begin();
  for (Span& span : batch.spans) {
    const auto end = row + batch.length;
    const auto first = std::find(row, end, false);
    // What comes of no real token at all depends on how many masked ones there are.
    if (first == end || std::find(row, end, true) - row < layout.picked_tokens) {
      batch.takes_any_length = false;
    } else {
      span.start = layout.counts_positions ? 0 : first - row;
      span.length =
          std::find(std::reverse_iterator(end), std::reverse_iterator(row), false).base() - row -
          span.start;
    }
    row = end;
  }
  batch.is_masked = std::move(is_masked);
}

// A row is `blocks` blocks, in each of which a token takes `bytes`.
struct Strides {
  Strides(const Tensor& tensor, std::size_t token_axis)
      : bytes(static_cast<std::size_t>(bit_width(tensor.dtype())) / 8) {
    for (std::size_t i = 1; i < tensor.shape().size(); ++i)
      (i < token_axis    ? blocks
       : i == token_axis ? tokens
                         : bytes) *= static_cast<std::size_t>(tensor.shape()[i]);
  }

  std::size_t offset(Place place, std::size_t block) const {
    return ((((place.row * blocks) + block) * tokens) + static_cast<std::size_t>(place.token)) *
           bytes;
  }

  std::size_t blocks = 1;
  std::size_t tokens = 1;
  std::size_t bytes;
};

}  // namespace

TokenCounts count_tokens(const Mask& mask, const Tensors& inputs) {
  const Tensor* tensor = inputs.find(mask.input);
  if (!is_readable(tensor)) return {};
  std::uint64_t padding = 0;
  for_each_number(*tensor, [&](double value) { padding += is_padding(mask, value) ? 1 : 0; });
  return {tensor->size() - padding, padding};
}

std::optional<Batch> read_batch(const Layout& layout, const ModelInfo& model,
                                const Tensors& inputs) {
  std::int64_t rows = -1;
  std::int64_t length = layout.mask ? -1 : 0;
  const auto agree = [](std::int64_t& known, std::int64_t size) {
    return size > 0 && (known < 0 ? known = size : known) == size;
  };
  double extent = 1;
  for (const ValueInfo& declared : model.inputs) {
    const Tensor* tensor = inputs.find(declared.name);
    if (declared.optional && tensor != nullptr)
      return std::nullopt;  // the proof took it for a weight
    const auto place = layout.inputs.find(declared.name);
    if (place == layout.inputs.end()) continue;
    if (!is_readable(tensor) || tensor->shape().size() != declared.shape->size())
      return std::nullopt;
    const Shape& shape = tensor->shape();
    if (!agree(rows, shape[0]) || (place->second != 0 && !agree(length, shape[place->second])))
      return std::nullopt;
    double own = 1;
    for (std::size_t i = 1; i < shape.size(); ++i)
      own *= (*declared.shape)[i].size ? 1 : static_cast<double>(shape[i]);
    extent = std::max(extent, own);
  }
  Batch batch{length, std::vector(static_cast<std::size_t>(rows), Span{0, length})};
  batch.extent = extent;
  if (layout.mask) read_mask(layout, inputs[layout.mask->input], batch);
  return batch;
}

Tensor zeros_like(const Tensor& tensor, std::size_t token_axis, std::size_t rows,
                  std::int64_t length) {
  Shape shape = tensor.shape();
  shape.at(token_axis) = length;
  shape.at(0) = static_cast<std::int64_t>(rows);
  return {tensor.dtype(), shape};
}

void copy_row(const Tensor& from, Place source, Tensor& to, Place target, std::size_t token_axis,
              std::int64_t length) {
  if (token_axis == 0) source.token = target.token = 0;
  const Strides read(from, token_axis);
  const Strides written(to, token_axis);
  const std::size_t bytes = read.bytes * (token_axis == 0 ? 1 : static_cast<std::size_t>(length));
  for (std::size_t block = 0; block < read.blocks && bytes != 0; ++block) {
    std::memcpy(static_cast<std::byte*>(to.mutable_data()) + written.offset(target, block),
                static_cast<const std::byte*>(from.data()) + read.offset(source, block), bytes);
  }
}

Tensors gather(const Layout::Places& places, const std::vector<Excerpt>& rows,
               const std::optional<Mask>& mask) {
  std::int64_t length = 0;
  for (const Excerpt& each : rows) length = std::max(length, each.span.length);
  Tensors gathered;
  for (const auto& [name, first] : *rows.front().tensors) {
    const auto place = places.find(name);
    if (place == places.end()) {
      gathered.add(name, first);
      continue;
    }
    Tensor all = zeros_like(first, place->second, rows.size(), length);
    if (mask && mask->input == name && mask->padding != 0) {
      for (std::size_t i = 0; i < all.size(); ++i) store(all, i, mask->padding);
    }
    for (std::size_t at = 0; const auto& [tensors, row, span] : rows)
      copy_row((*tensors)[name], {row, span.start}, all, {at++}, place->second, span.length);
    gathered.add(name, std::move(all));
  }
  return gathered;
}

// Only within the spans: the rest was never written, and so need not be touched.
void zero_masked_tokens(const Batch& batch, Tensor& output, std::size_t token_axis) {
  if (token_axis == 0 || batch.is_masked.empty()) return;
  const Strides strides(output, token_axis);
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    const auto [start, length] = batch.spans[row];
    for (std::int64_t token = start; token < start + length; ++token) {
      if (!batch.is_masked[(row * strides.tokens) + static_cast<std::size_t>(token)]) continue;
      for (std::size_t block = 0; block < strides.blocks; ++block)
        std::memset(
            static_cast<std::byte*>(output.mutable_data()) + strides.offset({row, token}, block), 0,
            strides.bytes);
    }
  }
}

}  // namespace whereon::batching

#include "batching/batcher.hpp"

#include <cmath>
#include <numeric>

#include "core/elements.hpp"
#include "core/text.hpp"

namespace whereon::batching {
namespace {

// The runtime has contradicted the proof.
class Refuted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where a row's span starts in its portion, which takes the row's own tokens from around that span.
std::int64_t window_of(const Batch& batch, std::size_t row, const Portion& portion) {
  return std::min(batch.spans[row].start, batch.length - portion.length);
}

Tensors inputs_of(const Layout& layout, const Batch& batch, const Portion& portion,
                  const Tensors& inputs) {
  std::vector<Excerpt> rows;
  for (const std::size_t row : portion.rows)
    rows.push_back({&inputs, row, {window_of(batch, row, portion), portion.length}});
  return gather(layout.inputs, rows);
}

Batch untrimmed(Batch batch) {
  std::ranges::fill(batch.spans, Span{0, batch.length});
  return batch;
}

// Integers count as a whole, since a near tie may fall either way.
bool is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double ours = to_double(load(actual, i));
    const double theirs = to_double(load(expected, i));
    if (std::isfinite(theirs)) size += theirs * theirs;
    if (ours != theirs && !(std::isnan(ours) && std::isnan(theirs)))
      error += (ours - theirs) * (ours - theirs);
  }
  return error <= tolerance * tolerance * size;
}

}  // namespace

Tensors names_alone(const Tensors& outputs) {
  Tensors names;
  for (const NamedTensor& each : outputs) names.add(each.name, {});
  return names;
}

std::optional<Batch> Batcher::read(const Tensors& inputs) const {
  if (is_refuted_) return std::nullopt;
  auto batch = read_batch(layout_, model_, inputs);
  if (!batch)
    note_whole("a run's tensors are empty, on a device, differ in their rows or replace a weight");
  return batch;
}

bool Batcher::changes(const Batch& batch) const {
  return (options_.trims && !batch.is_masked.empty()) ||
         (options_.splits &&
          batch.rows() > rows_that_fit(layout_, options_.sizing, batch, batch.length));
}

Tensors Batcher::run_portions(const Batch& batch, const std::vector<Portion>& portions,
                              const Tensors& inputs, const Tensors& outputs, const Run& run) const {
  Tensors whole = names_alone(outputs);
  for (const Portion& portion : portions) {
    Tensors parts = names_alone(outputs);
    run(inputs_of(layout_, batch, portion, inputs), parts);
    for (const auto& [name, part] : parts) {
      const std::size_t tokens = layout_.outputs.at(name);
      Tensor& all = whole[name];
      if (tokens >= part.shape().size())
        throw Refuted(strf("the output {} has too few axes", quote(name)));
      if (all.kind() == Tensor::Kind::none)
        all = zeros_like(part, tokens, batch.rows(), batch.length);
      Shape expected = all.shape();
      expected[tokens] = portion.length;
      expected[0] = std::ssize(portion.rows);
      if (part.shape() != expected || part.dtype() != all.dtype())
        throw Refuted(strf("the shape of the output {} does not follow its rows", quote(name)));
      for (std::size_t i = 0; const std::size_t row : portion.rows) {
        const auto [start, length] = batch.spans[row];
        copy_row(part, {i++, start - window_of(batch, row, portion)}, all, {row, start}, tokens,
                 length);
      }
    }
  }
  if (options_.trims) {
    for (auto& [name, all] : whole) zero_masked_tokens(batch, all, layout_.outputs.at(name));
  }
  return whole;
}

// The shortest row, a middling one and the longest run together as they came, and then each alone.
bool Batcher::check(const Batch& batch, const Tensors& inputs, const Tensors& outputs,
                    const Run& run) const try {
  const bool varies = options_.trims || options_.pads;
  const auto is_cut = [&](const Span& span) { return span.length < batch.length; };
  const bool has_rows = batch.rows() > 1;
  const bool has_lengths = varies && std::ranges::any_of(batch.spans, is_cut);
  if (is_refuted_ || ((has_checked_rows_ || !has_rows) && (has_checked_lengths_ || !has_lengths)))
    return !is_refuted_;

  std::vector<std::size_t> order(batch.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return batch.spans[row].length; });
  Portion few{{order.front(), order[order.size() / 2], order.back()}, batch.length};
  few.rows.erase(std::ranges::unique(few.rows).begin(), few.rows.end());
  const Tensors sample = inputs_of(layout_, batch, few, inputs);
  const Batch cut = read_batch(layout_, model_, sample).value();
  const Batch rows = varies ? cut : untrimmed(cut);
  std::vector<Portion> alone;
  for (std::size_t row = 0; row < rows.rows(); ++row)
    alone.push_back({{row}, rows.spans[row].length});
  std::iota(few.rows.begin(), few.rows.end(), 0);
  Tensors expected = run_portions(rows, {few}, sample, outputs, run);
  for (auto& [name, actual] : run_portions(rows, alone, sample, outputs, run)) {
    for (Tensor* each : {&actual, &expected[name]})
      zero_masked_tokens(rows, *each, layout_.outputs.at(name));
    if (actual.shape() != expected[name].shape() ||
        !is_close(actual, expected[name], options_.tolerance))
      throw Refuted(
          strf("on a few of the rows, {} is not the same alone as in their batch", quote(name)));
  }
  if (has_rows) has_checked_rows_ = true;
  if (has_lengths) has_checked_lengths_ = true;
  return true;
} catch (const Refuted& why) {
  is_refuted_ = true;
  note_whole(why.what());
  return false;
}

void Batcher::run(Batch batch, const Tensors& inputs, Tensors& outputs, const Run& run) const {
  if (!changes(batch) || !check(batch, inputs, outputs, run)) return run(inputs, outputs);
  if (!options_.trims) batch = untrimmed(std::move(batch));
  try {
    const auto portions = plan_portions(layout_, options_.sizing, batch);
    for (auto& [name, result] : run_portions(batch, portions, inputs, outputs, run))
      backends::deliver(std::move(result), outputs[name]);
  } catch (const Refuted& why) {
    is_refuted_ = true;
    note_whole(why.what());
    run(inputs, outputs);
  }
}

std::optional<std::string> Batcher::why_whole() const {
  return has_noted_ ? std::optional(why_whole_) : std::nullopt;
}

void Batcher::note_whole(const std::string& why) const {
  if (is_noting_.exchange(true)) return;
  why_whole_ = why;
  has_noted_ = true;
}

}  // namespace whereon::batching

#include "accuracy/parts.hpp"

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"

namespace whereon {
namespace {

constexpr std::array<std::int64_t, 3> kByRuns{-1};
constexpr std::array<std::int64_t, 3> kByMagnitude{-2};
// Longer axes are sliced in blocks.
constexpr std::size_t kMostSlices = 1024;
constexpr std::size_t kShortestRun = 16;
// Sizes are apart if none lies within this ratio, or if the second ratio is between them.
constexpr double kLeastGap = 8;
constexpr double kFarLarger = 64;
// A slice is 1/N of its neighbour by chance about once in N times. These odds are no chance.
constexpr double kLeastOdds = 256;
constexpr double kLeastValues = 4;

std::size_t run_length(std::size_t count) { return std::max(kShortestRun, count / kMostSlices); }

}  // namespace

std::vector<double> reals_of(const Tensor& tensor) {
  if (tensor.dtype() == DType::float32) {
    const auto values = tensor.values<float>();
    return {values.begin(), values.end()};
  }
  std::vector<double> values(tensor.size() * numbers_per_element(tensor.dtype()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = to_double(load(tensor, i));
  return values;
}

void Parts::Slice::add(double value) {
  if (std::isfinite(value)) add({1, value != 0 ? 1.0 : 0.0, value, value * value, value, value});
}

void Parts::Slice::add(const Slice& other) {
  count += other.count;
  nonzero += other.nonzero;
  sum += other.sum;
  squares += other.squares;
  if (other.least < least) least = other.least;
  if (other.most > most) most = other.most;
}

double Parts::Slice::size() const { return count > 0 ? std::sqrt(squares / count) : 0; }

double Parts::Slice::spread() const {
  return std::sqrt(std::max(0.0, (squares / count) - std::pow(sum / count, 2)));
}

double Parts::Slice::largest() const { return std::max(most, -least); }

// `visit` takes the way's key, how many slices it needs, and the slice of an index.
template <class Visit>
void Parts::for_each_way(std::size_t reference, const std::vector<double>& values,
                         const Visit& visit) const {
  if (values.empty()) return;
  const Shape& shape = references_[reference].shape();
  std::size_t stride = values.size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto length = static_cast<std::size_t>(shape[axis]);
    const std::size_t slices = std::min(length, kMostSlices);
    stride /= length;
    if (length == 1) continue;
    visit(Key{std::ssize(shape), static_cast<std::int64_t>(axis), shape[axis]}, slices,
          [=](std::size_t i) { return i / stride % length * slices / length; });
  }
  // These find what no axis shows: a block, a whole case, or a part whose place varies.
  const std::size_t first = first_runs_[reference];
  const std::size_t end = first_runs_[reference + 1];
  const std::size_t run = run_length(values.size());
  if (end > first)
    visit(kByRuns, end, [=](std::size_t i) { return std::min(first + (i / run), end - 1); });
  constexpr int kLargestExponent = 128;
  visit(kByMagnitude, kLargestExponent + 2, [&](std::size_t i) {
    return static_cast<std::size_t>(std::clamp(std::ilogb(values[i]), -1, kLargestExponent) + 1);
  });
}

Parts::Parts(std::vector<Tensor> references) : references_(std::move(references)) {
  for (std::size_t reference = 0; reference < references_.size(); ++reference) {
    const std::vector<double> values = reals_of(references_[reference]);
    // The last run takes the rest. Fewer values than half a run can be small by chance.
    const std::size_t runs = (values.size() + (kShortestRun / 2)) / run_length(values.size());
    first_runs_.push_back(first_runs_.back() + runs);
    for_each_way(reference, values, [&](const Key& key, std::size_t count, const auto& slice_of) {
      std::vector<Slice>& slices = ways_[key].slices;
      slices.resize(count);
      for (std::size_t i = 0; i < values.size(); ++i) slices[slice_of(i)].add(values[i]);
    });
  }
  for (auto& [key, way] : ways_) divide(key, way);
}

// Whether so many `slices`, the `rest`, of which `first` is the largest, are no mere stragglers of
// the slice `above` them.
bool Parts::lies_apart(const Slice& above, const Slice& first, const Slice& rest,
                       std::size_t slices) {
  double gap = above.size() / first.size();
  if (rest.nonzero < kLeastValues) {
    return first.size() <= 1 ? above.size() >= kFarLarger / 2
                             : above.size() >= kLeastOdds && gap >= kFarLarger;
  }
  // A slice that is mostly zeros looks smaller than its values are.
  gap = std::max(gap, std::sqrt(above.squares / above.nonzero) / rest.largest());
  // A value that is small because its terms cancel still varies as much as its neighbours.
  const bool varies_less = rest.spread() * kLeastGap <= above.spread();
  return gap >= kLeastGap &&
         (varies_less || std::pow(gap, static_cast<double>(slices)) >= kLeastOdds);
}

void Parts::divide(const Key& key, Way& way) {
  std::vector<Slice*> order;
  for (Slice& slice : way.slices) {
    if (slice.count > 0) order.push_back(&slice);
  }
  if (order.size() < 2) return;
  std::ranges::sort(order, std::greater(), &Slice::size);
  // Below this lies only what rounding has left of a zero.
  const double residue = std::min(1e-4, 1e-6 * order.front()->size());
  std::vector<Slice> rests(order.size() + 1);
  std::size_t live = order.size();
  for (std::size_t i = order.size(); i-- > 0;) {
    rests[i] = rests[i + 1];
    rests[i].add(*order[i]);
    if (order[i]->size() > residue) continue;
    rests[i].nonzero = 0;
    live = i;
  }

  std::vector<std::size_t> starts{0};
  for (std::size_t i = 1; i < order.size(); ++i) {
    // Probabilities are one quantity, however small some of them are.
    if (rests[starts.back()].least >= 0 && rests[starts.back()].most <= 1) break;
    const Slice& top = *order[starts.back()];
    const Slice& slice = *order[i];
    const bool is_far_below = key[0] > 0 && i < live && slice.nonzero >= kShortestRun &&
                              slice.size() * kFarLarger <= top.size() &&
                              slice.spread() * kLeastGap <= top.spread();
    if (is_far_below || lies_apart(*order[i - 1], slice, rests[i], std::max(live, i) - i))
      starts.push_back(i);
  }
  way.is_divided = starts.size() > 1;
  starts.push_back(order.size());
  for (std::size_t part = 0; way.is_divided && part + 1 < starts.size(); ++part) {
    Slice whole;
    for (std::size_t i = starts[part]; i < starts[part + 1]; ++i) {
      whole.add(*order[i]);
      order[i]->part = parts_.size();
    }
    parts_.push_back({whole.size(), whole.largest(),
                      rests[starts[part]].nonzero < kLeastValues && whole.size() <= 1,
                      key[0] == key[1] + 1});
  }
}

std::vector<std::vector<std::size_t>> Parts::places_in(std::size_t reference) const {
  std::vector<std::vector<std::size_t>> places;
  if (parts_.empty()) return places;
  const std::vector<double> values = reals_of(references_.at(reference));
  for_each_way(reference, values, [&](const Key& key, std::size_t, const auto& slice_of) {
    const Way& way = ways_.at(key);
    if (!way.is_divided) return;
    std::vector<std::size_t>& parts = places.emplace_back(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) parts[i] = way.slices[slice_of(i)].part;
  });
  return places;
}

}  // namespace whereon

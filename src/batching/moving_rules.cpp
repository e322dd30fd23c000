// The operators that make sizes and constants, or only move elements about.
#include <numeric>
#include <utility>

#include "batching/rules.hpp"
#include "core/text.hpp"

namespace whereon::batching {
namespace {

using Integers = std::vector<std::int64_t>;

Value list_of(Terms terms, bool is_integer = true) {
  return {Axes{Axis::fixed(std::ssize(terms))}, std::move(terms), std::nullopt, is_integer};
}

// The same elements in the same order.
Value laid_out(Value value, Axes axes) {
  if (axes.size() > 1) {
    value.data();
    value.terms.reset();
  }
  value.axes = std::move(axes);
  value.role = Value::Role::none;
  return value;
}

// Some of the elements, or some more than once.
Value taken_from(const Value& value, Axes axes) {
  value.data();
  return {std::move(axes), std::nullopt, value.uniform, value.is_integer};
}

Axes axes_sized(const Terms& terms) {
  Axes axes;
  for (const Term& each : terms) axes.push_back(Axis::sized(each));
  return axes;
}

std::int64_t clamped(std::int64_t index, std::int64_t size) {
  return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
}

std::vector<Value> shape(const Step& step) {
  const Axes& axes = step[0].shape();
  const std::int64_t rank = std::ssize(axes);
  Terms terms;
  for (auto i = clamped(step.node.integer("start"), rank);
       i < clamped(step.node.integer("end", rank), rank); ++i)
    terms.push_back(axes[static_cast<std::size_t>(i)].term());
  return {list_of(terms)};
}

std::vector<Value> constant_of_shape(const Step& step) {
  const model::Attribute* given = step.node.find("value");
  Value value = value_of(given != nullptr ? step.model.values_of(given->tensor.value())
                                          : Tensor(DType::float32, {}));
  value.axes = axes_sized(step[0].elements());
  value.terms.reset();
  constexpr std::int64_t kLongestList = 64;
  if (const auto size = value.axes->size() == 1 ? value.axes->front().size() : std::nullopt;
      size && size <= kLongestList)
    value.terms = Terms(static_cast<std::size_t>(*size), {value.uniform});
  return {value};
}

std::vector<Value> range(const Step& step) {
  const Term start = step[0].elements().at(0);
  const Term limit = step[1].elements().at(0);
  const Term delta = step[2].elements().at(0);
  Axis axis = Axis::fixed(std::nullopt);
  if (limit.rows != 0) throw Unproven("numbers the rows of the batch");
  if (!start.is_fixed() || !limit.is_fixed() || !delta.is_fixed()) {
    if (start != Term{0} || delta != Term{1}) throw Unproven("counts tokens from the end of a row");
    axis = Axis::sized(limit);
    step.layout.counts_positions = true;
  }
  return {{Axes{axis}, std::nullopt, std::nullopt, step[0].is_integer}};
}

std::vector<Value> expand(const Step& step) {
  return {taken_from(step[0], broadcast(step[0].shape(), axes_sized(step[1].elements())))};
}

std::vector<Value> tile(const Step& step) {
  Axes axes = axes_sized(step[1].elements());
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i] = joined({axes[i], step[0].shape().at(i)});
  return {taken_from(step[0], axes)};
}

std::vector<Value> reshape(const Step& step) {
  Terms target = step[1].elements();
  if (!step[0].axes &&
      std::ranges::all_of(target, [](const Term& each) { return each.number() > 0; }))
    return {{axes_sized(target)}};
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (target[i] == Term{0} && step.node.integer("allowzero") == 0)
      target[i] = step[0].shape().at(i).term();
  }
  return {laid_out(step[0], reshaped(step[0].shape(), target))};
}

std::vector<Value> flatten(const Step& step) {
  const Axes& axes = step[0].shape();
  const auto cut = axes.begin() + clamped(step.node.integer("axis", 1), std::ssize(axes));
  return {laid_out(step[0], {joined({axes.begin(), cut}), joined({cut, axes.end()})})};
}

std::vector<Value> squeeze(const Step& step) {
  const Axes& axes = step[0].shape();
  const auto named = step.list(1, "axes");
  Axes left;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!named && !axes[i].size())
      throw Unproven("drops any axis that happens to have one element");
    const bool goes = named
                          ? std::ranges::any_of(
                                *named, [&](auto each) { return axis_in(axes.size(), each) == i; })
                          : axes[i].is_one();
    goes ? axes[i].expect_fixed() : left.push_back(axes[i]);
  }
  return {laid_out(step[0], left)};
}

std::vector<Value> unsqueeze(const Step& step) {
  Axes axes = step[0].shape();
  Integers added = step.list(1, "axes").value();
  for (std::int64_t& each : added)
    each = static_cast<std::int64_t>(axis_in(axes.size() + added.size(), each));
  std::ranges::sort(added);
  for (const std::int64_t each : added)
    axes.insert(axes.begin() + std::min<std::int64_t>(each, std::ssize(axes)), Axis());
  return {laid_out(step[0], axes)};
}

std::vector<Value> transpose(const Step& step) {
  const Axes& axes = step[0].shape();
  Axes moved;
  for (const std::int64_t each : step.node.integers("perm"))
    moved.push_back(axes[axis_in(axes.size(), each)]);
  return {laid_out(step[0], moved.empty() ? Axes(axes.rbegin(), axes.rend()) : moved)};
}

std::vector<Value> concat(const Step& step) {
  if (std::ranges::all_of(step.inputs,
                          [](const Value* each) { return each != nullptr && each->terms; })) {
    Terms all;
    for (const Value* each : step.inputs) append(all, *each->terms);
    return {list_of(all, step[0].is_integer)};
  }
  Axes axes = without_fills(step[0].data());
  const std::size_t along = axis_in(axes.size(), step.node.integer("axis"));
  std::optional<std::int64_t> total = 0;
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    Axes own = step[i].data();
    own.at(along).expect_fixed();
    total = total && own[along].size() ? std::optional(*total + *own[along].size()) : std::nullopt;
    own[along] = axes[along] = Axis();
    axes = without_fills(broadcast(axes, own));
  }
  axes[along] = Axis::fixed(total);
  return {{axes}};
}

std::vector<Value> split(const Step& step) {
  Axes axes = step[0].shape();
  Axis& axis = axes[axis_in(axes.size(), step.node.integer("axis"))];
  axis.expect_fixed();
  const std::int64_t whole = axis.size().value_or(-1);
  const auto count = std::ssize(step.node.outputs);
  const auto sizes = step.list(1, "split");
  std::vector<Value> parts;
  for (std::size_t i = 0; i < step.node.outputs.size(); ++i) {
    axis = Axis::fixed(sizes                             ? sizes->at(i)
                       : whole > 0 && whole % count == 0 ? std::optional(whole / count)
                                                         : std::nullopt);
    parts.push_back(taken_from(step[0], axes));
  }
  return parts;
}

void pick_tokens(const Step& step, const Axis& axis, std::int64_t first, std::int64_t end) {
  if (!axis.is_only(kTokens)) throw Unproven(axis.has(kRows) ? kMixesRows : kSeesPadding);
  if (first < 0 || end < 0) throw Unproven("counts tokens from the end of a row");
  step.layout.counts_positions = true;
  step.layout.picked_tokens = std::max(step.layout.picked_tokens, end);
}

Axis sliced(const Step& step, const Axis& axis, const Term& start, const Term& end,
            const Term& stride) {
  const bool starts_first = start == Term{0} || (start.factor && Term{-*start.factor, start.rows,
                                                                      start.tokens} == axis.term());
  const bool is_prefix = starts_first && stride == Term{1};
  if (is_prefix && (end.number() >= INT32_MAX || (end.factor && end == axis.term()))) return axis;
  if (is_prefix && axis.is_fixed() && end == Term{1, 0, 1}) {  // a table of positions
    step.layout.counts_positions = true;
    return Axis::of(kTokens);
  }
  if (!start.is_fixed() || !end.is_fixed() || !stride.is_fixed())
    throw Unproven("cuts at a place that depends on the size of the batch");
  if (!start.factor || !end.factor || stride.factor != 1) {
    axis.expect_fixed();
    return Axis::fixed(std::nullopt);
  }
  const Integers ends = list_of({start, end}).integers();
  if (!axis.is_fixed()) {
    pick_tokens(step, axis, ends[0], ends[1] >= INT32_MAX ? -1 : ends[1]);
    return Axis::fixed(ends == Integers{0, 1} ? std::optional(1) : std::nullopt);
  }
  const auto size = axis.size();
  return Axis::fixed(size ? std::optional(std::max<std::int64_t>(
                                clamped(ends[1], *size) - clamped(ends[0], *size), 0))
                          : std::nullopt);
}

std::vector<Value> slice(const Step& step) {
  const auto terms = [&](std::size_t input, const char* attribute) {
    if (step.has(input)) return step[input].elements();
    Terms all;
    for (const std::int64_t each : step.node.integers(attribute))
      all.push_back({static_cast<double>(each)});
    return all;
  };
  const Terms starts = terms(1, "starts");
  const Terms ends = terms(2, "ends");
  const Terms strides = step.has(4) ? step[4].elements() : Terms(starts.size(), {1});
  Integers first_axes(starts.size());
  std::iota(first_axes.begin(), first_axes.end(), 0);
  const Integers along = step.list(3, "axes").value_or(first_axes);
  Axes axes = step[0].shape();
  for (std::size_t i = 0; i < along.size(); ++i) {
    Axis& axis = axes[axis_in(axes.size(), along[i])];
    axis = sliced(step, axis, starts.at(i), ends.at(i), strides.at(i));
  }
  if (!step[0].terms || !axes.at(0).size()) return {taken_from(step[0], axes)};
  const Terms& all = *step[0].terms;
  const auto first = all.begin() + clamped(list_of(starts).integers().at(0), std::ssize(all));
  return {list_of({first, first + *axes[0].size()}, step[0].is_integer)};
}

std::vector<Value> gather(const Step& step) {
  Axes axes = step[0].shape();
  const Axes indices = without_fills(step[1].data());
  const auto at =
      axes.begin() + static_cast<std::ptrdiff_t>(axis_in(axes.size(), step.node.integer("axis")));
  if (!at->is_fixed()) {
    if (!step[1].terms) at->expect_fixed();
    for (const std::int64_t index : step[1].integers()) pick_tokens(step, *at, index, index + 1);
  }
  axes.insert(axes.erase(at), indices.begin(), indices.end());
  if (!step[0].terms || !step[1].terms) return {taken_from(step[0], axes)};
  Value picked{axes, Terms(), std::nullopt, step[0].is_integer};
  for (const std::int64_t index : step[1].integers())
    picked.terms->push_back((*step[0].terms)[axis_in(step[0].terms->size(), index)]);
  return {picked};
}

// Along the other axes, an element comes from the same place.
std::vector<Value> gather_elements(const Step& step) {
  const Axes& axes = step[0].data();
  const Axes& indices = step[1].data();
  const std::size_t along = axis_in(axes.size(), step.node.integer("axis"));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (i != along && axes[i] == indices.at(i)) continue;
    axes[i].expect_fixed();
    if (i != along) indices[i].expect_fixed();
  }
  return {{without_fills(indices), std::nullopt, std::nullopt, step[0].is_integer}};
}

std::vector<Value> pad(const Step& step) {
  if (step.has(3)) throw Unproven(kNotFollowed);
  step.expect_shared_from(1);
  Axes axes = without_fills(step[0].data());
  const Integers pads = step.list(1, "pads").value();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t after = pads.at(axes.size() + i);
    if (pads[i] == 0 && after == 0) continue;
    axes[i].expect_fixed();
    const auto size = axes[i].size();
    axes[i] = Axis::fixed(size ? std::optional(*size + pads[i] + after) : std::nullopt);
  }
  return {{axes}};
}

std::vector<Value> triangle(const Step& step) {
  step.expect_shared_from(1);
  const Axes axes = without_fills(step[0].data());
  for (const std::int64_t each : {-1, -2}) {
    const Axis& axis = axes[axis_in(axes.size(), each)];
    if (!axis.is_only(kTokens)) axis.expect_fixed();
    step.layout.counts_positions = step.layout.counts_positions || !axis.is_fixed();
  }
  return {{axes}};
}

}  // namespace

Rules moving_rules() {
  return {{"Shape", shape},
          {"ConstantOfShape", constant_of_shape},
          {"Range", range},
          {"Expand", expand},
          {"Tile", tile},
          {"Reshape", reshape},
          {"Flatten", flatten},
          {"Squeeze", squeeze},
          {"Unsqueeze", unsqueeze},
          {"Transpose", transpose},
          {"Concat", concat},
          {"Split", split},
          {"Slice", slice},
          {"Gather", gather},
          {"GatherElements", gather_elements},
          {"Pad", pad},
          {"Trilu", triangle}};
}

}  // namespace whereon::batching

#include "batching/values.hpp"

#include <algorithm>

#include "core/elements.hpp"

namespace whereon::batching {
namespace {

using MaybeSize = std::optional<std::int64_t>;

MaybeSize as_size(const std::optional<double>& number) {
  constexpr double kLargest = 1e15;
  return number && *number >= 0 && *number < kLargest ? MaybeSize(*number) : std::nullopt;
}

// What is left of `whole` without `part`.
MaybeSize divided(const MaybeSize& whole, const MaybeSize& part) {
  if (!whole || !part) return std::nullopt;
  if (*part == 0 || *whole % *part != 0) throw Unproven(kMixesRows);
  return *whole / *part;
}

// [-1, 768] needs no sizes of the axes that it merges.
std::optional<Axes> with_first_axes_merged(const Axes& axes, const Terms& target) {
  if (target.empty() || target.front() != Term{-1} || axes.size() < target.size())
    return std::nullopt;
  const auto kept = axes.end() - std::ssize(target) + 1;
  const auto is_same = [](const Axis& axis, const Term& term) {
    return term.factor && axis.term() == term;
  };
  if (!std::equal(kept, axes.end(), target.begin() + 1, is_same)) return std::nullopt;
  Axes merged{joined({axes.begin(), kept})};
  merged.insert(merged.end(), kept, axes.end());
  return merged;
}

void resolve_the_open_size(const Axis& all, Terms& target) {
  const auto open = std::ranges::find(target, Term{-1});
  if (open == target.end()) return;
  Term left = all.term();
  for (const Term& each : target) {
    if (&each == &*open) continue;
    left = {divided(as_size(left.factor), as_size(each.factor)), left.rows - each.rows,
            left.tokens - each.tokens};
  }
  *open = left;
}

}  // namespace

Axis Axis::fixed(std::optional<std::int64_t> size) {
  Axis axis;
  axis.append({Factor::Kind::fixed, size});
  return axis;
}

Axis Axis::sized(const Term& term) {
  if (term.is_fixed()) return fixed(as_size(term.factor));
  if (term.factor != 1 && term.rows == 1 && term.tokens == 0 && as_size(term.factor))
    return {{{kRows}, {Factor::Kind::fixed, as_size(term.factor)}}};
  if (term == Term{1, 1, 0}) return of(kRows);
  if (term == Term{1, 0, 1}) return of(kTokens);
  throw Unproven("has a size that depends on the size of the batch");
}

void Axis::append(const Factor& factor) {
  if (factor.kind == Factor::Kind::fixed && factor.size == 1) return;
  if (factor.kind != Factor::Kind::fixed || factors.empty() || factors.back().kind != factor.kind)
    return factors.push_back(factor);
  MaybeSize& size = factors.back().size;
  size = size && factor.size
             ? as_size(static_cast<double>(*size) * static_cast<double>(*factor.size))
             : std::nullopt;
}

bool Axis::has(Factor::Kind kind) const {
  return std::ranges::find(factors, kind, &Factor::kind) != factors.end();
}

std::optional<std::int64_t> Axis::size() const { return as_size(term().number()); }

Term Axis::term() const {
  Term term{1};
  for (const Factor& each : factors) {
    if (each.kind == kRows) ++term.rows;
    if (each.kind == kTokens) ++term.tokens;
    if (each.kind != Factor::Kind::fixed) continue;
    term.factor = term.factor && each.size
                      ? std::optional(*term.factor * static_cast<double>(*each.size))
                      : std::nullopt;
  }
  return term;
}

MaybeFill Axis::fill() const {
  const auto found = std::ranges::find(factors, kTokens, &Factor::kind);
  return term().tokens == 1 ? found->fill : std::nullopt;
}

void Axis::set_fill(const MaybeFill& fill) {
  const bool has_one = term().tokens == 1;
  for (Factor& each : factors) each.fill = has_one && each.kind == kTokens ? fill : std::nullopt;
}

void Axis::expect_fixed() const {
  if (!is_fixed()) throw Unproven(has(kRows) ? kMixesRows : kSeesPadding);
}

bool Value::is_shared() const {
  return (!axes || std::ranges::all_of(*axes, &Axis::is_fixed)) &&
         (!terms || std::ranges::all_of(*terms, &Term::is_fixed));
}

const Axes& Value::shape() const {
  if (!axes) throw Unproven("takes a value whose shape whereon cannot work out");
  return *axes;
}

const Axes& Value::data() const {
  if (terms && !std::ranges::all_of(*terms, &Term::is_fixed))
    throw Unproven("computes with the size of the batch");
  return shape();
}

const Terms& Value::elements() const {
  if (!terms) throw Unproven("takes a size or an axis that only the run decides");
  return *terms;
}

std::vector<std::int64_t> Value::integers() const {
  constexpr double kAsGoodAsEndless = 1e15;
  std::vector<std::int64_t> all;
  for (const Term& each : elements()) {
    const auto number = each.number();
    if (!number) throw Unproven(kNotFollowed);
    all.push_back(
        static_cast<std::int64_t>(std::clamp(*number, -kAsGoodAsEndless, kAsGoodAsEndless)));
  }
  return all;
}

Value value_of(const Tensor& constant) {
  Value value{Axes(), Terms(), std::nullopt, !is_floating(constant.dtype())};
  for (const std::int64_t size : constant.shape()) value.axes->push_back(Axis::fixed(size));
  for (std::size_t i = 0; i < constant.size(); ++i)
    value.terms->push_back({to_double(load(constant, i))});
  if (constant.size() == 1) value.uniform = value.terms->front().factor;
  if (constant.shape().size() > 1) value.terms.reset();
  return value;
}

Axis joined(const Axes& axes) {
  Axis all;
  for (const Axis& axis : axes) {
    for (const Factor& each : axis.factors) all.append(each);
  }
  return all;
}

Axes without_fills(Axes axes) {
  for (Axis& axis : axes) axis.set_fill(std::nullopt);
  return axes;
}

Axes broadcast(const Axes& first, const Axes& second) {
  Axes result = first.size() >= second.size() ? first : second;
  const Axes& shorter = first.size() >= second.size() ? second : first;
  auto at = result.end() - std::ssize(shorter);
  for (const Axis& other : shorter) {
    Axis& axis = *at++;
    if (other.is_one()) continue;
    if (axis.is_one() || (axis.is_fixed() && other.is_fixed() && !axis.size())) {
      axis = other;
    } else if (axis != other) {
      axis.expect_fixed();
      other.expect_fixed();
    }
  }
  return result;
}

// The rows and tokens must come in the same order, with as many elements between them as before.
// One stretch between them may be of unknown size, since the runtime checks the total.
Axes reshaped(const Axes& axes, Terms target) {
  if (auto merged = with_first_axes_merged(axes, target)) return std::move(*merged);
  const Axis all = joined(axes);
  resolve_the_open_size(all, target);
  auto next = all.factors.begin();
  const auto stretch = [&] {
    return next != all.factors.end() && next->kind == Factor::Kind::fixed ? (next++)->size : 1;
  };
  MaybeSize left = stretch();
  int unknown_stretches = 0;
  Axes result;
  for (Term term : target) {
    Axis& axis = result.emplace_back();
    MaybeSize own = as_size(term.factor);
    if (!term.is_fixed() && (!own || term.rows < 0 || term.tokens < 0))
      throw Unproven(kNotFollowed);
    while (!term.is_fixed()) {
      if (next == all.factors.end() || --(next->kind == kRows ? term.rows : term.tokens) < 0 ||
          (!left && own != 1))
        throw Unproven(kMixesRows);
      if (!left) ++unknown_stretches;
      own = divided(own, left.value_or(1));
      axis.append({Factor::Kind::fixed, left.value_or(1)});
      axis.append(*next++);
      left = stretch();
    }
    axis.append({Factor::Kind::fixed, own});
    left = divided(left, own);
  }
  if (next != all.factors.end() || left.value_or(1) != 1 || unknown_stretches + (left ? 0 : 1) > 1)
    throw Unproven(kMixesRows);
  return result;
}

}  // namespace whereon::batching

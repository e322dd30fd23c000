#include "accuracy/scale.hpp"

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"

namespace whereon {
namespace {

// Values are on another scale from this ratio on.
constexpr double kFarLarger = 64;
// Small values have wide gaps among them too, as probabilities do. Those are rounding's to fill.
constexpr double kLeastOutlier = 256;
// A shorter row or column may be small by chance.
constexpr std::size_t kLeastLine = 16;

}  // namespace

Scales::Scales(const Tensor& reference) {
  const std::size_t count = reference.size() * numbers_per_element(reference.dtype());
  const auto width = static_cast<std::size_t>(
      reference.shape().empty() ? 1 : std::max<std::int64_t>(1, reference.shape().back()));
  columns_.resize(std::min(width, count));
  rows_.resize(count / width);
  std::map<int, double> largest_by_exponent;
  for (std::size_t i = 0; i < count; ++i) {
    const double magnitude = std::fabs(
        std::visit([](auto value) { return static_cast<double>(value); }, load(reference, i)));
    if (!std::isfinite(magnitude) || magnitude == 0) continue;
    for (double* largest :
         {&largest_by_exponent[std::ilogb(magnitude)], &rows_[i / width], &columns_[i % width]})
      *largest = std::max(*largest, magnitude);
  }
  find_tiers(largest_by_exponent);
}

void Scales::find_tiers(const std::map<int, double>& largest_by_exponent) {
  tiers_ = {0};
  for (const auto& [exponent, largest] : largest_by_exponent) {
    const double least = std::ldexp(1.0, exponent);
    if (least >= kLeastOutlier && least >= kFarLarger * tiers_.back()) tiers_.push_back(0);
    tiers_.back() = largest;
  }
  if (tiers_.size() > 1 && tiers_.front() == 0)
    tiers_.front() = 1;  // only zeros lie beside the large values
}

double Scales::of(std::size_t index, double magnitude) const {
  const double tier = *std::ranges::lower_bound(tiers_, magnitude);
  const std::size_t width = columns_.size();
  const double row = width >= kLeastLine ? rows_[index / width] : tier;
  const double column = rows_.size() >= kLeastLine ? columns_[index % width] : tier;
  const double line = std::max(1.0, std::min(row, column));
  return line * kFarLarger <= tier ? line : tier;
}

}  // namespace whereon

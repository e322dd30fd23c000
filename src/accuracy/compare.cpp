#include "accuracy/compare.hpp"

#include <cmath>

#include "accuracy/parts.hpp"
#include "core/elements.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

struct Sums {
  double largest_error = 0;
  double largest_expected = 0;
  double largest_elementwise = 0;
  long double dot = 0;
  long double actual_squares = 0;
  long double expected_squares = 0;
  std::size_t nans = 0;
  std::size_t infinities = 0;
  /// Where only one side is finite, or they are not the same NaN or infinity.
  std::size_t misplaced = 0;

  bool is_informative = false;
  /// The error that passes its allowance by the most, and that allowance.
  std::pair<double, double> worst{};

  void add(const Number& actual, const Number& expected, double allowed) {
    const double got = to_double(actual);
    const double wanted = to_double(expected);
    nans += std::isnan(got) ? 1 : 0;
    infinities += std::isinf(got) ? 1 : 0;
    if (!std::isfinite(got) || !std::isfinite(wanted)) {
      misplaced += got == wanted || (std::isnan(got) && std::isnan(wanted)) ? 0 : 1;
      return;
    }
    // Two large integers may differ by less than a double can tell.
    const double error = got == wanted && actual != expected ? 1 : std::fabs(got - wanted);
    is_informative = is_informative || wanted != 0;
    if (error - allowed > worst.first - worst.second) worst = {error, allowed};
    largest_error = std::max(largest_error, error);
    largest_expected = std::max(largest_expected, std::fabs(wanted));
    if (wanted != 0) largest_elementwise = std::max(largest_elementwise, error / std::fabs(wanted));
    dot += static_cast<long double>(got) * wanted;
    actual_squares += static_cast<long double>(got) * got;
    expected_squares += static_cast<long double>(wanted) * wanted;
  }
};

void raise_to(std::optional<double>& worst, double value) {
  worst = std::max(worst.value_or(0), value);
}

// For each number, the magnitude that its error is judged by: the largest in its part.
std::vector<double> scales_of(const Tensor& expected) {
  std::vector<double> scales = reals_of(expected);
  double largest = 0;
  for (const double value : scales)
    largest = std::max(largest, std::isfinite(value) ? std::fabs(value) : 0);
  std::ranges::fill(scales, largest);
  // A part that is smaller still may be only what is left where large values cancel.
  const double least = std::min(1.0, largest / 1000);
  const Parts parts({expected});
  for (const auto& places : parts.places_in(0)) {
    for (std::size_t i = 0; i < scales.size(); ++i) {
      const Parts::Part& part = parts.all()[places[i]];
      scales[i] = std::min(scales[i], std::max(part.largest, part.is_blank ? 1 : least));
    }
  }
  return scales;
}

std::optional<std::string> problem_of(const Tensor& actual, const Tensor& expected,
                                      const Tolerance& tolerance, OutputCheck& check) {
  const DType dtype = expected.dtype();
  if (dtype == DType::string) {
    check.is_informative = check.is_informative || expected.size() != 0;
    if (std::ranges::equal(actual.values<std::string>(), expected.values<std::string>())) return {};
    return "its strings differ";
  }
  Sums sums;
  const bool is_real = is_floating(dtype) || numbers_per_element(dtype) == 2;
  const double absolute = tolerance.relative ? tolerance.absolute : HUGE_VAL;
  const double relative = is_real ? tolerance.relative.value_or(0) : 0;
  const std::vector<double> scales = relative > 0 ? scales_of(expected) : std::vector<double>();
  for (std::size_t i = 0; i < expected.size() * numbers_per_element(dtype); ++i)
    sums.add(load(actual, i), load(expected, i),
             absolute + (relative > 0 ? relative * scales[i] : 0));
  check.is_informative = check.is_informative || sums.is_informative;

  check.nans = std::max(check.nans, sums.nans);
  check.infinities = std::max(check.infinities, sums.infinities);
  raise_to(check.absolute_error, sums.largest_error);
  if (sums.largest_expected > 0) {
    raise_to(check.relative_error, sums.largest_error / sums.largest_expected);
    raise_to(check.elementwise_error, sums.largest_elementwise);
  }
  if (const auto norms = std::sqrt(sums.actual_squares * sums.expected_squares); norms > 0)
    check.cosine = std::min(check.cosine.value_or(1), static_cast<double>(sums.dot / norms));

  if (sums.misplaced != 0)
    return strf("NaN or infinity differs from the reference in {}",
                count_of(sums.misplaced, "element"));
  const auto [error, allowed] = sums.worst;
  if (error <= allowed) return std::nullopt;
  return strf("it is off by {:.3g}, but only {:.3g} is allowed", error, allowed);
}

}  // namespace

void Pairs::add(const Tensor& actual, const Tensor& expected) {
  if (actual.describe() != expected.describe()) {
    if (!misfit) misfit = strf("it is {}, not {}", actual.describe(), expected.describe());
    return;
  }
  if (expected.kind() == Tensor::Kind::tensor) tensors.emplace_back(actual, expected);
  for (std::size_t i = 0; i < expected.items().size(); ++i)
    add(actual.items()[i], expected.items()[i]);
}

void compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance, int run,
             OutputCheck& check) {
  const Pairs pairs(actual, expected);
  auto problem = pairs.misfit;
  for (const auto& [got, wanted] : pairs.tensors) {
    auto own = problem_of(got, wanted, tolerance, check);
    if (!problem) problem = std::move(own);
  }
  if (!problem || check.problem) return;
  check.problem = std::move(problem);
  check.first_failed_run = run;
}

}  // namespace whereon

#include "accuracy/judge.hpp"

#include <cmath>

#include "accuracy/compare.hpp"
#include "core/elements.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

// Standard errors. Another sample of this size then stays within the bound 24 times in 25.
constexpr double kMarginOfMeans = 2.5;
// The worst vector has no such statistics.
constexpr double kMarginOfWorst = 1.5;
// A wrong class is rare but costly, so a sample often has none. It has more of the vectors that
// this many times their error would tip over, and each of those counts as that fraction of one.
constexpr double kMagnifier = 10;
// A vector this short, such as two logits, can pass through zero and so reverse.
constexpr std::size_t kMostThatReverse = 3;
// So that equal outputs meet a bound of 1, however the sums round.
constexpr double kRounding = 1e-12;

// Among fewer, a row's neighbours are far apart, and stay more easily than in an index.
constexpr std::size_t kRowsToTrust = 40;

constexpr const char* kIsRandom = "it is random, and differs between two runs of the reference";

std::string cannot_compare(const std::string& output, const std::string& why) {
  return strf("{} {}: {}", quote(output), kNotComparable, why);
}

}  // namespace

Judge::Judge(std::vector<Tensors> expected, std::vector<Tensor> real, std::vector<Bound> bounds,
             const Tolerance& tolerance, const std::vector<std::string>& random)
    : expected_(std::move(expected)),
      real_(std::move(real)),
      bounds_(std::move(bounds)),
      tolerance_(bounds_.empty() ? tolerance : Tolerance()) {
  real_.resize(expected_.size());
  std::vector<std::string> names;
  std::map<std::string, std::vector<Tensor>> floating;
  for (std::size_t index = 0; index < expected_.size(); ++index) {
    for (const auto& [name, value] : expected_[index]) {
      checks_.push_back({.name = name, .case_index = index, .is_informative = false});
      if (!floating.contains(name)) names.push_back(name);
      std::vector<Tensor>& found = floating[name];
      const Pairs plain(value, value);
      for (const auto& pair : plain.tensors) {
        if (is_floating(pair.first.dtype())) found.push_back(pair.first);
      }
    }
  }
  for (const std::string& name : names)
    outputs_.push_back({name, Parts(floating[name]), contains(random, name)});
}

void Judge::add(const Tensors& actual) {
  const std::size_t index = added_ % expected_.size();
  const auto run = static_cast<int>((added_++ / expected_.size()) + 1);
  for (Output& output : index == 0 ? std::span(outputs_) : std::span<Output>()) {
    output.whole.clear();
    output.by_part.assign(output.parts.all().size(), {});
    output.tensors = 0;
    output.pooled.clear();
    output.got_rows.clear();
    output.wanted_rows.clear();
    output.row_cases.clear();
  }
  for (OutputCheck& check :
       std::ranges::equal_range(checks_, index, {}, &OutputCheck::case_index)) {
    Output& output = *std::ranges::find(outputs_, check.name, &Output::name);
    if (output.is_random) {
      output.incomparable = kIsRandom;
      check.problem = strf("{}: {}", kNotComparable, kIsRandom);
      check.first_failed_run = 1;
      continue;
    }
    const Tensor& expected = expected_[index][check.name];
    compare(actual[check.name], expected, tolerance_, run, check);
    const Pairs pairs(actual[check.name], expected);
    if (!output.incomparable) output.incomparable = pairs.misfit;
    if (output.incomparable) continue;
    output.whole.emplace_back();
    output.pooled.emplace_back();
    for (Tallies& cases : output.by_part) cases.emplace_back();
    for (const auto& [got, wanted] : pairs.tensors) {
      if (is_floating(wanted.dtype())) {
        add_vectors(got, wanted, output);
        add_rows(got, wanted, real_[index], output);
      } else {
        add_labels(got, wanted, output.whole.back());
      }
    }
  }
  // This is costly, and a tolerance has no use for it.
  if (index + 1 == expected_.size() && !tolerance_.relative)
    std::ranges::for_each(outputs_, compare_neighbours);
}

void Judge::add_rows(const Tensor& actual, const Tensor& expected, const Tensor& real,
                     Output& output) {
  const std::vector<Row> got = rows_of(actual, real);
  const std::vector<Row> wanted = rows_of(expected, real);
  output.has_tokens = output.has_tokens || expected.shape().size() == 3;
  for (std::size_t i = 0; i < wanted.size(); ++i)
    output.pooled.back().add_vector(got[i], wanted[i]);
  append(output.got_rows, got);
  append(output.wanted_rows, wanted);
  output.row_cases.resize(output.wanted_rows.size(), output.whole.size() - 1);
}

std::optional<std::size_t> Judge::Output::width() const {
  if (wanted_rows.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax_element(wanted_rows, {}, std::ranges::size);
  return least->size() == most->size() ? std::optional(most->size()) : std::nullopt;
}

void Judge::compare_neighbours(Output& output) {
  if (output.wanted_rows.size() < kLeastRows || output.width().value_or(0) < 2) return;
  const auto shares = neighbours_kept(output.got_rows, output.wanted_rows);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    Tally& tally = output.whole[output.row_cases[i]];
    tally.rows += shares[i] ? 1 : 0;
    tally.lost_neighbours += 1 - shares[i].value_or(1);
  }
}

// A label is right or wrong.
void Judge::add_labels(const Tensor& actual, const Tensor& expected, Tally& tally) {
  for (std::size_t i = 0; i < expected.size() * numbers_per_element(expected.dtype()); ++i) {
    const bool is_equal = expected.dtype() == DType::string
                              ? actual.values<std::string>()[i] == expected.values<std::string>()[i]
                              : load(actual, i) == load(expected, i);
    tally.squared_size = ++tally.vectors;
    if (is_equal) continue;
    tally.cosine_loss = tally.squared_error = ++tally.disagreements;
    tally.worst_loss = 1;
  }
}

void Judge::add_vectors(const Tensor& actual, const Tensor& expected, Output& output) {
  const std::vector<double> got = reals_of(actual);
  const std::vector<double> wanted = reals_of(expected);
  const auto width =
      static_cast<std::size_t>(expected.shape().empty() ? 1 : expected.shape().back());
  output.has_lone_numbers = output.has_lone_numbers || width == 1;
  for (std::size_t i = 0; i < wanted.size(); ++i)
    output.has_stray_nan =
        output.has_stray_nan || (!std::isfinite(got[i]) && std::isfinite(wanted[i]));
  const auto ways = output.parts.places_in(output.tensors++);
  for (std::size_t start = 0; start < wanted.size(); start += width) {
    output.whole.back().add_vector(std::span(got).subspan(start, width),
                                   std::span(wanted).subspan(start, width));
    std::map<std::size_t, std::array<std::vector<double>, 2>> pieces;
    for (const auto& places : ways) {
      for (std::size_t i = start; i < start + width; ++i) {
        auto& [its_got, its_wanted] = pieces[places[i]];
        its_got.push_back(got[i]);
        its_wanted.push_back(wanted[i]);
      }
    }
    for (const auto& [part, piece] : pieces) {
      Tally& tally = output.by_part[part].back();
      tally.add_vector(piece[0], piece[1]);
      if (output.parts.all()[part].is_blank)
        tally.squared_size += static_cast<double>(piece[0].size());
    }
  }
}

void Judge::Tally::add_vector(std::span<const double> got, std::span<const double> wanted) {
  double dot = 0;
  double got_squares = 0;
  double wanted_squares = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!std::isfinite(got[i]) || !std::isfinite(wanted[i])) continue;
    dot += got[i] * wanted[i];
    got_squares += got[i] * got[i];
    wanted_squares += wanted[i] * wanted[i];
    squared_error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
  }
  squared_size += wanted_squares;
  if (got_squares == 0 && wanted_squares == 0) return;
  const double norms = std::sqrt(got_squares * wanted_squares);
  const double loss = norms > 0 ? std::max(0.0, 1 - (dot / norms)) : 1;
  const auto top = static_cast<std::size_t>(std::ranges::max_element(wanted) - wanted.begin());
  vectors += 1;
  cosine_loss += loss;
  worst_loss = std::max(worst_loss, loss);
  disagreements += &*std::ranges::max_element(got) != &got[top] ? 1 : 0;

  for (const double factor : {kMagnifier, -kMagnifier}) {
    const auto magnified = [&](std::size_t i) {
      return wanted[i] + (factor * (got[i] - wanted[i]));
    };
    bool tips = false;
    for (std::size_t i = 0; i < wanted.size() && !tips; ++i) tips = magnified(i) > magnified(top);
    likely_disagreements += tips ? 0.5 / kMagnifier : 0;
    if (wanted.size() <= kMostThatReverse && wanted_squares + (factor * (dot - wanted_squares)) < 0)
      likely_cosine_loss += 1 / kMagnifier;
  }
}

std::optional<double> Judge::loss_of(const Tallies& cases, Metric metric, bool with_margin) {
  const auto part = metric == Metric::error        ? &Tally::squared_error
                    : metric == Metric::argmax     ? &Tally::disagreements
                    : metric == Metric::neighbours ? &Tally::lost_neighbours
                                                   : &Tally::cosine_loss;
  const auto whole = metric == Metric::error        ? &Tally::squared_size
                     : metric == Metric::neighbours ? &Tally::rows
                                                    : &Tally::vectors;
  double parts = 0;
  double wholes = 0;
  for (const Tally& tally : cases) {
    parts += tally.*part;
    wholes += tally.*whole;
  }
  if (wholes == 0) return std::nullopt;
  if (metric == Metric::worst_cosine) {
    return std::ranges::max(cases, {}, &Tally::worst_loss).worst_loss *
           (with_margin ? kMarginOfWorst : 1);
  }
  double loss = parts / wholes;
  if (const auto count = static_cast<double>(cases.size()); with_margin && count > 1) {
    double spread = 0;
    double likely = 0;
    for (const Tally& tally : cases) {
      spread += std::pow(tally.*part - (loss * tally.*whole), 2);
      likely += metric == Metric::cosine ? tally.likely_cosine_loss : tally.likely_disagreements;
    }
    loss += kMarginOfMeans * std::sqrt(spread * count / (count - 1)) / wholes;
    if (metric == Metric::cosine || metric == Metric::argmax)
      loss = std::max(loss, likely / wholes);
  }
  return metric == Metric::error ? std::sqrt(loss) : loss;
}

std::optional<Judge::Loss> Judge::worst_loss(const Output& output, Metric metric,
                                             bool with_margin) {
  const bool is_pooled = metric == Metric::pooled_cosine && output.has_tokens;
  if (metric == Metric::pooled_cosine) metric = Metric::cosine;
  const auto whole = loss_of(is_pooled ? output.pooled : output.whole, metric, with_margin);
  if (!whole || output.incomparable || output.has_stray_nan) return std::nullopt;
  Loss worst{*whole};
  if (is_pooled || metric == Metric::neighbours) return worst;  // an index takes its rows whole
  for (std::size_t i = 0; i < output.by_part.size(); ++i) {
    const Parts::Part& part = output.parts.all()[i];
    if (metric == Metric::argmax && (!part.divides_vectors || part.is_blank)) continue;
    double loss =
        loss_of(output.by_part[i], metric == Metric::argmax ? metric : Metric::error, with_margin)
            .value_or(0);
    // A part may be one number wide, and its length matters to the direction of the whole. So its
    // cosine is that of two vectors of the same length that are as far apart.
    if (metric == Metric::cosine || metric == Metric::worst_cosine)
      loss = std::min(1.0, loss * loss / 2);
    if (loss > worst.value) worst = {loss, &part};
  }
  return worst;
}

Accuracy Judge::accuracy_of(const Output& output) {
  const auto share = [&](Metric metric) -> std::optional<double> {
    const auto loss = worst_loss(output, metric, false);
    if (!loss) return std::nullopt;
    return metric == Metric::error ? loss->value : 1 - loss->value;
  };
  Accuracy accuracy{.output = output.name,
                    .cosine = share(Metric::cosine),
                    .worst_cosine = share(Metric::worst_cosine),
                    .error = share(Metric::error),
                    .argmax = share(Metric::argmax),
                    .pooled_cosine = share(Metric::pooled_cosine),
                    .neighbours = share(Metric::neighbours),
                    .width = output.width()};
  for (const Tally& tally : output.whole)
    accuracy.vectors += static_cast<std::size_t>(tally.vectors);
  return accuracy;
}

std::vector<Accuracy> Judge::accuracy() const {
  std::vector<Accuracy> all(outputs_.size());
  std::ranges::transform(outputs_, all.begin(), accuracy_of);
  return all;
}

Judgement Judge::judge(bool for_other_inputs) const {
  Judgement result;
  const auto miss = [&](std::string how, double ratio) {
    result.missed.push_back(std::move(how));
    result.error_ratio = std::max(result.error_ratio, ratio);
  };
  for (const Output& output : outputs_) {
    if (output.incomparable && !bounds_.empty()) {
      result.is_comparable = false;
      miss(cannot_compare(output.name, *output.incomparable), INFINITY);
    } else if (output.has_stray_nan) {
      miss(quote(output.name) + " has NaN or infinity where the reference has none", INFINITY);
    }
  }
  if (!result.missed.empty()) return result;
  for (const Bound& bound : bounds_) {
    const double allowed =
        (bound.metric == Metric::error ? bound.value : 1 - bound.value) + kRounding;
    if (bound.metric == Metric::neighbours && added_ % expected_.size() != 0) continue;
    const bool is_linear =
        contains(std::array{Metric::error, Metric::argmax, Metric::neighbours}, bound.metric);
    bool was_judged = false;
    for (const Output& output : outputs_) {
      if (!bound.covers(output.name)) continue;
      const Accuracy measured = accuracy_of(output);
      if (measured.vectors == 0) continue;  // both sides are all zero
      was_judged = true;
      if (bound.metric == Metric::neighbours && !measured.neighbours) {
        result.is_comparable = false;
        const std::size_t rows = measured.width.value_or(0) > 1 ? output.wanted_rows.size() : 0;
        miss(cannot_compare(
                 output.name,
                 strf("neighbours needs {} rows that are vectors of one width, and it has {}",
                      kLeastRows, rows)),
             INFINITY);
        continue;
      }
      const auto [loss, part] =
          worst_loss(output, bound.metric, for_other_inputs).value_or(Loss{1});
      const double ratio = std::pow(loss / allowed, is_linear ? 2 : 1);
      result.error_ratio = std::max(result.error_ratio, ratio);
      if (loss <= allowed) continue;
      const bool is_close =
          worst_loss(output, bound.metric, false).value_or(Loss{1}).value <= allowed;
      miss(strf("{} has {}{}, which {} {}", quote(output.name), figure_text(measured, bound.metric),
                part != nullptr ? strf(" among its values of about {:.2g}", part->size) : "",
                is_close ? "leaves other inputs too little margin to" : "misses", bound.text),
           ratio);
    }
    if (!was_judged)
      miss(strf("{} has nothing to judge: the outputs are empty or zero", bound.text), INFINITY);
  }
  return result;
}

std::vector<Diagnostic> Judge::caveats() const {
  std::vector<Diagnostic> found;
  for (const Output& output : outputs_) {
    const auto warn = [&](const std::string& why) {
      found.push_back({Level::warning, "weak_bound", strf("{} {}", quote(output.name), why)});
    };
    const auto has = [&](const auto& wanted) {
      return std::ranges::any_of(
          bounds_, [&](const Bound& each) { return each.covers(output.name) && wanted(each); });
    };
    const auto vectors = static_cast<double>(accuracy_of(output).vectors);
    if (output.incomparable) {
      if (bounds_.empty())
        found.push_back(
            {Level::warning, "not_comparable", cannot_compare(output.name, *output.incomparable)});
    } else if (!bounds_.empty() && !has([](const Bound&) { return true; })) {
      warn("has no bound, so it may be far off");
    } else if (output.has_lone_numbers && !bounds_.empty() &&
               !has([](const Bound& each) { return each.metric == Metric::error; })) {
      warn("has one number to a vector, of which only error= says anything");
    } else if (has([&](const Bound& each) {
                 return each.metric == Metric::argmax && vectors * (1 - each.value) < 1;
               })) {
      warn(strf("has only {} vectors, too few to show that its argmax bound holds in general",
                vectors));
    } else if (const std::size_t rows = output.wanted_rows.size();
               rows >= kLeastRows && rows < kRowsToTrust &&
               has([](const Bound& each) { return each.metric == Metric::neighbours; })) {
      warn(strf("has only {} rows, whose neighbours stay more easily than among many", rows));
    }
  }
  return found;
}

}  // namespace whereon

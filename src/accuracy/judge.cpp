#include "accuracy/judge.hpp"

#include <cmath>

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

std::string cannot_compare(const std::string& output, const std::string& why) {
  return strf("{} cannot be compared: {}", quote(output), why);
}

void collect_floating(const Tensor& value, std::vector<Tensor>& found) {
  if (value.kind() != Tensor::Kind::tensor) {
    for (const Tensor& item : value.items()) collect_floating(item, found);
  } else if (is_floating(value.dtype())) {
    found.push_back(value);
  }
}

}  // namespace

Judge::Judge(std::vector<Tensors> expected, const std::vector<std::string>& random)
    : expected_(std::move(expected)) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<Tensor>> floating;
  for (const Tensors& outputs : expected_) {
    for (const auto& [name, tensor] : outputs) {
      if (!floating.contains(name)) names.push_back(name);
      collect_floating(tensor, floating[name]);
    }
  }
  for (const std::string& name : names) {
    Output& output = outputs_.emplace_back(Output{name, Parts(floating[name])});
    output.by_part.resize(output.parts.all().size());
    if (contains(random, name)) output.incomparable = kIsRandom;
  }
}

void Judge::add(const Tensors& actual) {
  for (const auto& [name, tensor] : expected_.at(added_++)) {
    Output& output = *std::ranges::find(outputs_, name, &Output::name);
    output.whole.emplace_back();
    for (Tallies& cases : output.by_part) cases.emplace_back();
    add_value(actual[name], tensor, output);
  }
}

void Judge::add_value(const Tensor& actual, const Tensor& expected, Output& output) {
  if (output.incomparable) return;
  if (actual.describe() != expected.describe()) {
    output.incomparable =
        strf("it is {} where the reference is {}", actual.describe(), expected.describe());
  } else if (expected.kind() != Tensor::Kind::tensor) {
    for (std::size_t i = 0; i < expected.items().size(); ++i)
      add_value(actual.items()[i], expected.items()[i], output);
  } else if (is_floating(expected.dtype())) {
    add_vectors(actual, expected, output);
  } else {  // a label is right or wrong
    Tally& tally = output.whole.back();
    for (std::size_t i = 0; i < expected.size() * numbers_per_element(expected.dtype()); ++i) {
      const bool is_equal =
          expected.dtype() == DType::string
              ? actual.values<std::string>()[i] == expected.values<std::string>()[i]
              : load(actual, i) == load(expected, i);
      tally.squared_size = ++tally.vectors;
      if (is_equal) continue;
      tally.cosine_loss = tally.squared_error = ++tally.disagreements;
      tally.worst_loss = 1;
    }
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
  const auto part = metric == Metric::error    ? &Tally::squared_error
                    : metric == Metric::argmax ? &Tally::disagreements
                                               : &Tally::cosine_loss;
  const auto whole = metric == Metric::error ? &Tally::squared_size : &Tally::vectors;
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
    if (metric != Metric::error) loss = std::max(loss, likely / wholes);
  }
  return metric == Metric::error ? std::sqrt(loss) : loss;
}

std::optional<Judge::Loss> Judge::worst_loss(const Output& output, Metric metric,
                                             bool with_margin) {
  const auto whole = loss_of(output.whole, metric, with_margin);
  if (!whole || output.incomparable || output.has_stray_nan) return std::nullopt;
  Loss worst{*whole};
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
  Accuracy accuracy{output.name, share(Metric::cosine), share(Metric::worst_cosine),
                    share(Metric::error), share(Metric::argmax)};
  for (const Tally& tally : output.whole)
    accuracy.vectors += static_cast<std::size_t>(tally.vectors);
  return accuracy;
}

std::vector<Accuracy> Judge::accuracy() const {
  std::vector<Accuracy> all(outputs_.size());
  std::ranges::transform(outputs_, all.begin(), accuracy_of);
  return all;
}

Judgement Judge::judge(const std::vector<Bound>& bounds, bool for_other_inputs) const {
  Judgement result;
  const auto miss = [&](std::string how, double ratio) {
    result.missed.push_back(std::move(how));
    result.error_ratio = std::max(result.error_ratio, ratio);
  };
  for (const Output& output : outputs_) {
    if (output.incomparable && !bounds.empty()) {
      result.is_comparable = false;
      miss(cannot_compare(output.name, *output.incomparable), INFINITY);
    } else if (output.has_stray_nan) {
      miss(quote(output.name) + " has NaN or infinity where the reference has none", INFINITY);
    }
  }
  if (!result.missed.empty()) return result;
  for (const Bound& bound : bounds) {
    const double allowed =
        (bound.metric == Metric::error ? bound.value : 1 - bound.value) + kRounding;
    const int power = bound.metric == Metric::error || bound.metric == Metric::argmax ? 2 : 1;
    bool was_judged = false;
    for (const Output& output : outputs_) {
      if (!bound.covers(output.name)) continue;
      const Accuracy measured = accuracy_of(output);
      if (measured.vectors == 0) continue;  // both sides are all zero
      was_judged = true;
      const auto [loss, part] =
          worst_loss(output, bound.metric, for_other_inputs).value_or(Loss{1});
      const double ratio = std::pow(loss / allowed, power);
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

std::vector<Diagnostic> Judge::caveats(const std::vector<Bound>& bounds) const {
  std::vector<Diagnostic> found;
  for (const Output& output : outputs_) {
    const auto warn = [&](const std::string& why) {
      found.push_back({Level::warning, "weak_bound", strf("{} {}", quote(output.name), why)});
    };
    const auto has = [&](const auto& wanted) {
      return std::ranges::any_of(
          bounds, [&](const Bound& each) { return each.covers(output.name) && wanted(each); });
    };
    const auto vectors = static_cast<double>(accuracy_of(output).vectors);
    if (output.incomparable) {
      if (bounds.empty())
        found.push_back(
            {Level::warning, "not_comparable", cannot_compare(output.name, *output.incomparable)});
    } else if (!bounds.empty() && !has([](const Bound&) { return true; })) {
      warn("has no bound, so it may be far off");
    } else if (output.has_lone_numbers && !bounds.empty() &&
               !has([](const Bound& each) { return each.metric == Metric::error; })) {
      warn("has one number to a vector, of which only error= says anything");
    } else if (has([&](const Bound& each) {
                 return each.metric == Metric::argmax && vectors * (1 - each.value) < 1;
               })) {
      warn(strf("has only {} vectors, too few to show that its argmax bound holds in general",
                vectors));
    }
  }
  return found;
}

}  // namespace whereon

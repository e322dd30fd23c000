#include "accuracy/bounds.hpp"

#include <cmath>

#include "accuracy/rows.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

constexpr std::array<std::string_view, 6> kMetrics{"cosine", "worst_cosine",  "error",
                                                   "argmax", "pooled_cosine", "neighbours"};

// An output's name may hold anything, so the text is taken apart from its end.
Bound parse_bound(std::string_view text) {
  const std::string example = "write a bound as cosine=0.998, or OUTPUT:argmax=0.99";
  const auto equals = text.rfind('=');
  if (equals == std::string_view::npos)
    throw Error(ErrorCode::config, strf("the bound {} has no value", quote(text)), {}, {example});
  const auto colon = text.rfind(':', equals);
  const std::string name =
      one_of("bound", replace_all(text.substr(0, equals).substr(colon + 1), "-", "_"),
             {kMetrics.begin(), kMetrics.end()});
  Bound bound{.text = {},
              .output = {},
              .metric = static_cast<Metric>(std::ranges::find(kMetrics, name) - kMetrics.begin()),
              .value = parse_number(trim(text.substr(equals + 1))).value_or(NAN)};
  if (std::isnan(bound.value) || bound.value < 0 || bound.value > 1) {
    throw Error(ErrorCode::config, strf("the bound {} needs a number from 0 to 1", quote(text)), {},
                {example});
  }
  if (colon != std::string_view::npos) bound.output = trim(text.substr(0, colon));
  bound.text = strf("{}{}={}", bound.output ? *bound.output + ":" : "", name, bound.value);
  return bound;
}

std::optional<double> figure_of(const Accuracy& accuracy, Metric metric) {
  return std::array{accuracy.cosine, accuracy.worst_cosine,  accuracy.error,
                    accuracy.argmax, accuracy.pooled_cosine, accuracy.neighbours}
      .at(static_cast<std::size_t>(metric));
}

// Rounded down, so that a miss never reads as the bound itself.
std::string share_text(double value, int digits) {
  const double scale = std::pow(10, digits);
  return strf("{:.{}f}", std::floor((value * scale) + 1e-6) / scale, digits);
}

}  // namespace

std::vector<Bound> parse_bounds(const std::vector<std::string>& texts, const ModelInfo& model) {
  std::vector<Bound> bounds;
  for (const auto& text : texts) {
    const auto& output = bounds.emplace_back(parse_bound(text)).output;
    if (output && !contains(names_of(model.outputs), *output))
      throw not_in_model("output", *output, names_of(model.outputs), ErrorCode::config);
  }
  return bounds;
}

std::vector<std::string> texts_of(const std::vector<Bound>& bounds) {
  std::vector<std::string> texts(bounds.size());
  std::ranges::transform(bounds, texts.begin(), &Bound::text);
  return texts;
}

std::string figure_text(const Accuracy& accuracy, Metric metric) {
  const std::string_view name = kMetrics.at(static_cast<std::size_t>(metric));
  const auto value = figure_of(accuracy, metric);
  if (!value) return accuracy.cosine ? strf("{} not measured", name) : "cannot be compared";
  if (metric == Metric::pooled_cosine) return strf("{} {}", name, share_text(*value, 5));
  if (metric == Metric::error) return strf("error {:.3g}", *value);
  if (metric != Metric::cosine) return strf("{} {}", name, share_text(*value, 4));
  return strf("cosine {} (worst {})", share_text(*value, 5),
              share_text(accuracy.worst_cosine.value_or(0), 3));
}

std::string accuracy_text(const std::vector<Accuracy>& accuracy,
                          const std::vector<std::string>& accept) {
  std::vector<std::string> parts;
  for (const auto& text :
       accept.empty() ? std::vector<std::string>{"cosine=1", "error=0"} : accept) {
    const Bound bound = parse_bound(text);
    const auto badness = [&](const Accuracy& each) {
      const auto value = bound.covers(each.output) ? figure_of(each, bound.metric) : std::nullopt;
      return !value ? -1 : bound.metric == Metric::error ? *value : 1 - *value;
    };
    const auto worst = std::ranges::max_element(accuracy, {}, badness);
    if (worst == accuracy.end()) continue;
    const std::string part =
        (accuracy.size() > 1 ? worst->output + ": " : "") + figure_text(*worst, bound.metric);
    if (!contains(parts, part)) parts.push_back(part);
  }
  return join(parts);
}

std::vector<std::string> effects_of(const std::vector<Accuracy>& accuracy) {
  std::vector<std::string> effects;
  for (const Accuracy& each : accuracy) {
    const auto is_named = [name = lower(each.output)](const Names& words) {
      return std::ranges::any_of(words, [&](auto word) { return mentions(name, word); });
    };
    const bool is_scores = is_named({"logit", "score", "prob", "softmax", "class", "label"});
    const bool is_embedding = is_named({"embed", "hidden", "pool", "feature"});
    if (each.width.value_or(0) < 2) continue;
    if (each.argmax && (is_scores || !is_embedding)) {
      effects.push_back(strf("{}: the top class stays the same in {:.0f} of {}", each.output,
                             *each.argmax * static_cast<double>(each.vectors),
                             count_of(each.vectors, "vector")));
    }
    if (each.neighbours && (is_embedding || !is_scores)) {
      effects.push_back(strf("{}: on average, {} of a row's {} nearest rows stay the same",
                             each.output, share_text(*each.neighbours * kNeighbours, 2),
                             kNeighbours));
    }
  }
  return effects;
}

}  // namespace whereon

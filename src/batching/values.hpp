#pragma once

#include <optional>
#include <stdexcept>
#include <vector>

#include <whereon/tensor.hpp>

// What the proof knows of a graph's values, for any number of rows and of tokens.
namespace whereon::batching {

/// Why the graph does not show what was to be proven. It reads as the end of a sentence about a
/// node.
class Unproven : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr const char* kMixesRows = "mixes the rows of a batch";
inline constexpr const char* kSeesPadding = "lets masked tokens change the others";
inline constexpr const char* kNotFollowed = "is used in a way that whereon cannot follow";

/// The value at the masked tokens, wherever the other tokens of an element are real.
struct Fill {
  double value = 0;
  /// Else something of an ordinary size has been added, and it tells only that the value is huge.
  bool is_exact = true;
};
using MaybeFill = std::optional<Fill>;

inline bool is_zero(const MaybeFill& fill) { return fill && fill->is_exact && fill->value == 0; }
/// So low that a softmax makes 0 of it.
inline bool is_abyss(const MaybeFill& fill) { return fill && fill->value <= -1e3; }

/// An axis is a product of these, the slowest first, so that a `Reshape` can be followed.
struct Factor {
  enum class Kind : std::uint8_t { fixed, rows, tokens };

  Kind kind = Kind::fixed;
  /// Of a fixed one, where it is known. It never depends on the numbers of rows and tokens.
  std::optional<std::int64_t> size{};
  MaybeFill fill{};

  bool operator==(const Factor& other) const { return kind == other.kind && size == other.size; }
};

inline constexpr Factor::Kind kRows = Factor::Kind::rows;
inline constexpr Factor::Kind kTokens = Factor::Kind::tokens;

/// One element of a small tensor, such as a shape: `factor` times powers of those two numbers.
struct Term {
  /// The power of a term that depends on the number in some other way.
  static constexpr int kSomehow = -1000;

  std::optional<double> factor{};
  int rows = 0;
  int tokens = 0;

  bool is_fixed() const { return rows == 0 && tokens == 0; }
  std::optional<double> number() const { return is_fixed() ? factor : std::nullopt; }
  bool operator==(const Term&) const = default;
};
using Terms = std::vector<Term>;

struct Axis {
  /// None for a size of 1. No two fixed ones are neighbours.
  std::vector<Factor> factors{};

  static Axis fixed(std::optional<std::int64_t> size);
  static Axis of(Factor::Kind kind) { return {{{kind}}}; }
  /// Throws unless the term is fixed, or just the number of rows or of tokens.
  static Axis sized(const Term& term);

  void append(const Factor& factor);
  bool has(Factor::Kind kind) const;
  bool is_only(Factor::Kind kind) const { return factors.size() == 1 && has(kind); }
  bool is_fixed() const { return !has(Factor::Kind::rows) && !has(Factor::Kind::tokens); }
  bool is_one() const { return factors.empty(); }
  /// Of a fixed one, where it is known.
  std::optional<std::int64_t> size() const;
  Term term() const;
  MaybeFill fill() const;
  void set_fill(const MaybeFill& fill);
  /// Throws unless it is fixed.
  void expect_fixed() const;

  bool operator==(const Axis&) const = default;
};
using Axes = std::vector<Axis>;

struct Value {
  /// Empty where not even the rank is known, which is only so for a value that `is_shared`.
  std::optional<Axes> axes{};
  /// Its elements, if it is small and they are known in some way.
  std::optional<Terms> terms{};
  /// The value that all its elements have.
  std::optional<double> uniform{};
  bool is_integer = false;
  /// It is the mask, or each row's count of real tokens.
  enum class Role : std::uint8_t { none, mask, lengths } role = Role::none;

  /// It is the same for any rows and any number of tokens.
  bool is_shared() const;
  /// Throws where the rank is not known.
  const Axes& shape() const;
  /// The same, for a value that a node computes with: it must not tell how large the batch is.
  const Axes& data() const;
  /// Throws unless they are known.
  const Terms& elements() const;
  std::vector<std::int64_t> integers() const;
};

Value value_of(const Tensor& constant);
/// The one axis that these make.
Axis joined(const Axes& axes);
Axes without_fills(Axes axes);
/// As ONNX broadcasts. Throws where rows or tokens would meet something else.
Axes broadcast(const Axes& first, const Axes& second);
/// `target` may have one term of -1.
Axes reshaped(const Axes& axes, Terms target);

}  // namespace whereon::batching

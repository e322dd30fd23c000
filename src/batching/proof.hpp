#pragma once

#include <map>
#include <optional>

#include "model/model_file.hpp"

// What a model's graph proves about the rows of a batch and their padding. It needs no runtime.
namespace whereon::batching {

/// An input with a value for each token of each row, which says whether that token is real.
struct Mask {
  std::string input;
  double real = 1;
  /// A negative one stands for any value as low or lower.
  double padding = 0;
};

/// Where the rows and the tokens are in a run's tensors.
struct Layout {
  /// The tensors whose first axis lists the rows, each with its axis of tokens or 0. Any other
  /// input is the same for all rows.
  using Places = std::map<std::string, std::size_t, std::less<>>;
  Places inputs{};
  Places outputs{};
  /// The model takes only one row.
  bool is_single = false;

  /// Set where masked tokens at the end of a row change no real token's result.
  std::optional<Mask> mask{};
  /// It has kept tokens out of a sum, a maximum or a softmax.
  bool uses_mask = false;
  /// A token's result depends on how many come before it, so masked ones at the start must stay.
  bool counts_positions = false;
  /// The model picks some of the first so many tokens by their position, so those must be real.
  std::int64_t picked_tokens = 0;

  /// The elements of the largest value that one row makes, and of the largest for each of its
  /// tokens or for each element along its other free axes.
  double widest = 1;
  double widest_per_token = 0;
};

struct Proof {
  /// Empty unless each row's result depends on that row alone.
  std::optional<Layout> layout{};
  /// Why there is no layout, or why it has no mask.
  std::string obstacle{};
};

Proof prove(const model::ModelFile& model);

/// The mask, for counting tokens. The graph is read only if there is no `proof` yet, and the
/// inputs' names do not tell.
std::optional<Mask> find_mask(const model::ModelFile& model,
                              const std::optional<Proof>& proof = {});

}  // namespace whereon::batching

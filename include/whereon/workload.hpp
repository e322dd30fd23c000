#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/tensor.hpp>

// What `bench`, `verify`, `tune` and `warm_cache` share.
namespace whereon {

/// The inputs to measure on, as one or more cases. The lists are read side by side, and a list of
/// one holds for every case. Inputs that are not given are made up; where nothing at all is given,
/// in two sizes.
struct Workload {
  std::vector<Tensors> inputs{};
  /// Sizes of free dimensions, by the model's names for them.
  std::map<std::string, std::vector<std::int64_t>> dims{};
  /// Whole shapes, by input.
  std::map<std::string, std::vector<Shape>> shapes{};
  std::uint64_t seed = 0;
};

/// One set of inputs, as results name it.
struct Case {
  /// The sizes that the model leaves free, as in "batch=1 tokens=64".
  std::string label{};
  std::map<std::string, Shape> shapes{};
  /// The inputs whose values were made up.
  std::vector<std::string> made_up{};
};

/// Models are loaded in child processes, so that one that crashes or hangs is only a result.
struct Supervision {
  /// Seconds for a load or a run.
  double time_limit = 60;
  /// Called several times a second on the calling thread, with the share of the work that is done.
  /// What it throws ends the work, leaves nothing behind, and is passed on.
  std::function<void(std::string_view doing, double done)> progress{};
  /// The whereon command, which the children are; by default the one installed with the library.
  std::optional<std::filesystem::path> command{};
};

}  // namespace whereon

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <whereon/export.hpp>
#include <whereon/tensor.hpp>

// What `bench`, `verify`, `tune` and `warm_cache` share.
namespace whereon {

/// The inputs to measure on, as one or more cases. Case N takes item N of each list, and a list
/// with a single item applies to every case. Missing inputs get random values. If nothing at all is
/// given, they are generated in two sizes.
struct Workload {
  std::vector<Tensors> inputs{};
  /// Sizes of free dimensions, by the model's names for them.
  std::map<std::string, std::vector<std::int64_t>> dims{};
  /// Whole shapes, by input.
  std::map<std::string, std::vector<Shape>> shapes{};
  std::uint64_t seed = 0;
  /// For each item of `inputs`, the files that it was read from, if any. Errors name them, and no
  /// output replaces them.
  std::vector<std::vector<std::filesystem::path>> files{};
};

/// The cases that the setting `record` has kept in `recording`: those of this very model, or else
/// of the only one with the same inputs.
WHEREON_API std::vector<Tensors> recorded_inputs(const std::filesystem::path& recording,
                                                 const std::filesystem::path& model);

/// One set of inputs, as results name it.
struct Case {
  /// The sizes that the model leaves free, as in "batch=1 tokens=64".
  std::string label{};
  std::map<std::string, Shape> shapes{};
  /// The inputs that were given random values.
  std::vector<std::string> made_up{};
  /// Its files, or its number among several that were given; else empty.
  std::string source{};
};

/// Models are loaded in child processes, so a crash or a hang is reported as a result.
struct Supervision {
  /// The time limit in seconds for each load or run.
  double time_limit = 60;
  /// Called several times a second on the calling thread, with the fraction completed.
  /// If the callback throws, the work stops, is cleaned up, and the exception is rethrown.
  std::function<void(std::string_view doing, double done)> progress{};
  /// The whereon executable for child processes; by default the one installed with the library.
  std::optional<std::filesystem::path> command{};
  /// The Python that derives models; by default that of the active environment.
  std::optional<std::filesystem::path> python{};
};

/// Lets a program that links whereon statically stand in for the command, as the tools' child
/// process. Call it first in `main`: in such a child it does not return.
WHEREON_API void serve_tools();

}  // namespace whereon

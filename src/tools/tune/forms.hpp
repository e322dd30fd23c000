#pragma once

#include <whereon/model.hpp>
#include <whereon/tune.hpp>

#include "core/files.hpp"
#include "tools/tune/changes.hpp"

// Where a lossy form may run, and the files that are such forms already.
namespace whereon::tools {

struct Place {
  /// Empty for the default backend on the CPU.
  std::string name;
  Settings settings;
  bool is_cpu = true;
  /// What the model as named costs there, once that is known, and how all of int8 did.
  double cost = 1;
  std::optional<TuneTrial> int8{};
};

/// Each device and backend that the user has left open, the CPU first. Those in bf16 are listed
/// even where they cannot be had, so that their trials say why.
std::vector<Place> places_in(const SearchSpace& space);

/// The quantised and fp16 files beside the model that can stand in for it.
std::vector<ModelInfo> siblings_of(const ModelInfo& model);

}  // namespace whereon::tools

#pragma once

#include <whereon/settings.hpp>
#include <whereon/workload.hpp>

#include "core/json.hpp"

// The tools as the bindings call them: options in and results out as JSON. whereon.h lists the
// options.
namespace whereon::tools {

struct JsonCall {
  std::optional<fs::path> model{};
  Settings settings{};
  Json options = Json::object();
  std::vector<Tensors> inputs{};
  std::vector<Tensors> expected{};
  decltype(Supervision::progress) progress{};
  /// Receives the page of `bench` or `tune`.
  std::string* html = nullptr;
};

/// `tool` is the name of the public function, such as "bench" or "list_cache".
std::string call_tool(std::string_view tool, const JsonCall& call);

}  // namespace whereon::tools

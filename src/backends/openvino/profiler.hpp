#pragma once

#include <atomic>

#include "backends/backend.hpp"
#include "backends/openvino/library.hpp"

namespace whereon::backends::openvino {

/// Calls `visit` with each node that computes.
void for_each_node(const Library& library, const Request* request,
                   const std::function<void(const Node&)>& visit);

/// For the only request of a model that was compiled with PERF_COUNT. `runs` counts its runs. The
/// arguments must outlive the result.
std::unique_ptr<Profiler> profiler_of(const Library& library, const Request* request,
                                      const std::atomic<std::size_t>& runs, std::string provider);

}  // namespace whereon::backends::openvino

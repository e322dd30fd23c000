#pragma once

#include "backends/backend.hpp"
#include "cache/use.hpp"

namespace whereon::variants {

/// Loads the cache's optimised copy of the request's model. Makes the copy first if `writes` is
/// set, or if it was damaged. Null if there is no copy.
std::unique_ptr<backends::LoadedModel> load_optimised(const backends::Backend& backend,
                                                      const backends::LoadRequest& request,
                                                      const std::function<Entries()>& made_for,
                                                      bool writes, cache::Use& use);

}  // namespace whereon::variants

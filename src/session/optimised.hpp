#pragma once

#include <memory>

#include "session/caching.hpp"

namespace whereon::session {

/// Loads the optimised copy of `file` on the CPU, making it first where the settings say so or it
/// was damaged. Null if there is none; the model must then be loaded as it is.
std::unique_ptr<backends::Engine> load_optimised(const Context& context, const cache::Store& store,
                                                 const model::ModelFile& file, CacheUse& use);

}  // namespace whereon::session

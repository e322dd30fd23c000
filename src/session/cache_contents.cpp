#include <whereon/session.hpp>

#include "cache/store.hpp"
#include "model/locate.hpp"

namespace whereon {
namespace {

cache::Store store_named_by(const Settings& given) { return cache::Store(layered_settings(given)); }

}  // namespace

CacheEntries list_cache(const Settings& settings) { return store_named_by(settings).list(); }

CacheEntries clear_cache(const std::optional<fs::path>& model, const Settings& settings) {
  std::optional<std::vector<std::string>> digests;
  if (model) {
    const auto [named, half] = model::locate(*model);
    digests = {model::ModelFile(named).digest()};
    try {
      if (half) digests->push_back(model::ModelFile(*half).digest());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what is no model has no entries
    }
  }
  return store_named_by(settings).clear(digests);
}

}  // namespace whereon

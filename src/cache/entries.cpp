#include <whereon/cache.hpp>

#include "core/json.hpp"

namespace whereon {

std::uint64_t CacheEntries::size_bytes() const {
  std::uint64_t size = 0;
  for (const CacheEntry& entry : entries) size += entry.size_bytes;
  return size;
}

WHEREON_JSON_FIELDS(CacheEntry, path, kind, model, digest, made_for, size_bytes, last_used, damaged,
                    pinned)

std::string CacheEntries::to_json() const {
  return dump({{"schema", 1},
               {"folder", folder},
               {"size_bytes", size_bytes()},
               {"limit_bytes", limit_bytes},
               {"entries", entries}});
}

}  // namespace whereon

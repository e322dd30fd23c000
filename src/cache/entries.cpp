#include <whereon/cache.hpp>

#include "core/files.hpp"
#include "core/json.hpp"

namespace whereon {

std::uint64_t CacheEntries::size_bytes() const {
  std::uint64_t size = 0;
  for (const CacheEntry& entry : entries) size += entry.size_bytes;
  return size;
}

std::string CacheEntries::to_json() const {
  Json list = Json::array();
  for (const CacheEntry& entry : entries) {
    list.push_back({{"path", utf8(entry.path)},
                    {"kind", entry.kind},
                    {"model", entry.model},
                    {"digest", entry.digest},
                    {"made_for", entry.made_for},
                    {"size_bytes", entry.size_bytes},
                    {"last_used", entry.last_used},
                    {"damaged", entry.damaged},
                    {"pinned", entry.pinned}});
  }
  return dump({{"schema", 1},
               {"folder", utf8(folder)},
               {"size_bytes", size_bytes()},
               {"limit_bytes", limit_bytes},
               {"entries", list}});
}

}  // namespace whereon

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"

// As much of the zip format as NumPy's archives need: any name, any size, stored or deflated.
namespace whereon::tensor_files::zip {

struct Member {
  std::string name;
  /// Unpacked, as the archive claims.
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  bool is_deflated = false;
  std::string_view packed{};
};

/// These throw `Malformed`.
std::vector<Member> members_of(std::string_view archive, std::size_t most);
std::string unpack(const Member& member);

struct NewMember {
  std::string name;
  /// It is called twice, so that the content is never held in memory.
  std::function<void(const Write&)> produce;
};

void write_archive(const std::vector<NewMember>& members, const Write& write);

}  // namespace whereon::tensor_files::zip
